"""The types of arguments and results."""

from typing import Any, Literal, Protocol, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Sparse(Protocol):
    """A sparse matrix or array of SciPy's."""

    def tocsc(self) -> Any: ...  # noqa: ANN401


Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Matrix: TypeAlias = ArrayLike | Sparse
Cone: TypeAlias = tuple[str, int] | tuple[str, int, float]


class Settings(TypedDict, total=False):
    """The keywords of a solve. None leaves the default.

    tol: the relative error of the objective that the certificate must prove; 1e-8.
    abs_tol: instead, a bound on the violation, stationarity and the gap, undivided.
    max_iter, time_limit: the iterations (500) and the seconds after which the solve stops.
    threads: how many may be used; 1, or all cores for a batch.
    memory_limit: the bytes that the factor may take; 16 GiB.
    verbose: whether to print each iteration and the outcome.
    presolve, polish, warm_start: each is on unless it is turned off.
    irreducible: whether to shrink a conflict until no constraint can be left out.
    convexity_tol: how indefinite P may be. "Optimal" then means a stationary point.
    method, back_end: these overrule the choices of the method and of the factorisation.
    """

    tol: float | None
    abs_tol: float | None
    max_iter: int | None
    time_limit: float | None
    threads: int | None
    memory_limit: int | None
    verbose: bool | None
    presolve: bool | None
    polish: bool | None
    warm_start: bool | None
    irreducible: bool | None
    convexity_tol: float | None
    method: Literal["automatic", "interior_point", "active_set"] | None
    back_end: Literal["automatic", "sparse", "dense"] | None

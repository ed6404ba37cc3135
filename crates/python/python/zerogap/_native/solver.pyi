from collections.abc import Iterable
from typing import Literal, Self, Unpack, final

from numpy.typing import ArrayLike

from .._types import Cone, Floats, Matrix, Settings, Sparse

@final
class Problem:
    def __new__(
        cls,
        P: Matrix | None,
        q: ArrayLike,
        G: Matrix | None = None,
        h: ArrayLike | None = None,
        A: Matrix | None = None,
        b: ArrayLike | None = None,
        lb: ArrayLike | None = None,
        ub: ArrayLike | None = None,
        *,
        cones: Iterable[Cone] | None = None,
        constant: float = 0.0,
    ) -> Self: ...
    def solve(self, **settings: Unpack[Settings]) -> Result: ...

@final
class Certificate:
    @property
    def claim(self) -> Literal["optimal", "infeasible", "unbounded"]: ...
    @property
    def holds(self) -> bool: ...
    @property
    def error(self) -> float: ...
    @property
    def residuals(self) -> dict[str, float]: ...
    @property
    def conflict(self) -> list[tuple[Literal["G", "A", "lb", "ub"], int]]: ...
    def __bool__(self) -> bool: ...

@final
class Result:
    @property
    def status(self) -> str: ...
    @property
    def x(self) -> Floats | None: ...
    @property
    def y(self) -> Floats | None: ...
    @property
    def z(self) -> Floats | None: ...
    @property
    def z_box(self) -> Floats | None: ...
    @property
    def ray(self) -> Floats | None: ...
    @property
    def objective(self) -> float: ...
    @property
    def dual_value(self) -> float: ...
    @property
    def iterations(self) -> int: ...
    @property
    def seconds(self) -> float: ...
    @property
    def certificate(self) -> Certificate: ...
    @property
    def problem(self) -> Problem: ...
    def derivative(self, mu: float = 0.0, **settings: Unpack[Settings]) -> Derivative: ...
    def vjp(
        self, dx: ArrayLike, dy: ArrayLike | None = None, dz: ArrayLike | None = None, dz_box: ArrayLike | None = None
    ) -> Gradient: ...
    def jvp(
        self,
        *,
        P: Matrix | None = None,
        q: ArrayLike | None = None,
        G: Matrix | None = None,
        h: ArrayLike | None = None,
        A: Matrix | None = None,
        b: ArrayLike | None = None,
        lb: ArrayLike | None = None,
        ub: ArrayLike | None = None,
    ) -> Differential: ...

class DerivativeWarning(UserWarning): ...

@final
class Doubt:
    def __new__(
        cls, cause: str, rows: list[int], bounds: list[int], variables: list[int], affects_result: bool, message: str
    ) -> Self: ...
    @property
    def cause(self) -> Literal["weakly_active", "not_unique", "redundant", "inaccurate"]: ...
    @property
    def rows(self) -> list[int]: ...
    @property
    def bounds(self) -> list[int]: ...
    @property
    def variables(self) -> list[int]: ...
    @property
    def affects_result(self) -> bool: ...
    @property
    def message(self) -> str: ...

@final
class Derivative:
    @property
    def x(self) -> Floats: ...
    @property
    def y(self) -> Floats: ...
    @property
    def z(self) -> Floats: ...
    @property
    def z_box(self) -> Floats: ...
    @property
    def holds(self) -> bool: ...
    @property
    def doubts(self) -> list[Doubt]: ...
    def vjp(
        self, dx: ArrayLike, dy: ArrayLike | None = None, dz: ArrayLike | None = None, dz_box: ArrayLike | None = None
    ) -> Gradient: ...
    def jvp(
        self,
        *,
        P: Matrix | None = None,
        q: ArrayLike | None = None,
        G: Matrix | None = None,
        h: ArrayLike | None = None,
        A: Matrix | None = None,
        b: ArrayLike | None = None,
        lb: ArrayLike | None = None,
        ub: ArrayLike | None = None,
    ) -> Differential: ...
    def objective_gradient(self) -> Gradient: ...

@final
class Gradient:
    @property
    def P(self) -> Floats | Sparse | None: ...
    @property
    def G(self) -> Floats | Sparse | None: ...
    @property
    def A(self) -> Floats | Sparse | None: ...
    @property
    def q(self) -> Floats: ...
    @property
    def h(self) -> Floats: ...
    @property
    def b(self) -> Floats: ...
    @property
    def lb(self) -> Floats: ...
    @property
    def ub(self) -> Floats: ...
    @property
    def residual(self) -> float: ...
    @property
    def holds(self) -> bool: ...
    @property
    def doubts(self) -> list[Doubt]: ...

@final
class Differential:
    @property
    def x(self) -> Floats: ...
    @property
    def y(self) -> Floats: ...
    @property
    def z(self) -> Floats: ...
    @property
    def z_box(self) -> Floats: ...
    @property
    def residual(self) -> float: ...
    @property
    def holds(self) -> bool: ...
    @property
    def doubts(self) -> list[Doubt]: ...

@final
class Solver:
    def __new__(cls, problem: Problem, **settings: Unpack[Settings]) -> Self: ...
    @property
    def problem(self) -> Problem: ...
    def update(
        self,
        *,
        P: Matrix | None = None,
        q: ArrayLike | None = None,
        G: Matrix | None = None,
        h: ArrayLike | None = None,
        A: Matrix | None = None,
        b: ArrayLike | None = None,
        lb: ArrayLike | None = None,
        ub: ArrayLike | None = None,
        constant: float | None = None,
    ) -> None: ...
    def start_from(
        self, x: ArrayLike, y: ArrayLike | None = None, z: ArrayLike | None = None, z_box: ArrayLike | None = None
    ) -> None: ...
    def solve(self) -> Result: ...

def solve_qp(
    P: Matrix | None,
    q: ArrayLike,
    G: Matrix | None = None,
    h: ArrayLike | None = None,
    A: Matrix | None = None,
    b: ArrayLike | None = None,
    lb: ArrayLike | None = None,
    ub: ArrayLike | None = None,
    **settings: Unpack[Settings],
) -> Result: ...
def solve_conic(
    P: Matrix | None,
    q: ArrayLike,
    G: Matrix,
    h: ArrayLike,
    cones: Iterable[Cone],
    A: Matrix | None = None,
    b: ArrayLike | None = None,
    lb: ArrayLike | None = None,
    ub: ArrayLike | None = None,
    **settings: Unpack[Settings],
) -> Result: ...
def solve_batch(problems: Iterable[Problem], **settings: Unpack[Settings]) -> list[Result]: ...
def derivative_batch(
    results: Iterable[Result], mu: float = 0.0, **settings: Unpack[Settings]
) -> list[Derivative | None]: ...
def check(
    problem: Problem,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    z: ArrayLike | None = None,
    z_box: ArrayLike | None = None,
    *,
    ray: ArrayLike | None = None,
    **settings: Unpack[Settings],
) -> Certificate: ...

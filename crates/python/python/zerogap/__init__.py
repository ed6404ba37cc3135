"""A convex solver whose every answer comes with a proof.

>>> import zerogap
>>> result = zerogap.solve_qp([[2, 1], [1, 2]], [0, 0], A=[[1, 1]], b=[1])
>>> result.status, result.x.round(6), result.certificate.holds
('optimal', array([0.5, 0.5]), True)

`zerogap.cvxpy`, `zerogap.cvxpylayers` and `zerogap.qpsolvers` serve the packages of those names, and `zerogap.svm`
serves scikit-learn. Each imports its host only when it is first used.
"""

import importlib
from types import ModuleType

from ._native import __version__
from ._native.solver import (
    Certificate,
    Derivative,
    DerivativeWarning,
    Differential,
    Doubt,
    Gradient,
    Problem,
    Result,
    Solver,
    check,
    derivative_batch,
    solve_batch,
    solve_conic,
    solve_qp,
)
from ._types import Settings

__all__ = [
    "Certificate",
    "Derivative",
    "DerivativeWarning",
    "Differential",
    "Doubt",
    "Gradient",
    "Problem",
    "Result",
    "Settings",
    "Solver",
    "__version__",
    "check",
    "derivative_batch",
    "solve_batch",
    "solve_conic",
    "solve_qp",
]

_OPTIONAL = ("cvxpy", "cvxpylayers", "qpsolvers", "svm")


def __getattr__(name: str) -> ModuleType:
    if name in _OPTIONAL:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

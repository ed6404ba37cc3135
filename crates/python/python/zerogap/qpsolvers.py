"""zerogap as a solver of qpsolvers."""

import time
from typing import Unpack

import qpsolvers
from numpy.typing import ArrayLike

from . import Problem, Settings, Solver

__all__ = ["register", "solve_problem"]

_NAME = "zerogap"


def register() -> None:
    """Makes `solver="zerogap"` work in qpsolvers. It may be called more than once.

    qpsolvers has no hook for this. The call adds to the dictionary `qpsolvers.solvers.solve_function` and to the public
    lists of solvers.
    """
    qpsolvers.solvers.solve_function[_NAME] = solve_problem
    for names in (qpsolvers.available_solvers, qpsolvers.dense_solvers, qpsolvers.sparse_solvers):
        if _NAME not in names:
            names.append(_NAME)


def solve_problem(
    problem: qpsolvers.Problem, initvals: ArrayLike | None = None, **settings: Unpack[Settings]
) -> qpsolvers.Solution:
    """Solves a problem of qpsolvers. It counts as found only if it is proved optimal.

    `extras` has the `status`, and the whole `result` with its certificate.
    """
    began = time.perf_counter()
    stated = Problem(*problem.unpack())
    if initvals is None:
        result = stated.solve(**settings)
    else:
        solver = Solver(stated, **settings)
        solver.start_from(initvals)
        result = solver.solve()
    solution = qpsolvers.Solution(problem, {"status": result.status, "result": result}, result.status == "optimal")
    solution.solve_time, solution.build_time = result.seconds, time.perf_counter() - began - result.seconds
    if solution.found:
        solution.x, solution.y, solution.z, solution.obj = result.x, result.y, result.z, result.objective
        has_bounds = problem.lb is not None or problem.ub is not None
        solution.z_box = result.z_box if has_bounds or result.z_box is None else result.z_box[:0]
    return solution

"""zerogap as a solver of CVXPY: `problem.solve(solver=zerogap.cvxpy.Zerogap())`."""

from dataclasses import dataclass
from typing import Any, Unpack, cast

import cvxpy.settings as s
import numpy as np
import scipy.sparse as sp
from cvxpy.constraints import SOC, ExpCone, PowCone3D, SvecPSD
from cvxpy.error import SolverError
from cvxpy.reductions.dcp2cone.cone_matrix_stuffing import ConeDims, ConeProg
from cvxpy.reductions.solution import Solution, failure_solution
from cvxpy.reductions.solvers import utilities
from cvxpy.reductions.solvers.conic_solvers.conic_solver import ConicSolver
from cvxpy.utilities.psd_utils import TriangleKind

from . import Problem, Result, Settings, Solver, __version__
from ._types import Cone, Floats

__all__ = ["Zerogap"]

# CVXPY has no status for the other stops, which raise SolverError.
_STATUS = {
    "optimal": s.OPTIMAL,
    "infeasible": s.INFEASIBLE,
    "unbounded": s.UNBOUNDED,
    "iteration_limit": s.USER_LIMIT,
    "time_limit": s.USER_LIMIT,
}


def cones_of(dims: ConeDims) -> list[Cone]:
    """The cones in the order of CVXPY's rows. `Zerogap.SUPPORTED_CONSTRAINTS` names the same ones."""
    return [
        ("zero", dims.zero),
        ("nonnegative", dims.nonneg),
        *(("second_order", size) for size in dims.soc),
        *(("semidefinite", order * (order + 1) // 2) for order in dims.psd),
        *[("exponential", 3)] * dims.exp,
        *(("power", 3, float(alpha)) for alpha in dims.p3d),
    ]


def _in_cvxpy_order(z: Floats, dims: ConeDims) -> Floats:
    """CVXPY puts an exponential cone's rows in our order, and leaves it to us to put their duals back."""
    end = len(z) - 3 * len(dims.p3d)
    first = end - 3 * dims.exp
    return np.concatenate([z[:first], z[first:end].reshape(-1, 3)[:, ::-1].ravel(), z[end:]])


def _is_same(old: Any, new: Any) -> bool:  # noqa: ANN401
    return (old != new).nnz == 0 if sp.issparse(old) else np.array_equal(old, new)


def _with_crossed_bounds(numbers: dict[str, Any], j: int, cones: list[Cone]) -> Problem:
    """To us crossed bounds are a mistake, and to CVXPY they are infeasible. So one upper bound becomes a row."""
    row, lb, ub = np.eye(1, len(numbers["q"]), j), numbers["lb"], numbers["ub"]
    numbers = numbers | {"ub": np.where(lb > ub, np.inf, ub)}
    return Problem(**numbers, A=row, b=ub[j], cones=cones)


@dataclass
class _Last:
    """What a solve leaves for the next one of the same problem."""

    numbers: dict[str, Any]
    cones: list[Cone]
    settings: Settings
    result: Result
    solver: Solver | None = None

    def solve_again(self, numbers: dict[str, Any]) -> Result:
        """Most problems are solved only once, so a solver is kept from the second solve on."""
        if self.solver is None:
            self.solver, last = Solver(self.result.problem, **self.settings), self.result
            is_quadratic = all(cone[0] in ("zero", "nonnegative") for cone in self.cones)
            if is_quadratic and last.status == "optimal" and last.x is not None:
                self.solver.start_from(last.x, last.y, last.z, last.z_box)
        self.solver.update(**{name: new for name, new in numbers.items() if not _is_same(self.numbers[name], new)})
        self.numbers = numbers
        return self.solver.solve()


class Zerogap(ConicSolver):
    """Solves problems with linear, second-order, semidefinite, exponential and power cones, and a quadratic objective.

    The settings of `zerogap.solve_qp` may be given here, or to `problem.solve`, which overrules these. Only
    `method` must be given here, since `problem.solve` has a keyword of that name itself.
    `problem.solver_stats.extra_stats` is the `zerogap.Result`, with its certificate.
    """

    SUPPORTED_CONSTRAINTS = [*ConicSolver.SUPPORTED_CONSTRAINTS, SOC, ExpCone, PowCone3D, SvecPSD]
    PSD_TRIANGLE_KIND = TriangleKind.UPPER
    PSD_SQRT2_SCALING = True
    EXP_CONE_ORDER = [2, 1, 0]
    BOUNDED_VARIABLES = True
    REQUIRED_MODULES = ("zerogap",)

    def __init__(self, **settings: Unpack[Settings]) -> None:
        super().__init__()
        self.settings = settings

    # CVXPY compiles a problem again, and drops its warm start, unless the solver equals that of the last solve.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Zerogap) and type(self) is type(other) and self.settings == other.settings

    def __hash__(self) -> int:
        return hash(type(self))

    def name(self) -> str:
        """The name in CVXPY's reports."""
        return "ZEROGAP"

    def import_solver(self) -> None:
        """There is nothing more to import."""

    def supports_quad_obj(self) -> bool:
        """A quadratic objective needs no cone."""
        return True

    def cite(self, data: dict[str, Any]) -> str:
        """A BibTeX entry."""
        return f"@misc{{zerogap, title = {{zerogap}}, note = {{Version {__version__}}}}}"

    def apply(self, problem: ConeProg) -> tuple[dict[str, Any], dict[str, Any]]:
        """Passes the objective's constant too, since the tolerance is a share of the whole objective.

        `n_ineq` is the number of linear inequalities, which CVXPY's data has for its other solvers of QPs.
        """
        data, inverse_data = super().apply(problem)
        return data | {s.OFFSET: inverse_data[s.OFFSET], "n_ineq": data[self.DIMS].nonneg}, inverse_data

    def solve_via_data(
        self,
        data: dict[str, Any],
        warm_start: bool,
        verbose: bool,
        solver_opts: dict[str, Any],
        solver_cache: dict[str, Any] | None = None,
    ) -> Result:
        """Solves the problem that `apply` has stated."""
        options = {name: value for name, value in solver_opts.items() if name != "use_quad_obj"}
        settings = cast(Settings, {"verbose": verbose, **self.settings, **options})
        cones, (lb, ub) = cones_of(data[self.DIMS]), (data[s.LOWER_BOUNDS], data[s.UPPER_BOUNDS])
        numbers = {"P": data.get(s.P), "q": data[s.C], "G": data[s.A], "h": data[s.B]}
        numbers |= {"lb": -np.inf if lb is None else lb.copy(), "ub": np.inf if ub is None else ub.copy()}
        numbers["constant"] = float(data[s.OFFSET])
        if (crossed := np.flatnonzero(numbers["lb"] > numbers["ub"])).size:
            return _with_crossed_bounds(numbers, crossed[0], cones).solve(**settings)
        cache = {} if solver_cache is None else solver_cache
        last = cache.get(self.name()) if warm_start else None
        if last is not None and (last.cones, last.settings) == (cones, settings):
            return last.solve_again(numbers)
        result = Problem(**numbers, cones=cones).solve(**settings)
        cache[self.name()] = _Last(numbers, cones, settings, result)
        return result

    def invert(self, solution: Result, inverse_data: dict[str, Any]) -> Solution:
        """The result in CVXPY's terms. The duals of an infeasible problem are its proof."""
        if solution.status not in _STATUS:
            raise SolverError(f"zerogap {solution}")
        status, duals = _STATUS[solution.status], {}
        stats = {s.SOLVE_TIME: solution.seconds, s.NUM_ITERS: solution.iterations, s.EXTRA_STATS: solution}
        if solution.z is not None:
            constraints = inverse_data[self.EQ_CONSTR] + inverse_data[self.NEQ_CONSTR]
            z = _in_cvxpy_order(solution.z, inverse_data[self.DIMS])
            duals = utilities.get_dual_values(z, utilities.extract_dual_value, constraints)
        if status not in s.SOLUTION_PRESENT:
            return failure_solution(status, stats, duals)
        return Solution(status, solution.objective, {inverse_data[self.VAR_ID]: solution.x}, duals, stats)

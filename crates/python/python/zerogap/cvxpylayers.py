"""zerogap as the solver of a layer: `CvxpyLayer(problem, parameters, variables, solver=Zerogap())`."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias, Unpack, cast

import numpy as np
import scipy.sparse as sp
from cvxpylayers.interfaces.base import SolverInterface

from . import Derivative, DerivativeWarning, Gradient, Problem, Result, Settings, derivative_batch, solve_batch
from ._types import Floats, Indices
from .cvxpy import cones_of

__all__ = ["Zerogap"]

# An object of cvxpylayers' or an array of a framework's, for which we have no type.
Foreign: TypeAlias = Any
# The values of P, q with the constant, and [A b], where Ax + b lies in the cones. A batch has a row for each item.
Numbers: TypeAlias = tuple[Floats | None, Floats, Floats]


def _positions(matrix: Foreign) -> tuple[Indices, Indices]:
    """The row and the column of each value of a matrix that CVXPY has made of parameters."""
    if matrix.problem_data_index is None:
        return np.zeros(0, np.intp), np.zeros(0, np.intp)
    rows, starts, _ = matrix.problem_data_index
    return np.asarray(rows, np.intp), np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def _entries(matrix: Foreign, rows: Indices, columns: Indices) -> Floats:
    return np.asarray(matrix[rows, columns]).ravel() if len(rows) else np.zeros(0)


class _Form:
    """Where a layer's numbers go in our problem. cvxpylayers has the rows in the order of SCS."""

    def __init__(self, context: Foreign) -> None:
        self.dims, self.cones = context.cone_dims, cones_of(context.cone_dims)
        places, first = [], 0
        for name, size, *_ in self.cones:
            own = np.arange(size)[:: -1 if name == "exponential" else 1]
            if name == "semidefinite":
                columns, rows = np.triu_indices(int(np.sqrt(2 * size)))
                own = rows * (rows + 1) // 2 + columns
            places.append(first + own)
            first += size
        self.places = np.concatenate(places)
        self.n = context.q.shape[0] - 1
        self.in_P = _positions(context.reduced_P)
        rows, columns = _positions(context.reduced_A)
        self.is_side = columns == self.n
        self.in_G = self.places[rows[~self.is_side]], columns[~self.is_side]
        self.in_h = self.places[rows[self.is_side]]
        # The last column is that of the constants.
        self.rows_with_parameters = self.places[rows[context.reduced_A.reduced_mat[:, :-1].nonzero()[0]]]

    def problem(self, P: Floats | None, q: Floats, A: Floats) -> Problem:
        G, h = sp.csc_array((-A[~self.is_side], self.in_G), (len(self.places), self.n)), np.zeros(len(self.places))
        h[self.in_h] = A[self.is_side]
        quadratic = None
        if P is not None:
            # Both triangles keep their places, even where the values are zero.
            (rows, columns), shape = self.in_P, (self.n, self.n)
            quadratic = sp.csc_array((np.r_[P, P] / 2, (np.r_[rows, columns], np.r_[columns, rows])), shape)
        return Problem(quadratic, q[:-1], G, h, cones=self.cones, constant=float(q[-1]))

    def numbers(self, gradient: Gradient) -> Numbers:
        A = np.empty(len(self.is_side))
        redundant = [row for doubt in gradient.doubts if doubt.cause == "redundant" for row in doubt.rows]
        with warnings.catch_warnings():
            if not np.isin(redundant, self.rows_with_parameters).any():
                warnings.simplefilter("ignore", DerivativeWarning)
            A[self.is_side], A[~self.is_side] = gradient.h[self.in_h], -_entries(gradient.G, *self.in_G)
        return None if gradient.P is None else _entries(gradient.P, *self.in_P), np.r_[gradient.q, 0], A


@dataclass
class _Batch:
    """The solved items of one call."""

    form: _Form
    numbers: Numbers
    results: list[Result]
    mu: float
    settings: Settings

    @cached_property
    def derivatives(self) -> list[Derivative | None]:
        return derivative_batch(self.results, self.mu, **self.settings)

    def outputs(self) -> tuple[Floats, Floats]:
        """The points of the derivatives, which are refined. So a layer is as smooth as its gradient says."""
        x, z = (np.full((len(self.results), size), np.nan) for size in (self.form.n, len(self.form.places)))
        for k, (result, point) in enumerate(zip(self.results, self.derivatives, strict=True)):
            if point is None:
                message = f"item {k} is {result.status}, so its outputs are NaN and its gradients are zero"
                warnings.warn(message, DerivativeWarning, stacklevel=2)
            else:
                if self.mu > 0 and not point.holds:
                    message = f"item {k} has no unique point on the central path, so its outputs are not smoothed"
                    warnings.warn(message, DerivativeWarning, stacklevel=2)
                chosen = point if point.holds else result
                x[k], z[k] = chosen.x, np.asarray(chosen.z)[self.form.places]
        return x, z

    def gradients(self, dx: Floats, dz: Floats) -> Numbers:
        totals = [None if part is None else np.zeros_like(part) for part in self.numbers]
        for k, derivative in enumerate(self.derivatives):
            if derivative is not None:
                gradient = derivative.vjp(dx[k], dz=dz[k][np.argsort(self.form.places)])
                for total, part in zip(totals, self.form.numbers(gradient), strict=True):
                    if total is not None:
                        total[k] = part
        return cast(Numbers, tuple(totals))


class Zerogap(SolverInterface):
    """Solves a layer's batch on all cores, for PyTorch or JAX. It takes the settings of `zerogap.solve_qp`.

    With `mu` above 0, the layer gives the point of the central path at which each slack times its multiplier is `mu`.
    An item with no optimum gets NaN for its outputs and zero for its gradients, with a DerivativeWarning.
    """

    canon_solver = "SCS"
    supports_quad_obj = True

    def __init__(self, *, mu: float = 0.0, **settings: Unpack[Settings]) -> None:
        self.options = {"mu": mu, **settings}
        self._forms: list[_Form] = []

    def setup(self, context: Foreign) -> None:
        """Notes a new layer. The JAX layer of cvxpylayers 1.3 calls its `solver_ctx`, and never a plug-in."""
        self._forms.append(_Form(context))
        context.solver_ctx = _JaxContext(self, context.cone_dims)

    def solve_numpy_batch(
        self, P: Floats | None, q: Floats, A: Floats, dims: Foreign, solver_args: dict[str, Any], needs_grad: bool
    ) -> tuple[Floats, Floats, _Batch]:
        """Each item's x and z, and what their gradients need."""
        form, options = next(form for form in self._forms if form.dims is dims), self.options | solver_args
        mu, settings = cast(float, options.pop("mu")), cast(Settings, options)
        for part in (P, q, A):
            if part is not None and not np.isfinite(part).all():
                raise ValueError(f"a parameter of item {np.argwhere(~np.isfinite(part))[0, 0]} is not finite")
        problems = (form.problem(None if P is None else P[k], q[k], A[k]) for k in range(len(q)))
        batch = _Batch(form, (P, q, A), solve_batch(problems, **settings), mu, settings)
        x, z = batch.outputs()
        return x.astype(q.dtype), z.astype(q.dtype), batch

    def derivative_numpy_batch(self, dprimal: Floats, ddual: Floats, saved_state: _Batch) -> Numbers:
        """Each item's gradients in P, q and A."""
        return saved_state.gradients(dprimal, ddual)

    def solve_torch_batch(self, P: Foreign, q: Foreign, A: Foreign, *rest: Foreign) -> tuple[Foreign, Foreign, _Batch]:
        """The whole batch at once, where the default would go item by item."""
        P, own_q, A = (None if part is None else part.detach().cpu().numpy() for part in (P, q, A))
        x, z, batch = self.solve_numpy_batch(P, cast(Floats, own_q), A, *rest)
        return q.new_tensor(x), q.new_tensor(z), batch

    def derivative_torch_batch(self, dprimal: Foreign, ddual: Foreign, saved_state: _Batch) -> tuple[Foreign, ...]:
        """The same for the gradients."""
        found = saved_state.gradients(dprimal.detach().cpu().numpy(), ddual.detach().cpu().numpy())
        return tuple(None if part is None else dprimal.new_tensor(part) for part in found)


@dataclass
class _JaxContext:
    solver: Zerogap
    dims: Foreign

    def jax_to_data(self, *numbers: Foreign) -> "_JaxCall":
        return _JaxCall(self, numbers)


@dataclass
class _JaxCall:
    """JAX has a column for each item, or a vector if there is no batch."""

    context: _JaxContext
    numbers: tuple[Foreign, ...]

    def jax_solve(self, solver_args: dict[str, Any]) -> tuple[Floats, Floats, _Batch]:
        P, q, A = (None if part is None else np.atleast_2d(np.asarray(part).T) for part in self.numbers)
        assert q is not None and A is not None
        return self.context.solver.solve_numpy_batch(P, q, A, self.context.dims, solver_args, True)

    def jax_solve_only(self, solver_args: dict[str, Any]) -> tuple[Floats, Floats]:
        return self.jax_solve(solver_args)[:2]

    def jax_derivative(self, dx: Foreign, dz: Foreign, batch: _Batch) -> tuple[Floats | None, ...]:
        found = zip(batch.gradients(np.asarray(dx), np.asarray(dz)), self.numbers, strict=True)
        return tuple(None if part is None else part.T.reshape(given.shape) for part, given in found)

import inspect

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.tests import solver_test_helpers
from numpy.testing import assert_allclose

from zerogap.cvxpy import Zerogap

STANDARD = [
    pytest.param(test, id=name)
    for group, tests in vars(solver_test_helpers).items()
    if group.startswith("StandardTest")
    for name, test in inspect.getmembers(tests)
    if name.startswith("test_") and not any(word in name for word in ("_mi_", "lp_7"))
]


@pytest.mark.filterwarnings("ignore:.*Defaulting to the SCIPY backend")
@pytest.mark.parametrize("test", STANDARD)
def test_standard(test):
    test(solver=Zerogap())


def test_standard_lp_7():
    """CVXPY's own wrapper of this one imports SDPA, and solves nothing unless that has multiple precision."""
    case = solver_test_helpers.lp_7()
    case.solve(Zerogap())
    case.verify_objective(places=4)


def test_no_standard_test_is_lost():
    assert len(STANDARD) == 36


def nearest(cone):
    """A problem with a parameter in each place that can have one."""
    x, parameters = cp.Variable(20, bounds=[-1, 1]), [cp.Parameter(20), *(cp.Parameter(nonneg=True) for _ in range(3))]
    target, side, slope, weight = parameters
    constraints = [slope * x[0] + cp.sum(x) <= side, *([cp.norm(x) <= 2] if cone else [])]
    return cp.Problem(cp.Minimize(weight * cp.sum_squares(x) - target @ x + side), constraints), parameters


@pytest.mark.parametrize("cone", [False, True])
def test_solving_again_follows_every_parameter(cone):
    (problem, parameters), (twin, twins) = nearest(cone), nearest(cone)
    values = [np.linspace(-3, 5, 20), 1.0, 0.0, 1.0]
    for changed in [0, 0, 1, 2, 3]:
        values[changed] = values[changed] + 0.01
        for parameter, other, value in zip(parameters, twins, values, strict=True):
            parameter.value = other.value = value
        assert problem.solve(solver=Zerogap(method="interior_point")) == pytest.approx(twin.solve(solver=cp.CLARABEL))
        assert_allclose(problem.constraints[0].dual_value, twin.constraints[0].dual_value, atol=1e-3)
    if not cone:
        warm = problem.solver_stats.num_iters
        problem.solve(solver=Zerogap(method="interior_point"), warm_start=False)
        assert warm < problem.solver_stats.num_iters


def test_bounds_and_a_quadratic_objective_add_no_rows():
    x = cp.Variable(3, bounds=[0, 1])
    problem = cp.Problem(cp.Minimize(cp.quad_form(x, np.eye(3)) - 4 * x[0] + 7))
    assert problem.solve(solver=Zerogap()) == pytest.approx(4)
    result = problem.solver_stats.extra_stats
    assert result.z.size == 0 and result.objective == pytest.approx(4) and result.certificate.holds


def test_a_stop_is_never_optimal(capsys):
    x = cp.Variable(4)
    problem = cp.Problem(cp.Maximize(cp.sum(cp.entr(x))), [cp.sum(x) == 1, x[0] >= 0.5])
    with pytest.warns(UserWarning, match="inaccurate"), np.errstate(all="ignore"):
        problem.solve(solver=Zerogap(max_iter=99), max_iter=1, verbose=True)
    assert problem.status == cp.USER_LIMIT and "primal value" in capsys.readouterr().out
    with pytest.raises(cp.SolverError, match="stopped"):
        problem.solve(solver=Zerogap(), tol=1e-30)
    with pytest.raises(TypeError, match="no setting"):
        problem.solve(solver=Zerogap(), eps=1e-3)


def test_crossed_bounds_are_infeasible():
    least = cp.Parameter(2, value=[0, 2])
    problem = cp.Problem(cp.Minimize(cp.sum(cp.Variable(2, bounds=[least, 1]))))
    problem.solve(solver=Zerogap())
    assert problem.status == "infeasible"
    least.value = [0, 1]
    assert problem.solve(solver=Zerogap()) == pytest.approx(1)


def nearest_correlation(X, C):
    return cp.Problem(cp.Minimize(cp.sum_squares(X - C)), [X >> 0, cp.diag(X) == 1])


def doubly_nonnegative(X, C):
    return cp.Problem(cp.Maximize(cp.sum(X)), [X >> 0, X >= 0, cp.trace(X) == 1, X[np.triu(C > 0.4, 1)] == 0])


def sum_of_squares(X, C):
    sums = [cp.sum(cp.diag(X[:6, 5::-1], k)) for k in range(-5, 6)]
    return cp.Problem(cp.Minimize(sums[0]), [X[:6, :6] >> 0, cp.hstack(sums[1:]) == [*C[0, :9], 1]])


@pytest.mark.parametrize("make", [nearest_correlation, doubly_nonnegative, sum_of_squares])
@pytest.mark.parametrize("seed", range(3))
def test_matrices_as_people_state_them(make, seed):
    half = np.random.default_rng(seed).uniform(-1, 1, (14, 14))
    problem = make(cp.Variable((14, 14), symmetric=True), half + half.T)
    expected = problem.solve(solver="CLARABEL")
    assert problem.solve(solver=Zerogap()) == pytest.approx(expected, 1e-5)
    assert problem.solver_stats.num_iters < 30

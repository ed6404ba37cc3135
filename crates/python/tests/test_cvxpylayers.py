import cvxpy as cp
import jax
import numpy as np
import pytest
from cvxpylayers.jax import CvxpyLayer
from jax.test_util import check_grads
from numpy.testing import assert_allclose

from zerogap import DerivativeWarning
from zerogap.cvxpylayers import Zerogap

jax.config.update("jax_enable_x64", True)


def least_squares():
    x, A, b, weight = cp.Variable(3), cp.Parameter((4, 3)), cp.Parameter(4), cp.Parameter(nonneg=True)
    budget = cp.sum(x) == 1
    problem = cp.Problem(cp.Minimize(cp.sum_squares(A @ x - b) + weight * cp.sum_squares(x)), [budget, x >= 0])
    return problem, [A, b, weight], [x, budget.dual_variables[0]]


def with_cones():
    x, X, c, C = cp.Variable(3), cp.Variable((3, 3), symmetric=True), cp.Parameter(3), cp.Parameter((3, 3))
    cone = X >> 0
    objective = cp.sum_squares(X - C - 2 * np.diag([1, 0, -1])) + cp.norm(x - c) - cp.sum(cp.entr(x))
    problem = cp.Problem(cp.Minimize(objective), [cone, cp.trace(X) == x[0] + 1])
    return problem, [c, C], [x, X, cone.dual_variables[0]]


def values(parameters):
    random = np.random.default_rng(0)
    return [0.5 + random.random(parameter.shape) for parameter in parameters]


@pytest.mark.parametrize("make", [least_squares, with_cones])
def test_a_layer_has_cvxpys_answer_and_passes_the_gradient_check(make):
    problem, parameters, variables = make()
    layer, given = CvxpyLayer(problem, parameters, variables, solver=Zerogap()), values(parameters)
    for parameter, value in zip(parameters, given, strict=True):
        parameter.value = value
    problem.solve(solver="CLARABEL")
    arrays = tuple(map(jax.numpy.array, given))
    for found, variable in zip(layer(*arrays), variables, strict=True):
        assert_allclose(found, variable.value, atol=1e-3)
    check_grads(layer, arrays, order=1, modes=["rev"], eps=1e-6, atol=1e-6, rtol=1e-6)


def test_a_smoothed_linear_program_has_gradients_and_an_infeasible_item_has_none():
    x, c, total = cp.Variable(2), cp.Parameter(2), cp.Parameter()
    problem = cp.Problem(cp.Minimize(c @ x), [x >= 0, cp.sum(x) == total])
    layer, costs = CvxpyLayer(problem, [c, total], [x], solver=Zerogap(mu=0.1)), jax.numpy.ones((2, 2))
    with pytest.warns(DerivativeWarning, match="item 1 is infeasible"):
        (found,), back = jax.vjp(lambda costs: layer(costs, jax.numpy.array([2.0, -1.0])), costs)
    assert_allclose(found, [[1, 1], [np.nan, np.nan]])
    assert_allclose(back((jax.numpy.array([[1.0, 0], [1, 0]]),))[0], [[-5, 5], [0, 0]])


def test_a_smoothed_item_with_no_central_path_is_flagged_and_gets_its_optimum():
    x, c = cp.Variable(2), cp.Parameter(2)
    layer = CvxpyLayer(cp.Problem(cp.Minimize(c @ x), [x >= 0]), [c], [x], solver=Zerogap(mu=0.1))
    with pytest.warns(DerivativeWarning, match="item 0 has no unique point"):
        assert abs(layer(jax.numpy.array([1.0, 0.0]))[0][0]) < 1e-8
    with pytest.raises(ValueError, match="item 1 is not finite"):
        layer(jax.numpy.array([[1.0, 1.0], [np.nan, 1.0]]))


@pytest.mark.filterwarnings("error")
def test_redundant_rows_are_flagged_only_if_a_parameter_is_in_them():
    x, given = cp.Variable(2), cp.Parameter(2)

    def gradient(target, upper, at):
        problem = cp.Problem(cp.Minimize(cp.sum_squares(x - target)), [x <= upper, cp.sum(x) <= 2])
        layer = CvxpyLayer(problem, [given], [x], solver=Zerogap())
        return jax.grad(lambda values: layer(values)[0][0])(jax.numpy.full(2, at))

    assert_allclose(gradient(given, 1, 3.0), 0, atol=1e-12)
    with pytest.warns(DerivativeWarning, match="keep a redundancy"):
        gradient(3, given, 1.0)

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import zerogap
from problems import planted

PARTS = ("x", "y", "z", "z_box")


def conic(seed):
    """Every kind of cone, around a point that is inside them all."""
    problem, random = planted(seed, n=12, m=18), np.random.default_rng(seed)
    cones = [
        ("nonnegative", 2),
        ("second_order", 3),
        ("zero", 1),
        ("semidefinite", 6),
        ("exponential", 3),
        ("power", 3, 0.3),
    ]
    inside = [1, 1, 1, 0, 0, 0, 1, 0, 1, 0, 0, 1, 2, 1, 0, 1, 1, 0]
    problem["h"] = problem["G"] @ (problem["lb"] + 1) + inside * (1 + random.random(18))
    return problem | {"cones": cones}


@pytest.mark.parametrize("make", [planted, conic])
@pytest.mark.parametrize("seed", range(3))
def test_forward_agrees_with_differences_and_reverse_with_forward(make, seed):
    problem, random, step = make(seed), np.random.default_rng(seed), 1e-6
    rates = {name: random.normal(size=value.shape) for name, value in problem.items() if name != "cones"}
    rates["P"] = rates["P"] + rates["P"].T
    result = zerogap.Problem(**problem).solve()
    forward = result.jvp(**rates)
    moved = [problem | {name: problem[name] + sign * step * rate for name, rate in rates.items()} for sign in (1, -1)]
    after, before = (zerogap.Problem(**each).solve().derivative() for each in moved)
    for part in PARTS:
        assert_allclose(getattr(forward, part), (getattr(after, part) - getattr(before, part)) / (2 * step), 1e-5, 1e-5)

    weights = [random.normal(size=len(getattr(result, part))) for part in PARTS]
    gradient = result.vjp(*weights)
    assert forward.holds and gradient.holds and gradient.residual < 1e-10 and not gradient.doubts
    expected = sum(weight @ getattr(forward, part) for weight, part in zip(weights, PARTS, strict=True))
    assert sum(np.sum(getattr(gradient, name) * rate) for name, rate in rates.items()) == pytest.approx(expected, 1e-9)
    assert_allclose(result.derivative().objective_gradient().h, -result.z, atol=1e-3)


def test_a_gradient_has_the_pattern_of_a_sparse_matrix():
    problem = planted(0)
    problem["G"][problem["G"] > 0] = 0
    dense = zerogap.solve_qp(**problem).vjp(np.arange(12))
    sparse = zerogap.solve_qp(**problem | {"G": sp.csr_array(problem["G"])}).vjp(np.arange(12))
    assert sparse.G.nnz == np.count_nonzero(problem["G"])
    assert_allclose(sparse.G.toarray(), dense.G * (problem["G"] != 0), atol=1e-10)
    assert zerogap.solve_qp([[1]], [1]).vjp([1]).G is None


def test_a_kink_warns_and_a_smoothed_derivative_has_none():
    result = zerogap.solve_qp([[1]], [0], lb=0)
    with pytest.warns(zerogap.DerivativeWarning, match="weakly active: .*variable 0"):
        assert not result.vjp([1]).holds
    smoothed = result.derivative(mu=0.01)
    assert_allclose([smoothed.x, smoothed.vjp([1]).q], [[0.1], [-0.5]])


def test_a_doubt_names_its_places():
    derivative = zerogap.solve_qp(np.diag([1, 0]), [0, 0], lb=[0, -np.inf]).derivative()
    kink, tie = derivative.doubts
    assert (kink.cause, kink.bounds, kink.rows) == ("weakly_active", [0], [])
    assert (tie.cause, tie.variables) == ("not_unique", [1])
    assert pickle.loads(pickle.dumps(derivative.doubts)) == [kink, tie] and kink != tie
    assert str(tie) == "the optimum is not unique in variable 1"
    assert repr(derivative) == "<zerogap.Derivative: does not hold, weakly_active, not_unique>"


def test_an_infeasible_item_spoils_no_other():
    results = zerogap.solve_batch(zerogap.Problem([[2]], [1], [[1]], [side], lb=-1) for side in (1, -2, -0.75))
    free, infeasible, held = zerogap.derivative_batch(results)
    assert infeasible is None
    assert_allclose([free.vjp([1]).q, held.vjp([1]).h], [[-0.5], [1]])
    with pytest.raises(ValueError, match="only an optimum has a derivative, not .infeasible"):
        results[1].vjp([1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda result: result.vjp([1, 2]), "dx should have 1 entries"),
        (lambda result: result.vjp([np.nan]), r"dx\[0\] is NaN"),
        (lambda result: result.jvp(G=[[1]]), r"G should have the shape \(0, 1\)"),
        (lambda result: result.derivative(mu=-1), "mu"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(zerogap.solve_qp([[1]], [1]))


def test_the_parts_of_a_gradient_that_do_not_hold_alone_are_flagged():
    gradient = zerogap.solve_qp([[1]], [-2], [[1], [1]], [1, 1]).derivative().objective_gradient()
    (doubt,) = gradient.doubts
    assert (doubt.cause, doubt.rows, doubt.affects_result) == ("redundant", [0, 1], False)
    assert repr(gradient) == "<zerogap.Gradient: holds, redundant>"
    with pytest.warns(zerogap.DerivativeWarning, match="gradient in h"):
        assert gradient.h.sum() == pytest.approx(-1)
    gradient = zerogap.solve_qp([[1]], [-1], lb=1, ub=1).vjp([1])
    with pytest.warns(zerogap.DerivativeWarning, match=r"lb\[0\] equals ub\[0\]"):
        assert gradient.lb + gradient.ub == 1


def test_an_optimum_on_the_edge_of_the_exponential_cone_is_flagged():
    G, cones = [[0, 0], [0, 0], [2, -1], [0, 0], [1, 0]], [("exponential", 3), ("second_order", 2)]
    result = zerogap.solve_conic([[5, 4], [4, 5]], [-1, 2], G, [1, 0, 3, 2, 2], cones, A=[[1, -2]], b=[3])
    assert not result.derivative().holds


def test_a_cone_with_no_interior_point_is_flagged():
    pinned = zerogap.solve_conic([[4]], [-1], [[0], [1], [0]], [2, 1, 0], [("semidefinite", 3)], lb=[1])
    disc = [[0, 0], [-1, 0], [0, -1]], [1, 0, 0], [("second_order", 3)]
    touching = zerogap.solve_conic(np.eye(2), [0, -1], *disc, lb=[1, -np.inf], ub=[np.inf, 0])
    assert not pinned.derivative().holds and not touching.derivative().holds

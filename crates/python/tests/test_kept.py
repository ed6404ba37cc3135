import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import zerogap
from problems import planted

CONES = [None, [("nonnegative", 15), ("second_order", 3)]]


def stated(seed, cones):
    problem = planted(seed)
    problem["h"][15] += 30 * bool(cones)
    return problem


@pytest.mark.parametrize("cones", CONES)
@pytest.mark.parametrize("names", ["q", "P", "h", "ub", "lb ub G h A b"])
def test_an_update_gives_the_new_problem_and_results_keep_the_old(names, cones):
    old, other = stated(0, cones), stated(1, cones)
    change = {
        name: other[name] if " " in names or name in "Pq" else old[name] - 0.9 * (name == "ub") + 0.3
        for name in names.split()
    }
    solver = zerogap.Solver(zerogap.Problem(**old, cones=cones))
    first = solver.solve()
    solver.update(**change)
    second, fresh = solver.solve(), zerogap.Problem(**old | change, cones=cones).solve()
    assert second.status == "optimal" and second.objective == pytest.approx(fresh.objective, rel=1e-7)
    assert second.objective != pytest.approx(first.objective)
    for result in first, second:
        assert zerogap.check(result.problem, result.x, result.y, result.z, result.z_box)


def test_new_entries_a_first_p_and_first_bounds():
    solver = zerogap.Solver(zerogap.Problem(None, [-1, -1], sp.eye_array(2), [4, 6]))
    for change, x in [
        ({}, [4, 6]),
        ({"G": [[1, 1], [0, 1]]}, None),
        ({"P": np.eye(2) / 8, "constant": 3}, [2, 2]),
        ({"ub": [1, 9]}, [1, 3]),
    ]:
        solver.update(**change)
        result = solver.solve()
        assert_allclose(result.x if x else result.x.sum(), x or 4)
    assert result.objective == pytest.approx(10 / 16 - 4 + 3)


@pytest.mark.parametrize("cones", CONES)
@pytest.mark.parametrize("change", [{"lb": 99}, {"P": np.tri(12)}, {"h": [1]}, {"b": [np.nan, 0]}])
def test_a_refused_update_changes_nothing(change, cones):
    solver = zerogap.Solver(zerogap.Problem(**stated(0, cones), cones=cones))
    before = solver.solve().objective
    with pytest.raises(ValueError):
        solver.update(q=np.ones(12), G=np.ones((18, 12)), **change)
    assert solver.solve().objective == pytest.approx(before, rel=1e-7)


def test_a_warm_start_saves_iterations():
    problem = zerogap.Problem(**planted(0))
    solver, cold = (zerogap.Solver(problem, method="interior_point", warm_start=warm) for warm in (True, False))
    first = cold.solve()
    solver.start_from(first.x, first.y, first.z, first.z_box)
    assert solver.solve().iterations < first.iterations
    for each in solver, cold:
        each.update(q=planted(0)["q"] * 1.001)
    assert solver.solve().iterations < cold.solve().iterations

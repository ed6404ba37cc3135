import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import zerogap
from problems import planted, small, stationarity


def test_an_optimum_has_the_signs_of_qpsolvers():
    result = zerogap.solve_qp(**small())
    assert (result.status, result.ray) == ("optimal", None)
    for found, expected in [
        (result.x, [1, 1, 0]),
        (result.y, [-5.5]),
        (result.z, [3.5, 0]),
        (result.z_box, [0, 0, -1.5]),
    ]:
        assert_allclose(found, expected, atol=1e-12)
    assert result.objective == pytest.approx(4.5) and result.objective - 1e-8 <= result.dual_value <= result.objective
    assert result.x is result.x and result.iterations > 0 and result.seconds > 0
    assert result.certificate and max(result.certificate.residuals.values()) < 1e-12
    assert "stationarity" in repr(result.certificate) and str(result).startswith("optimal")


def test_infeasible_and_unbounded_come_with_proofs():
    problem = small() | {"b": [-1.0]}
    result = zerogap.solve_qp(**problem, irreducible=True)
    assert (result.status, result.x, result.objective) == ("infeasible", None, np.inf)
    assert_allclose(problem["G"].T @ result.z + problem["A"].T @ result.y + result.z_box, 0, atol=1e-12)
    assert result.certificate.conflict == [("A", 0), ("lb", 0), ("lb", 1), ("lb", 2)]
    assert "row 2 is the first of A" in str(result)
    assert zerogap.check(result.problem, None, result.y, result.z, result.z_box).holds
    assert not zerogap.check(result.problem, None, -result.y, result.z, result.z_box).holds

    result = zerogap.solve_qp(None, [1, -1], G=[1, 1], h=5, ub=[np.inf, 7])
    assert (result.status, result.z, result.objective) == ("unbounded", None, -np.inf)
    assert zerogap.check(result.problem, result.x, ray=result.ray).claim == "unbounded"
    assert zerogap.check(result.problem, result.x, ray=result.ray) and not zerogap.check(
        result.problem, result.x, ray=[1, 0]
    )


@pytest.mark.parametrize(("limit", "status"), [({"max_iter": 1}, "iteration_limit"), ({"time_limit": 0}, "time_limit")])
def test_a_stop_claims_nothing(limit, status):
    result = zerogap.solve_qp(**planted(0), method="interior_point", **limit)
    assert result.status == status and not result.certificate.holds and result.x.shape == (12,)


@pytest.mark.parametrize(
    ("cone", "v", "objective"),
    [
        (("second_order", 3), [3, 4], 5),
        (("rotated_second_order", 3), [2, 4], 4),
        (("exponential", 3), [2, 1], 2 * np.exp(0.5)),
        (("dual_exponential", 3), [1, -1], np.exp(-2)),
        (("power", 3, 0.25), [1, 2], 16),
        (("dual_power", 3, 0.5), [1, 2], 1),
    ],
)
def test_each_cone(cone, v, objective):
    """The least t with (t, v) in the cone, between linear rows so that G has three blocks."""
    problem = {"P": None, "q": [1, 0], "G": [[0, 1], [-1, 0], [0, 0], [0, -1], [1, 0]], "h": [v[1], 0, v[0], 0, 99]}
    result = zerogap.solve_conic(**problem, cones=[("zero", 1), cone, ("nonnegative", 1)])
    assert result.status == "optimal" and result.objective == pytest.approx(objective, rel=1e-7)
    assert_allclose(stationarity(problem, result), 0, atol=1e-9)
    assert result.z[1] == pytest.approx(1)
    assert zerogap.check(result.problem, result.x, result.y, result.z, result.z_box).holds


def test_a_cone_with_a_quadratic_objective_equalities_and_bounds():
    problem = {"P": np.eye(3), "q": [-3, -4, 1], "G": -np.eye(3, k=-1), "h": [1, 0, 0], "A": [[0, 0, 1]], "b": [2]}
    result = zerogap.solve_conic(**problem, cones=[("second_order", 3)], lb=-5)
    assert_allclose(result.x, [0.6, 0.8, 2], atol=1e-5)
    assert_allclose(stationarity(problem, result), 0, atol=1e-9)
    assert result.objective == pytest.approx(-0.5)


def test_check_rejects_a_false_claim_with_small_residuals():
    problem = zerogap.Problem(None, [0.0], G=[[-1e-10]], h=[-1e-10], lb=0, ub=0.5)
    assert not zerogap.check(problem, [0.0]).holds
    rough, problem = ([1, 1 - 1e-7, 1e-7], [-5.5], [3.5, 0], [0, 0, -1.5]), zerogap.Problem(**small())
    assert not zerogap.check(problem, *rough) and zerogap.check(problem, *rough, abs_tol=1e-5)
    assert not zerogap.check(problem, [1, 1, np.nan], *rough[1:], abs_tol=1e-5)


def test_a_batch_is_its_single_solves():
    problems = [zerogap.Problem(**planted(seed)) for seed in range(20)]
    problems.append(zerogap.Problem(None, [1], [[-1], [0]], [0, 2], cones=[("second_order", 2)]))
    for problem, result in zip(problems, zerogap.solve_batch(iter(problems)), strict=True):
        assert result.status == "optimal"
        assert_array_equal(result.x, problem.solve().x)
    assert zerogap.solve_batch([]) == []
    with pytest.raises(ValueError, match="problem 1: .*not convex"):
        zerogap.solve_batch([problems[0], zerogap.Problem([[-1]], [0])])
    with pytest.raises(ValueError, match="threads"):
        zerogap.solve_batch(problems, threads=0)


def test_verbose_prints_through_python(capsys):
    zerogap.solve_qp(**planted(0))
    assert capsys.readouterr().out == ""
    result = zerogap.solve_qp(**planted(0), verbose=True, method="interior_point")
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].startswith("iter") and lines[result.iterations].split()[0] == str(result.iterations - 1)
    assert any(line.startswith("optimal") for line in lines)


def test_every_documented_setting_is_taken():
    values = {"method": "active_set", "back_end": "sparse", "memory_limit": 10**9, "threads": 2, "max_iter": 99}
    for name, kind in zerogap.Settings.__annotations__.items():
        value = values.get(name, False if kind == bool | None else 1e-3 if "tol" in name else np.inf)
        assert zerogap.solve_qp(**small(), **{name: value}).status == "optimal"
    with pytest.raises(TypeError, match="no setting .eps"):
        zerogap.solve_qp(**small(), eps=1e-3)

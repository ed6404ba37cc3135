import numpy as np
import pytest
import qpsolvers
import scipy.sparse as sp
from numpy.testing import assert_allclose

import zerogap
from problems import planted, small

zerogap.qpsolvers.register()


def test_registering_twice_lists_it_once():
    zerogap.qpsolvers.register()
    assert qpsolvers.available_solvers.count("zerogap") == 1


@pytest.mark.parametrize("initvals", [None, np.ones(12)])
@pytest.mark.parametrize("names", ["", "G h", "A b", "lb", "G h A b lb ub"])
def test_qpsolvers_own_residuals(names, initvals):
    problem = qpsolvers.Problem(**{name: planted(0)[name] for name in ["P", "q", *names.split()]})
    solution = qpsolvers.solve_problem(problem, "zerogap", initvals)
    assert solution.is_optimal(1e-8) and solution.extras["result"].certificate.holds


def test_only_an_optimum_is_found():
    assert_allclose(qpsolvers.solve_qp(**small(), solver="zerogap"), [1, 1, 0], atol=1e-12)
    assert_allclose(qpsolvers.solve_ls(np.eye(2), np.array([3.0, -1]), lb=np.zeros(2), solver="zerogap"), [3, 0])
    assert qpsolvers.solve_qp(**small() | {"b": np.array([-1.0])}, solver="zerogap") is None
    assert qpsolvers.solve_qp(**planted(0), solver="zerogap", max_iter=1) is None


def test_check_takes_the_answer_of_another_solver():
    numbers = {name: sp.csc_matrix(value) if name.isupper() else value for name, value in planted(0).items()}
    theirs = qpsolvers.solve_problem(qpsolvers.Problem(**numbers), "clarabel")
    assert zerogap.check(zerogap.Problem(**numbers), theirs.x, theirs.y, theirs.z, theirs.z_box, abs_tol=1e-4)

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import zerogap
from problems import small


def unaligned(array):
    view = np.zeros(array.nbytes + 1, np.uint8)[1:].view(np.float64).reshape(array.shape)
    view[...] = array
    return view


def repeated(array):
    """Each entry as two halves, with falling indices of 64 bits."""
    (height, width), halves = array.shape, np.tile(array[::-1].T / 2, 2).ravel()
    matrix = sp.csc_array((halves, np.tile(np.arange(height)[::-1], 2 * width), 2 * height * np.arange(width + 1)))
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


DENSE = {
    "fortran": np.asfortranarray,
    "strided": lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    "reversed": lambda array: array[::-1].copy()[::-1],
    "unaligned": unaligned,
    "read-only": lambda array: np.broadcast_to(array, array.shape),
    "list": np.ndarray.tolist,
    "masked": np.ma.array,
    "frame": pd.DataFrame,
    **{kind: lambda array, kind=kind: array.astype(kind) for kind in ["f2", "f4", ">f8", "g", "O"]},
}
FOR_MATRICES = {
    "integers": lambda array: array.astype(np.uint8),
    "sparse integers": lambda array: sp.csr_array(array.astype(np.int8)),
    "repeated": repeated,
    **{kind.__name__: kind for kind in [sp.csc_matrix, sp.csr_array, sp.coo_array, sp.lil_array, sp.dok_array]},
    **{kind.__name__: kind for kind in [sp.dia_array, sp.bsr_array]},
}


@pytest.mark.parametrize("name", [*DENSE, *FOR_MATRICES])
def test_any_layout_and_type(name):
    convert = (DENSE | FOR_MATRICES)[name]
    problem = {key: convert(value) if name in DENSE or key.isupper() else value for key, value in small().items()}
    assert_allclose(zerogap.solve_qp(**problem).x, [1, 1, 0], atol=1e-12)


def test_the_callers_arrays_are_neither_changed_nor_needed_later():
    numbers = small() | {"G": repeated(small()["G"])}
    indices, problem = numbers["G"].indices.copy(), zerogap.Problem(**numbers)
    assert_array_equal(numbers["G"].indices, indices)
    numbers["P"][:] = np.nan
    assert problem.solve().objective == pytest.approx(4.5)


def test_empty_blocks_and_no_variables():
    assert_allclose(zerogap.solve_qp([[1]], [-1], G=[], h=[], A=np.zeros((0, 1)), b=[]).x, [1])
    assert zerogap.solve_qp(np.zeros((0, 0)), []).objective == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"P": np.eye(2)}, r"P should have the shape \(3, 3\)"),
        ({"P": np.triu(small()["P"])}, r"P is not symmetric: P\["),
        ({"P": -np.eye(3)}, "not convex"),
        ({"P": np.eye(3) * 1j}, "P must be an array of real numbers"),
        ({"P": sp.eye_array(3) * 1j}, "P must be a matrix of real numbers"),
        ({"P": np.ones((3, 3, 3))}, "P must be a matrix"),
        ({"P": [[1, 2], [3]]}, "P must be an array"),
        ({"P": sp.csr_array(([1.0], [7], [0, 1, 1, 1]), shape=(3, 3))}, "P is malformed"),
        ({"q": None}, "q is None"),
        ({"q": ["1", "2", "3"]}, "q must be an array of real numbers"),
        ({"q": np.eye(3)}, "q must be a vector"),
        ({"q": sp.eye_array(3)}, "q must be a vector"),
        ({"q": np.ma.array([1.0, 2, 3], mask=[0, 1, 0])}, r"q\[1\] is NaN"),
        ({"G": [[1, 0, 0], [0, 0, np.inf]]}, r"G\[1, 2\] is inf"),
        ({"A": sp.csr_array([[1, np.nan, 1]])}, r"A\[0, 1\] is NaN"),
        ({"A": np.ones((1, 4))}, r"A should have the shape \(1, 3\)"),
        ({"h": None}, "G and h must be given together"),
        ({"h": [1, 2, 3]}, "h should have 2 entries, but has 3"),
        ({"h": [1, -np.inf]}, r"h\[1\] is -inf"),
        ({"lb": [0, None, 0]}, r"lb\[1\] is NaN"),
        ({"ub": -1}, "lower side 0 is above the upper side -1"),
        ({"tol": -1}, "tol or abs_tol is -1"),
        ({"tol": 1e-3, "abs_tol": 1e-3}, "not both"),
        ({"max_iter": -1}, "max_iter must be a whole number"),
        ({"time_limit": np.nan}, "time_limit must be"),
        ({"method": "simplex"}, "method must be one of"),
        ({"cones": 3}, "cones must be a list"),
        ({"cones": [("ball", 2)]}, r"cones\[0\] .* the names are"),
        ({"cones": [("zero", -2)]}, r"cones\[0\]"),
        ({"cones": [("second_order", 3)]}, "3 rows in all, but G has 2"),
        ({"cones": [("exponential", 2)]}, "exponential cone at row 0"),
        ({"cones": [("power", 2)]}, "exponent"),
        ({"cones": [("second_order", 2)], "h": [np.inf, 1]}, "inf"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises(ValueError, match=message):
        (zerogap.solve_conic if "cones" in change else zerogap.solve_qp)(**small() | change)

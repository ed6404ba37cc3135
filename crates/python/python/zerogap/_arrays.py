"""Converts what the native module cannot read as it stands. It changes none of the caller's arrays."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from ._types import Floats, Matrix


def _doubles(name: str, value: object) -> Floats:
    """A masked entry becomes NaN, which is then refused by its place."""
    try:
        array = np.asanyarray(value)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its type is {array.dtype}")
        doubles = np.ma.filled(array.astype(np.float64, copy=False), np.nan)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}") from None
    return np.require(doubles, requirements=["A", "E", "F" if doubles.flags.f_contiguous else "C"])


def vector(name: str, value: Any, length: int | None) -> Floats:  # noqa: ANN401
    """A row or a column counts as a vector, and one number stands for all `length` entries."""
    if sp.issparse(value) and np.prod(value.shape) <= max(value.shape):
        value = value.toarray()
    array = value if sp.issparse(value) else _doubles(name, value)
    if array.ndim > 2 or (array.ndim == 2 and min(array.shape) > 1):
        raise ValueError(f"{name} must be a vector, but has the shape {array.shape}")
    return np.full(length, array) if array.ndim == 0 and length is not None else array.ravel()


def matrix(name: str, value: Any, format: str) -> Matrix:  # noqa: ANN401
    """Contiguous doubles, or a sparse matrix in this format with rising indices. A vector counts as one row."""
    if not sp.issparse(value):
        array = _doubles(name, value)
        if array.ndim > 2:
            raise ValueError(f"{name} must be a matrix, but has the shape {array.shape}")
        return array.reshape(0, 0) if array.shape == (0,) else np.atleast_2d(array)
    if value.ndim > 2 or value.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be a matrix of real numbers, but is {value!r}")
    if value.format in ("csr", "csc", "bsr"):
        # SciPy trusts the indices in a conversion, and does not check them all when a matrix is made.
        try:
            value.check_format(full_check=True)
        except ValueError as error:
            raise ValueError(f"{name} is malformed: {error}") from None
    # Repeats are summed as doubles, since a narrow type could overflow.
    compressed = (value.reshape(1, -1) if value.ndim == 1 else value).astype(np.float64, copy=False).asformat(format)
    if not compressed.has_canonical_format:
        compressed = compressed.copy()
        compressed.sum_duplicates()
    return compressed

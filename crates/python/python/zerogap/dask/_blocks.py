"""Rows, targets and weights as blocks that line up, and sums over those blocks."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

import dask
import dask.array as da
import numpy as np
from sklearn.utils import assert_all_finite, check_array, column_or_1d

from .._types import Floats
from ..svm._base import ROWS, Data, checked_weights

T = TypeVar("T")

# So many results are added by one task.
FAN_IN = 4

# A block is copied in slices of about so many entries, which stay in a processor's cache.
SLICE_ENTRIES = 1 << 18


class Block(NamedTuple):
    X: Data
    y: Data
    weights: Floats

    def slices(self) -> Iterator["Block"]:
        """The rows that have a weight. The size of a sparse matrix counts only its stored entries."""
        X, y, weights = self if self.weights.all() else (part[self.weights > 0] for part in self)
        height = max(SLICE_ENTRIES * len(y) // max(X.size, 1), 1)
        return (Block(X[k : k + height], y[k : k + height], weights[k : k + height]) for k in range(0, len(y), height))


def is_frame(data: Data) -> bool:
    return dask.is_dask_collection(data) and not isinstance(data, da.Array)


def as_rows(X: Data) -> Data:
    """A data frame, or an array whose every block has all columns."""
    if is_frame(X):
        if X.ndim != 2:
            raise ValueError("X must be a data frame, not a series")
        return X
    if not dask.is_dask_collection(X):
        return da.from_array(check_array(X, **ROWS), ("auto", -1), name=False, asarray=False)
    if X.ndim != 2 or np.isnan(X.shape[1]):
        raise ValueError(f"X must have two dimensions and a known number of columns, but its shape is {X.shape}")
    return X.rechunk({1: -1}) if X.numblocks[1] > 1 else X


def _pieces(data: Data) -> list[Any]:
    # The optimiser joins the partitions of narrow selections, so that those of X and y would not line up.
    return list(data.to_delayed(optimize_graph=False) if is_frame(data) else data.to_delayed().ravel())


def _has_lengths(data: Data) -> bool:
    return not is_frame(data) and not np.isnan(data.shape[0])


def _lengths(data: Data) -> tuple[int, ...]:
    if _has_lengths(data):
        return data.chunks[0]
    return dask.compute(*(piece.shape[0] for piece in _pieces(data)))


def _beside(X: Data, lengths_of_X: Callable[[], tuple[int, ...]], name: str, column: Data) -> list[Any]:
    """The pieces of a column, cut where the rows are."""
    if np.isscalar(column):
        return [column] * len(_pieces(X))
    if not dask.is_dask_collection(column):
        column = da.from_array(np.asarray(column), chunks=-1, name=False)
    pieces = _pieces(column)
    if not (_has_lengths(X) or _has_lengths(column)) and _divisions(X) == _divisions(column):
        return pieces
    lengths, own = lengths_of_X(), _lengths(column)
    if sum(own) != sum(lengths):
        raise ValueError(f"{name} has {sum(own)} entries, but X has {sum(lengths)} rows")
    if own == lengths:
        return pieces
    parts = (dask.delayed(_flat)(piece) for piece in pieces)
    whole = da.concatenate([da.from_delayed(part, (size,), object) for part, size in zip(parts, own, strict=True)])
    ends = np.cumsum(lengths)
    return [_pieces(whole[end - length : end].rechunk(-1))[0] for length, end in zip(lengths, ends, strict=True)]


def _divisions(data: Data) -> tuple[object, ...]:
    return data.divisions if is_frame(data) else (None,) * (data.numblocks[0] + 1)


def _flat(column: Data) -> Data:
    return column_or_1d(np.asarray(column))


def _apply(function: Callable[[Block], T], number: int, X: Data, y: Data, weights: Data) -> T:
    try:
        indexes = [part.index for part in (X, y, weights) if hasattr(part, "iloc")]
        if not all(index.equals(indexes[0]) for index in indexes):
            raise ValueError("X, y and the weights have different indexes, so their rows may not belong together")
        y = _flat(y)
        assert_all_finite(y, input_name="y")
        if X is not None:
            X = check_array(X, **ROWS, ensure_min_samples=0, input_name="X")
            if X.shape[0] != len(y):
                raise ValueError(f"y has {len(y)} entries, but X has {X.shape[0]} rows")
        return function(Block(X, y, checked_weights(weights, len(y))))
    except ValueError as error:
        raise ValueError(f"block {number}: {error}") from None


class Blocks:
    """The tasks that make each block. Dask runs them anew for every sum, unless the data was persisted."""

    def __init__(self, X: Data, y: Data, weights: Data) -> None:
        X = as_rows(X)
        # Counting a frame's rows reads them all.
        beside = partial(_beside, X, cache(partial(_lengths, X)))
        self._rows, self._targets = _pieces(X), beside("y", y)
        self._weights = [None] * len(self._rows) if weights is None else beside("sample_weight", weights)

    def total(self, of_block: Callable[[Block], T], add: Callable[[list[T]], T], reads_rows: bool = True) -> T:
        """The sum over all blocks. It is added up in a tree, so that no worker holds many parts."""
        function, rows = dask.delayed(partial(_apply, of_block)), self._rows if reads_rows else [None] * len(self._rows)
        blocks = enumerate(zip(rows, self._targets, self._weights, strict=True))
        parts = [dask.delayed(_call)(function, number, *block) for number, block in blocks]
        while len(parts) > 1:
            parts = [dask.delayed(add)(parts[k : k + FAN_IN]) for k in range(0, len(parts), FAN_IN)]
        return parts[0].compute()


def _call(function: Callable[..., T], *arguments: object) -> T:
    """With the function as an argument, the graph holds it once for all blocks."""
    return function(*arguments)

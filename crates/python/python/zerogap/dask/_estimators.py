"""The linear estimators, with `fit` as passes over blocks and predictions that are lazy."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Self

import dask
import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from .. import svm
from .._native.svm import Dataset, Model, Passes, Summary, Trainer
from .._types import Floats
from ..svm._base import Classes, Data, label_name
from ..svm._linear import Linear, with_mirror_images
from ._blocks import Block, Blocks, as_rows, is_frame

# Each different label, and the weight of its rows.
Tally = tuple[Data, Floats]


def _start(trainer: Trainer) -> Passes:
    return trainer.in_passes(dask.utils.parse_bytes(dask.config.get("zerogap.memory-limit", "4GiB")))


def _summarise(request: bytes, dataset: Callable[[Block], Dataset], block: Block) -> Summary:
    return Summary.of(request, map(dataset, block.slices()))


def _add(parts: list[Summary]) -> Summary:
    return Summary.sum(parts)


def _tally(y: Data, weights: Floats) -> Tally:
    values, places = np.unique(y, return_inverse=True)
    return values, np.bincount(places, weights, len(values)).astype(float)


def _tally_block(block: Block) -> Tally:
    if block.y.dtype.kind == "f" and (block.y % 1).any():
        raise ValueError("y has continuous values, and a classifier needs classes")
    return _tally(block.y, block.weights)


def _add_tallies(parts: list[Tally]) -> Tally:
    # An empty block's labels may have any type.
    return _tally(*map(np.concatenate, zip(*([part for part in parts if len(part[0])] or parts), strict=True)))


def _moments(block: Block, values: Floats) -> Floats:
    """The total weight, and the weighted mean and sum of squared deviations."""
    weight = block.weights.sum()
    mean = block.weights @ values / weight if weight else 0.0
    return np.array([[weight, mean, block.weights @ (values - mean) ** 2]])


def _pooled(moments: Floats) -> tuple[float, float]:
    """The mean and the variance of all blocks."""
    weights, means, squares = moments.T
    mean = np.average(means, weights=weights)
    return mean, (squares.sum() + weights @ (means - mean) ** 2) / weights.sum()


def _on_frame(function: Callable[[Data], Data], frame: Data) -> Data:
    import pandas as pd  # Arrays do not need it.

    values = function(frame.to_numpy())
    return (pd.Series if values.ndim == 1 else pd.DataFrame)(values, index=frame.index)


class _InPasses(Linear):
    def _blocks(self, X: Data, y: Data, weights: Data, reset: bool) -> Blocks:
        self._check_columns(X, reset)
        return Blocks(X, y, weights)

    def _check_columns(self, X: Data, reset: bool) -> None:
        if dask.is_dask_collection(X):
            X = as_rows(X)._meta if is_frame(X) else np.empty((0, as_rows(X).shape[1]))
        validate_data(self, X, reset=reset, skip_check_array=True)

    def _train(self, trainer: Trainer, blocks: Blocks, dataset: Callable[[Block], Dataset]) -> tuple[Model, int]:
        passes, count = _start(trainer), 0
        while (request := passes.request()) is not None:
            (primal, dual), count = passes.advance(blocks.total(partial(_summarise, request, dataset), _add)), count + 1
            if self.verbose:
                print(f"pass {count:>3}  primal {primal:>15.8e}  dual {dual:>15.8e}")
        return passes.finish()

    def _on_arrays(self, method: Callable[..., Data]) -> Callable[[Data], Data]:
        """The method for one block, which may be empty. It is not changed by a later fit, and knows no column names."""
        check_is_fitted(self)
        fitted = copy.copy(self)
        fitted.__dict__.pop("feature_names_in_", None)
        nothing = method(fitted, np.zeros((1, self.n_features_in_)))[:0]
        return lambda X: method(fitted, X) if X.shape[0] else nothing

    def _lazily(self, method: Callable[..., Data], X: Data) -> Data:
        if not dask.is_dask_collection(X):
            return method(self, X)
        function = self._on_arrays(method)
        self._check_columns(X, reset=False)
        if is_frame(X):
            return X.map_partitions(partial(_on_frame, function), meta=_on_frame(function, X._meta))
        X, nothing = as_rows(X), function(np.zeros(0))
        shape = {"drop_axis": 1} if nothing.ndim == 1 else {"chunks": (X.chunks[0], nothing.shape[1:])}
        return X.map_blocks(function, meta=nothing, **shape)


class LinearSVC(_InPasses, svm.LinearSVC):
    """`zerogap.svm.LinearSVC` on any number of rows. It needs the L2 penalty and a finite C.

    `max_iter` limits the passes. `predict` and `decision_function` are lazy for Dask's collections.
    """

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Trains on the rows X with the classes y. A weight of 2 is a row twice, and a weight of 0 leaves it out."""
        trainer, blocks = self._own_trainer(), self._blocks(X, y, sample_weight, reset=True)
        # A problem that passes cannot train is refused before any row is read.
        _start(trainer)
        values, totals = blocks.total(_tally_block, _add_tallies, reads_rows=False)
        classes, names = Classes(values, totals, self.class_weight), (self._feature_names(), label_name(y))
        self._adopt(classes)
        factors, labels = np.divide(classes.weights, totals, np.zeros(len(totals)), where=totals > 0), classes.labels()

        def dataset(signs: Floats | None, block: Block) -> Dataset:
            places = np.minimum(np.searchsorted(values, block.y), len(values) - 1)
            if (values[places] != block.y).any():
                raise ValueError("y has changed since the first pass")
            weights = block.weights * factors[places]
            if signs is not None:
                return with_mirror_images(block.X, signs[places], weights)
            own = [labels[k] for k in places.tolist()] if isinstance(labels, list) else labels[places]
            return Dataset(block.X, own, weights, *names)

        each = [None] if self.fit_intercept else list(classes.signs())
        self._certify(*self._keep([self._train(trainer, blocks, partial(dataset, signs)) for signs in each]))
        return self

    def decision_function(self, X: Data) -> Data:
        """One value for two classes, which is positive for the second. Otherwise one for each class."""
        return self._lazily(svm.LinearSVC.decision_function, X)

    def predict(self, X: Data) -> Data:
        """The class of each row."""
        return self._lazily(svm.LinearSVC.predict, X)

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The accuracy, from one pass."""
        predict, blocks = self._on_arrays(svm.LinearSVC.predict), self._blocks(X, y, sample_weight, reset=False)
        return float(_pooled(blocks.total(lambda block: _moments(block, predict(block.X) == block.y), np.vstack))[0])


class LinearSVR(_InPasses, svm.LinearSVR):
    """`zerogap.svm.LinearSVR` on any number of rows. It needs a finite C. `max_iter` limits the passes.

    `predict` is lazy for Dask's collections.
    """

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Trains on the rows X with the targets y. A weight of 2 is a row twice, and a weight of 0 leaves it out."""
        trainer, blocks, name = self._own_trainer(), self._blocks(X, y, sample_weight, reset=True), label_name(y)
        self._certify(*self._keep([self._train(trainer, blocks, lambda block: self._dataset(*block, name))]))
        return self

    def predict(self, X: Data) -> Data:
        """The value of each row."""
        return self._lazily(svm.LinearSVR.predict, X)

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """R², from one pass."""
        predict, blocks = self._on_arrays(svm.LinearSVR.predict), self._blocks(X, y, sample_weight, reset=False)

        def of_block(block: Block) -> Floats:
            return np.hstack([_moments(block, block.y), _moments(block, (predict(block.X) - block.y) ** 2)])

        (_, variance), (error, _) = map(_pooled, np.hsplit(blocks.total(of_block, np.vstack), 2))
        return float(1 - error / variance if variance else error == 0)

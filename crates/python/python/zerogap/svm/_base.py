"""What all the estimators share: their checks, training, the certificate and the model file."""

import math
import warnings
from collections.abc import Iterator
from numbers import Integral, Real
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, compute_class_weight
from sklearn.utils.validation import check_is_fitted

from .. import _arrays
from .._native.svm import Model, Trainer
from .._types import Floats, Indices

# An array, a sparse matrix or a data frame, for which scikit-learn has no type.
Data: TypeAlias = Any

# How the rows are validated. Any layout will do, since the native side copies them in any case.
ROWS = {"accept_sparse": "csr", "dtype": np.float64}

# The gap that training aims at. Its last digits cost little, and they make the model independent of the rows' order.
GAP = 1e-8

# Rows that are predicted in one call. Between two calls Python sees Ctrl-C, and only so many rows are copied.
ROWS_AT_ONCE = 4096


def require(name: str, value: object, is_allowed: bool, expected: str) -> None:
    """Refuses a parameter."""
    if not is_allowed:
        raise ValueError(f"{name} must be {expected}, not {value!r}")


def require_choice(name: str, value: object, *choices: object) -> None:
    require(name, value, np.isscalar(value) and value in choices, " or ".join(map(repr, choices)))


def checked_weights(sample_weight: ArrayLike | None, rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(rows)
    weights = _arrays.vector("sample_weight", sample_weight, rows)
    if len(weights) != rows:
        raise ValueError(f"sample_weight has {len(weights)} entries, but X has {rows} rows")
    if (bad := np.flatnonzero(~np.isfinite(weights) | (weights < 0))).size:
        raise ValueError(f"sample_weight[{bad[0]}] is {weights[bad[0]]}, but a weight must be finite and not negative")
    return weights


def row_weights(sample_weight: ArrayLike | None, rows: int) -> Floats:
    weights = checked_weights(sample_weight, rows)
    if not weights.any():
        raise ValueError("every sample weight is zero")
    return weights


class Classes:
    """The classes that have any weight. A row with a weight of zero is as good as absent."""

    def __init__(self, y: Data, own_weights: Floats, class_weight: object) -> None:
        is_known = class_weight is None or isinstance(class_weight, dict) or class_weight == "balanced"
        require("class_weight", class_weight, is_known, "None, 'balanced' or a dictionary")
        # A dictionary may name a class that has no weight, and "balanced" must not count one.
        rows = slice(None) if isinstance(class_weight, dict) else own_weights > 0
        values = np.unique(y[rows])
        factors = compute_class_weight(class_weight, classes=values, y=y[rows], sample_weight=own_weights[rows])
        require("class_weight", class_weight, bool(np.all(np.isfinite(factors) & (factors >= 0))), "0 or more")
        self.weights: Floats = own_weights * factors[_places(values, y)]
        self.own_weights: Floats = np.where(self.weights > 0, own_weights, 0)
        self.values = np.unique(y[self.weights > 0])
        if len(self.values) < 2:
            raise ValueError(f"a classifier needs two classes with a weight above zero; got {len(self.values)} class")
        self.factors: Floats = factors[_places(values, self.values)]
        self.of_row = _places(self.values, y)

    def names(self) -> list[str] | Floats | None:
        """The classes as a model file has them: as numbers or as text, if either keeps them apart and in order."""
        if self.values.dtype.kind in "biuf" and all(float(value) == value for value in self.values.tolist()):
            return self.values.astype(np.float64)
        return [str(value) for value in self.values] if all(isinstance(value, str) for value in self.values) else None

    def labels(self) -> list[str] | Floats:
        """Each row's class by its name, or else by its place."""
        names = self.names()
        if isinstance(names, list):
            return [names[place] for place in self.of_row.tolist()]
        return self.of_row.astype(np.float64) if names is None else names[self.of_row]

    def signs(self) -> Iterator[Floats]:
        """Each row's side, for each class against the rest. Two classes need only one plane."""
        positives = range(len(self.values)) if len(self.values) > 2 else [1]
        return (np.where(self.of_row == positive, 1.0, -1.0) for positive in positives)


def _places(values: Data, y: Data) -> Indices:
    """A label that is not among the values is that of a row with no weight, for which any place will do."""
    return np.minimum(np.searchsorted(values, y), len(values) - 1)


def evaluate(model: Model, X: Data) -> tuple[Floats, Indices, Floats | None]:
    """The decision values, the places of the predicted classes, and any probabilities."""
    starts, threads = range(0, X.shape[0], ROWS_AT_ONCE), effective_n_jobs(None)
    pieces = (model.evaluate(X[first : first + ROWS_AT_ONCE], first, threads) for first in starts)
    decisions, places, chances = zip(*pieces, strict=True)
    return np.vstack(decisions), np.concatenate(places), None if chances[0] is None else np.vstack(chances)


def label_name(y: Data) -> str | None:
    """That of a column of a data frame, by which the command finds the labels in a CSV file."""
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name else None


class Certified(BaseEstimator):
    """An estimator whose fit comes with a duality gap."""

    tol: float
    verbose: bool | int
    gap_: float
    _model: Model
    # Why the model cannot be written to a file, if it cannot.
    _obstacle: str | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "gap_")

    def _begin_fit(self) -> None:
        """A fit that fails must not leave the last model beside the new data's attributes."""
        if self.__sklearn_is_fitted__():
            del self.gap_
        self._obstacle = None

    def _trainer(self, task: str, **options: object) -> Trainer:
        require("tol", self.tol, isinstance(self.tol, Real) and 0 < self.tol < math.inf, "a number above 0")
        threads = effective_n_jobs(None)
        return Trainer(task, tol=min(self.tol, GAP), threads=threads, verbose=self.verbose, **options)

    def _feature_names(self) -> list[str] | None:
        return list(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None

    def _adopt(self, classes: Classes) -> None:
        self.classes_ = classes.values
        if classes.names() is None:
            self._obstacle = "a file can hold only classes that are doubles or strings"

    def _certify(self, *models: Model, hint: str = "") -> bool:
        """Keeps the certificate. Unless it holds, there is a warning, which ends with the `hint`."""
        machines, worst = [machine for model in models for machine in model.machines], max(models, key=lambda m: m.gap)
        self.primal_value_ = np.array([machine.primal for machine in machines])
        self.dual_value_ = np.array([machine.dual for machine in machines])
        self.gap_ = worst.gap
        holds = worst.stop is None or self.gap_ <= min(self.tol, 1 - GAP)
        if not holds:
            message = f"training stopped without a certificate, because {worst.stop}: the gap is {self.gap_:.1e}"
            warnings.warn(f"{message}, and tol is {self.tol:g}{hint}", ConvergenceWarning, stacklevel=3)
        return holds

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the model to a file that `zerogap predict` and `zerogap.svm.load` read."""
        check_is_fitted(self)
        if self._obstacle is not None:
            raise ValueError(f"this model cannot be saved, except by pickle: {self._obstacle}")
        self._model.save(path)


def is_count(value: object, least: int) -> bool:
    return isinstance(value, Integral) and int(value) >= least

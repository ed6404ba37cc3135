"""Models from files: the command's, an estimator's or LIBSVM's."""

from os import PathLike
from typing import Self

import numpy as np
import scipy.sparse as sp
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags, check_array
from sklearn.utils.metaestimators import available_if

from .. import _arrays
from .._native.svm import Model
from .._types import Floats, Indices
from ._base import ROWS, Data, evaluate
from ._classifiers import class_scores


def load(path: str | PathLike[str]) -> "LoadedModel":
    """Opens a model that `zerogap train`, an estimator's `save` or LIBSVM's `svm-train` wrote."""
    return LoadedModel(Model.open(path))


def _cells(name: str, cells: Data, is_text: bool) -> Floats | list[str | None]:
    """One column, with its gaps as NaN or None. pandas has a gap of its own, which only it can tell."""
    if hasattr(cells, "isna"):
        cells = cells.astype(object).where(~cells.isna(), None)
    if is_text:
        return [None if cell is None or cell != cell else str(cell) for cell in cells]
    return _arrays.vector(f"the column {name!r}", cells, None)


class LoadedModel(BaseEstimator):
    """A trained model that predicts as the command does, with its own scaling and its rules for text and gaps.

    It has `gap_`, which is infinite for a model of LIBSVM. A classifier has `classes_`, and a model of a table has
    `feature_names_in_`, by which it finds its columns in a data frame. It cannot be trained again.
    """

    def __init__(self, model: Model) -> None:
        self.model, self.gap_ = model, model.gap
        if model.kind != "regressor":
            is_whole = all(isinstance(label, float) and label % 1 == 0 and abs(label) < 2**63 for label in model.labels)
            self.classes_ = np.array(model.labels, np.int64 if is_whole else None)
        if model.columns is not None:
            self.feature_names_in_ = np.array([name for name, _ in model.columns], object)
            self.n_features_in_ = len(model.columns)

    def __repr__(self) -> str:
        return f"<zerogap.svm.LoadedModel: {self.model}>"

    def __sklearn_clone__(self) -> Self:
        return self

    def __sklearn_tags__(self) -> Tags:
        tags, kind = super().__sklearn_tags__(), self.model.kind
        tags.estimator_type, tags.input_tags.sparse = kind, True
        tags.classifier_tags = ClassifierTags() if kind == "classifier" else None
        tags.regressor_tags = RegressorTags() if kind == "regressor" else None
        return tags

    def fit(self, X: Data, y: Data = None, sample_weight: ArrayLike | None = None) -> Self:
        """Does nothing, as in scikit-learn's `FrozenEstimator`, so that the model can be a step of a pipeline."""
        return self

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the model to a file."""
        self.model.save(path)

    def _evaluate(self, X: Data) -> tuple[Floats, Indices, Floats | None]:
        columns = self.model.columns
        if columns is None or sp.issparse(X):
            return evaluate(self.model, check_array(X, **ROWS))
        if hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns):
            if missing := [name for name, _ in columns if name not in X.columns]:
                raise ValueError(f"X lacks the columns {missing}, which the model was trained on")
            given = [X[name] for name, _ in columns]
        else:
            kind = object if any(is_text for _, is_text in columns) else np.float64
            given = check_array(X, dtype=kind, ensure_all_finite=False).T
            if len(given) != len(columns):
                raise ValueError(f"X has {len(given)} columns, but the model was trained on {len(columns)}")
        table = [_cells(name, cells, is_text) for (name, is_text), cells in zip(columns, given, strict=True)]
        return self.model.evaluate(table, 0, effective_n_jobs(None))

    def predict(self, X: Data) -> Data:
        """The class or the target of each row. With probabilities, the class is the likeliest one."""
        decisions, places, _ = self._evaluate(X)
        return decisions.ravel() if self.model.kind == "regressor" else self.classes_[places]

    @available_if(lambda self: self.model.kind != "regressor")
    def decision_function(self, X: Data) -> Floats:
        """One value for two classes, which is positive for the second. Otherwise one for each class."""
        decisions = self._evaluate(X)[0]
        if len(self.classes_) == 2:
            return decisions.ravel()
        return class_scores(decisions, len(self.classes_)) if self.model.is_pairwise else decisions

    @available_if(lambda self: bool(self.model.sigmoids))
    def predict_proba(self, X: Data) -> Floats | None:
        """The probability of each class, if the model was trained with them."""
        return self._evaluate(X)[2]

    def score(self, X: Data, y: Data, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy, or R² for a regression."""
        metric = r2_score if self.model.kind == "regressor" else accuracy_score
        return metric(y, self.predict(X), sample_weight=sample_weight)

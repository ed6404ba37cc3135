"""The linear classifier, which has a plane for each class against the rest, and the linear regression."""

from collections.abc import Sequence
from os import PathLike
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.extmath import safe_sparse_dot
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .. import _arrays
from .._native.svm import Dataset, Model, Trainer
from .._types import Floats
from ._base import ROWS, Certified, Classes, Data, is_count, label_name, require, require_choice, row_weights

TUBES = {"epsilon_insensitive": "tube", "squared_epsilon_insensitive": "squared_tube"}


def with_mirror_images(X: Data, targets: Floats, weights: Floats) -> Dataset:
    """Each row shares its weight with its mirror image, whose target has the other sign.

    The objective is then even in the intercept, so 0 is as good as any, and there it is that of the rows as given.
    """
    rows = sp.vstack([X, -X], "csr") if sp.issparse(X) else np.vstack([X, -X])
    return Dataset(rows, np.concatenate([targets, -targets]), np.tile(weights / 2, 2))


class Linear(Certified):
    """An estimator whose decision functions are planes."""

    C: float
    dual: bool | str
    fit_intercept: bool
    max_iter: int

    def _linear_trainer(self, task: str, **options: object) -> Trainer:
        self._begin_fit()
        require_choice("dual", self.dual, "auto", True, False)
        require_choice("fit_intercept", self.fit_intercept, True, False)
        require("max_iter", self.max_iter, is_count(self.max_iter, 0), "a whole number, 0 or more")
        return self._trainer(task, C=self.C, kernel="linear", max_iter=self.max_iter, **options)

    def _keep(self, trained: Sequence[tuple[Model, int]]) -> Sequence[Model]:
        """Takes the planes of one model with intercepts, or of several without."""
        models, rounds = zip(*trained, strict=True)
        planes = np.vstack([model.planes() for model in models])
        self.coef_: Data = planes if isinstance(self, ClassifierMixin) else planes.ravel()
        self.n_iter_ = max(rounds)
        if self.fit_intercept:
            self._model = models[0]
            self.intercept_: Data = np.array([machine.bias for machine in self._model.machines])
        else:
            self.intercept_, self._obstacle = 0.0, "the command has no model without an intercept"
        return models

    def _scores(self, X: Data) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, accept_sparse="csr")
        return safe_sparse_dot(X, self.coef_.T, dense_output=True) + self.intercept_

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the model to a file that `zerogap predict` and `zerogap.svm.load` read."""
        check_is_fitted(self)
        if self._obstacle is None:
            biases = [machine.bias for machine in self._model.machines]
            if (self.coef_ != self._model.planes()).any() or not np.array_equal(self.intercept_, biases):
                raise ValueError("coef_ or intercept_ has been changed, and a file can hold only the certified model")
        super().save(path)


class LinearSVC(ClassifierMixin, Linear):
    """A linear classifier with the parameters and the attributes of `sklearn.svm.LinearSVC`, and `SVC`'s certificate.

    The intercept is not penalised, so `intercept_scaling` has no effect. Nor have `dual` and `random_state`. Either
    loss goes with either penalty, and with the L2 penalty `C=inf` is the hard margin.
    """

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: dict[Any, float] | str | None = None,
        verbose: bool | int = 0,
        random_state: int | np.random.RandomState | None = None,
        max_iter: int = 1000,
    ) -> None:
        self.penalty, self.loss, self.dual, self.tol, self.C = penalty, loss, dual, tol, C
        self.multi_class, self.fit_intercept, self.intercept_scaling = multi_class, fit_intercept, intercept_scaling
        self.class_weight, self.verbose = class_weight, verbose
        self.random_state, self.max_iter = random_state, max_iter

    def _own_trainer(self) -> Trainer:
        require_choice("penalty", self.penalty, "l1", "l2")
        require_choice("loss", self.loss, "hinge", "squared_hinge")
        require_choice("multi_class", self.multi_class, "ovr")
        return self._linear_trainer(self.loss if self.penalty == "l2" else f"l1_{self.loss}", multiclass="ovr")

    def fit(self, X: Data, y: Data, sample_weight: ArrayLike | None = None) -> Self:
        """Trains on the rows X with the classes y. A weight of 2 is a row twice, and a weight of 0 leaves it out."""
        trainer, name, (X, y) = self._own_trainer(), label_name(y), validate_data(self, X, y, **ROWS)
        check_classification_targets(y)
        classes = Classes(y, row_weights(sample_weight, len(y)), self.class_weight)
        self._adopt(classes)
        if self.fit_intercept:
            trained = [trainer.train(Dataset(X, classes.labels(), classes.weights, self._feature_names(), name))]
        else:
            trained = [trainer.train(with_mirror_images(X, signs, classes.weights)) for signs in classes.signs()]
        self._certify(*self._keep(trained))
        return self

    def decision_function(self, X: Data) -> Floats:
        """One value for two classes, which is positive for the second. Otherwise one for each class."""
        scores = self._scores(X)
        return scores.ravel() if scores.shape[1] == 1 else scores

    def predict(self, X: Data) -> Data:
        """The class of each row."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)]

    def sparsify(self) -> Self:
        """Makes `coef_` a sparse matrix, which saves memory after the L1 penalty."""
        check_is_fitted(self)
        self.coef_ = sp.csr_matrix(self.coef_)
        return self

    def densify(self) -> Self:
        """Makes `coef_` an array again."""
        check_is_fitted(self)
        self.coef_ = sp.csr_matrix(self.coef_).toarray()
        return self


class LinearSVR(RegressorMixin, Linear):
    """A linear regression with the parameters and the attributes of `sklearn.svm.LinearSVR`, and `SVC`'s certificate.

    The intercept is not penalised, so `intercept_scaling` has no effect. Nor have `dual` and `random_state`.
    """

    def __init__(
        self,
        *,
        epsilon: float = 0.0,
        tol: float = 1e-4,
        C: float = 1.0,
        loss: str = "epsilon_insensitive",
        fit_intercept: bool = True,
        intercept_scaling: float = 1.0,
        dual: bool | str = "auto",
        verbose: bool | int = 0,
        random_state: int | np.random.RandomState | None = None,
        max_iter: int = 1000,
    ) -> None:
        self.epsilon, self.tol, self.C, self.loss, self.fit_intercept = epsilon, tol, C, loss, fit_intercept
        self.intercept_scaling, self.dual, self.verbose = intercept_scaling, dual, verbose
        self.random_state, self.max_iter = random_state, max_iter

    def _own_trainer(self) -> Trainer:
        require_choice("loss", self.loss, *TUBES)
        return self._linear_trainer(TUBES[self.loss], epsilon=self.epsilon)

    def _dataset(self, X: Data, y: Data, weights: Floats, name: str | None) -> Dataset:
        y = _arrays.vector("y", y, None)
        if self.fit_intercept:
            return Dataset(X, y, weights, self._feature_names(), name)
        return with_mirror_images(X, y, weights)

    def fit(self, X: Data, y: Data, sample_weight: ArrayLike | None = None) -> Self:
        """Trains on the rows X with the targets y. A weight of 2 is a row twice, and a weight of 0 leaves it out."""
        trainer, name, (X, y) = self._own_trainer(), label_name(y), validate_data(self, X, y, y_numeric=True, **ROWS)
        self._certify(*self._keep([trainer.train(self._dataset(X, y, row_weights(sample_weight, len(y)), name))]))
        return self

    def predict(self, X: Data) -> Floats:
        """The value of each row."""
        return self._scores(X)

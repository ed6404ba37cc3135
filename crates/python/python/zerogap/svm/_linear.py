"""The linear classifier. It has a plane for each class against the rest."""

from os import PathLike
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.extmath import safe_sparse_dot
from sklearn.utils.validation import check_is_fitted, validate_data

from .._native.svm import Dataset, Model, Trainer
from .._types import Floats
from ._base import ROWS, Certified, Classes, Data, is_count, label_name, require, require_choice, row_weights


class LinearSVC(ClassifierMixin, Certified):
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
        self.class_weight, self.verbose, self.random_state, self.max_iter = (
            class_weight,
            verbose,
            random_state,
            max_iter,
        )

    def fit(self, X: Data, y: Data, sample_weight: ArrayLike | None = None) -> Self:
        """Trains on the rows X with the classes y. A weight of 2 is a row twice, and a weight of 0 leaves it out."""
        self._begin_fit()
        require_choice("penalty", self.penalty, "l1", "l2")
        require_choice("loss", self.loss, "hinge", "squared_hinge")
        require_choice("dual", self.dual, "auto", True, False)
        require_choice("multi_class", self.multi_class, "ovr")
        require_choice("fit_intercept", self.fit_intercept, True, False)
        require("max_iter", self.max_iter, is_count(self.max_iter, 0), "a whole number, 0 or more")
        task = self.loss if self.penalty == "l2" else f"l1_{self.loss}"
        trainer = self._trainer(task, C=self.C, kernel="linear", multiclass="ovr", max_iter=self.max_iter)

        name, (X, y) = label_name(y), validate_data(self, X, y, **ROWS)
        classes = Classes(y, row_weights(sample_weight, len(y)), self.class_weight)
        self._adopt(classes)
        if self.fit_intercept:
            trained = [trainer.train(Dataset(X, classes.labels(), classes.weights, self._feature_names(), name))]
            self._model = trained[0][0]
        else:
            trained = _through_origin(trainer, X, classes)
            self._obstacle = "the command has no model without an intercept"
        models, rounds = zip(*trained, strict=True)
        self.coef_ = np.vstack([model.planes() for model in models])
        self.intercept_ = np.array([machine.bias for machine in self._model.machines]) if self.fit_intercept else 0.0
        self.n_iter_ = max(rounds)
        self._certify(*models)
        return self

    def decision_function(self, X: Data) -> Floats:
        """One value for two classes, which is positive for the second. Otherwise one for each class."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, accept_sparse="csr")
        scores = safe_sparse_dot(X, self.coef_.T, dense_output=True) + self.intercept_
        return scores.ravel() if scores.shape[1] == 1 else scores

    def predict(self, X: Data) -> Data:
        """The class of each row."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)]

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the model to a file that `zerogap predict` and `zerogap.svm.load` read."""
        check_is_fitted(self)
        if self._obstacle is None:
            biases = [machine.bias for machine in self._model.machines]
            if (self.coef_ != self._model.planes()).any() or not np.array_equal(self.intercept_, biases):
                raise ValueError("coef_ or intercept_ has been changed, and a file can hold only the certified model")
        super().save(path)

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


def _through_origin(trainer: Trainer, X: Data, classes: Classes) -> list[tuple[Model, int]]:
    """Each row shares its weight with its mirror image in the other class.

    The objective is then even in the intercept, so 0 is as good as any, and there it is that of the rows as given.
    """
    rows, weights = sp.vstack([X, -X], "csr") if sp.issparse(X) else np.vstack([X, -X]), np.tile(classes.weights / 2, 2)
    positives = range(len(classes.values)) if len(classes.values) > 2 else [1]
    signs = (np.where(classes.of_row == positive, 1.0, -1.0) for positive in positives)
    return [trainer.train(Dataset(rows, np.concatenate([sign, -sign]), weights)) for sign in signs]

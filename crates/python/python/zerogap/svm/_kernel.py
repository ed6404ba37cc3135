"""What the estimators with a kernel share."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from sklearn import get_config
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from .._native.svm import Dataset, Machine, Model
from .._types import Floats, Indices
from ._base import ROWS, ROWS_AT_ONCE, Certified, Data, evaluate, is_count, require, require_choice

Kernel: TypeAlias = str | Callable[[Data, Data], Data]

# What rounding in single precision can do to a kernel matrix.
ASYMMETRY = 1e-6


def _variance(X: Data, weights: Floats) -> float:
    """That of all entries together, where a row counts as often as its weight says."""
    shares, width = weights / weights.max() / (weights / weights.max()).sum() / X.shape[1], X.shape[1]
    mean = (shares @ X).sum()
    if sp.issparse(X):
        stored = np.diff(X.indptr)
        return np.repeat(shares, stored) @ (X.data - mean) ** 2 + shares @ (width - stored) * mean**2
    pieces = (slice(first, first + ROWS_AT_ONCE) for first in range(0, len(X), ROWS_AT_ONCE))
    return sum(shares[rows] @ ((X[rows] - mean) ** 2).sum(axis=1) for rows in pieces)


def _symmetric(K: Data) -> Data:
    """Evens out the rounding of a kernel matrix, such as `rbf_kernel` leaves. Any more is for the library to refuse."""
    is_rounding = K.shape[0] == K.shape[1] and 0 < abs(K - K.T).max() <= ASYMMETRY * abs(K).max()
    return (K + K.T) / 2 if is_rounding else K


class KernelMachine(Certified):
    """An estimator with the parameters and the attributes that scikit-learn takes from LIBSVM."""

    kernel: Kernel
    degree: int
    gamma: float | str
    coef0: float
    shrinking: bool
    cache_size: float
    max_iter: int
    n_iter_: int | Indices

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def _validate(self, X: Data, y: Data, **checks: bool) -> tuple[Data, Data]:
        """The rows, or their kernel matrix if the kernel is a function, and y."""
        self._begin_fit()
        require_choice("shrinking", self.shrinking, True, False)
        require("max_iter", self.max_iter, is_count(self.max_iter, -1), "a whole number, or -1 for no limit")
        size = self.cache_size
        require("cache_size", size, isinstance(size, Real) and 0 < size < math.inf, "a number above 0")
        needs_y = self.__sklearn_tags__().target_tags.required
        if callable(self.kernel):
            check_consistent_length(X, y)
            self._training_rows = X
            self.shape_fit_ = getattr(X, "shape", None) or (len(X),)
            return _symmetric(self._rows_for_model(X)), column_or_1d(y, warn=True) if needs_y else None
        X, y = validate_data(self, X, y, **ROWS, **checks) if needs_y else (validate_data(self, X, **ROWS), None)
        self.shape_fit_ = X.shape
        if sp.issparse(X) and not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        return _symmetric(X) if self.kernel == "precomputed" else X, y

    def _rows_for_model(self, X: Data) -> Data:
        if callable(self.kernel):
            return check_array(self.kernel(X, self._training_rows), input_name="the kernel's matrix", **ROWS)
        return validate_data(self, X, reset=False, **ROWS)

    def _kernel_options(self, X: Data, weights: Floats) -> dict[str, Any]:
        if callable(self.kernel) or self.kernel not in ("rbf", "poly"):
            self._gamma: object = 0.0
            return {"kernel": "precomputed" if callable(self.kernel) else self.kernel}
        self._gamma = self.gamma
        if isinstance(self.gamma, str):
            require("gamma", self.gamma, self.gamma in ("scale", "auto"), "'scale', 'auto' or a number")
            spread = X.shape[1] * (_variance(X, weights) if self.gamma == "scale" else 1.0)
            self._gamma = 1 / spread if spread else 1.0
        polynomial = {"degree": self.degree, "coef0": self.coef0} if self.kernel == "poly" else {}
        return {"kernel": self.kernel, "gamma": self._gamma, **polynomial}

    def _train(
        self,
        task: str,
        X: Data,
        labels: list[str] | Floats | None,
        weights: Floats,
        name: str | None,
        prices: Model | None = None,
        **options: object,
    ) -> list[Machine]:
        """Trains the model. The `options` include those of the kernel."""
        self._has_rows = options["kernel"] != "precomputed"
        self._is_sparse = sp.issparse(X) and self._has_rows
        limit = None if self.max_iter == -1 else self.max_iter
        trainer = self._trainer(task, max_iter=limit, cache_bytes=min(int(self.cache_size * 2**20), 2**62), **options)
        names = self._feature_names() if self._has_rows else None
        self._model, _ = trainer.train(Dataset(X, labels, weights, names, name), prices)
        return self._model.machines

    def _keep_support(self, X: Data, support: Indices, dual_coef: Floats, intercept: Floats) -> None:
        self.support_ = support.astype(np.int32)
        self.support_vectors_ = self._as_trained(X[support]) if self._has_rows else np.empty((0, 0))
        self.dual_coef_, self.intercept_ = self._as_trained(dual_coef), intercept

    def _keep_one(self, X: Data, machine: Machine) -> None:
        """The attributes of a model with no classes."""
        self._keep_support(X, machine.support, machine.coefficients[None, :], np.array([machine.bias]))
        self.n_support_, self.n_iter_ = np.array([len(self.support_)], np.int32), machine.iterations

    def _as_trained(self, matrix: Data) -> Data:
        """Sparse if the training rows were, and of the kind that scikit-learn is set to."""
        kind = sp.csr_array if get_config().get("sparse_interface") == "sparray" else sp.csr_matrix
        return kind(matrix) if self._is_sparse else matrix

    def _evaluate(self, X: Data) -> tuple[Floats, Indices, Floats | None]:
        check_is_fitted(self)
        return evaluate(self._model, self._rows_for_model(X))

    def _planes(self) -> Floats:
        return self._model.planes()

    @property
    def coef_(self) -> Data:
        """The weights of each decision function, for the linear kernel. They cannot be changed."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        check_is_fitted(self)
        coef = self._as_trained(self._planes())
        (coef.data if self._is_sparse else coef).flags.writeable = False
        return coef

"""The detector of outliers."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin

from .._types import Floats, Indices
from ._base import Data, row_weights
from ._kernel import Kernel, KernelMachine


class OneClassSVM(OutlierMixin, KernelMachine):
    """The region that holds all but the share `nu` of the rows, as in `sklearn.svm.OneClassSVM`.

    It has the certificate of `SVC`. A row on the boundary counts as inside.
    """

    def __init__(
        self,
        *,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        nu: float = 0.5,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
    ) -> None:
        self.kernel, self.degree, self.gamma, self.coef0 = kernel, degree, gamma, coef0
        self.tol, self.nu, self.shrinking = tol, nu, shrinking
        self.cache_size, self.verbose, self.max_iter = cache_size, verbose, max_iter

    def fit(self, X: Data, y: Data = None, sample_weight: ArrayLike | None = None) -> Self:
        """Trains on the rows X, and ignores y. A weight of 2 is a row twice, and a weight of 0 leaves it out."""
        X, _ = self._validate(X, None)
        weights = row_weights(sample_weight, X.shape[0])
        self._keep_one(
            X, *self._train("one_class", X, None, weights, None, nu=self.nu, **self._kernel_options(X, weights))
        )
        self.offset_ = -self.intercept_
        hint = ". If the rows surround the origin, as centred ones do, this kernel has no plane that parts them from it"
        self.fit_status_ = int(not self._certify(self._model, hint=hint if self.kernel in ("linear", "poly") else ""))
        return self

    def decision_function(self, X: Data) -> Floats:
        """A value that is negative outside the region."""
        return self._evaluate(X)[0].ravel()

    def score_samples(self, X: Data) -> Floats:
        """The decision value without its offset."""
        return self.decision_function(X) + self.offset_

    def predict(self, X: Data) -> Indices:
        """1 inside the region, and -1 outside."""
        return np.where(self.decision_function(X) < 0, -1, 1)

"""The regressions with a kernel."""

from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from .. import _arrays
from .._types import Floats
from ._base import Data, label_name, row_weights
from ._kernel import Kernel, KernelMachine


class TubeRegressor(RegressorMixin, KernelMachine):
    """A regression whose errors are free inside a tube."""

    def _task(self) -> tuple[str, dict[str, Any]]:
        raise NotImplementedError

    def fit(self, X: Data, y: Data, sample_weight: ArrayLike | None = None) -> Self:
        """Trains on the rows X with the targets y. A weight of 2 is a row twice, and a weight of 0 leaves it out."""
        name, (X, y) = label_name(y), self._validate(X, y, y_numeric=True)
        weights, (task, options) = row_weights(sample_weight, len(y)), self._task()
        options |= self._kernel_options(X, weights)
        self._keep_one(X, *self._train(task, X, _arrays.vector("y", y, None), weights, name, **options))
        self.fit_status_ = int(not self._certify(self._model))
        return self

    def predict(self, X: Data) -> Floats:
        """The target of each row."""
        return self._evaluate(X)[0].ravel()


class SVR(TubeRegressor):
    """Regression with a tube of half-width `epsilon`, as in `sklearn.svm.SVR`. It has the certificate of `SVC`."""

    def __init__(
        self,
        *,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
    ) -> None:
        self.kernel, self.degree, self.gamma, self.coef0 = kernel, degree, gamma, coef0
        self.tol, self.C, self.epsilon = tol, C, epsilon
        self.shrinking, self.cache_size, self.verbose, self.max_iter = shrinking, cache_size, verbose, max_iter

    def _task(self) -> tuple[str, dict[str, Any]]:
        return "tube", {"C": self.C, "epsilon": self.epsilon}


class NuSVR(TubeRegressor):
    """At most the share `nu` lies outside the tube, as in `sklearn.svm.NuSVR`. It has the certificate of `SVC`."""

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
    ) -> None:
        self.nu, self.C = nu, C
        self.kernel, self.degree, self.gamma, self.coef0 = kernel, degree, gamma, coef0
        self.shrinking, self.tol, self.cache_size = shrinking, tol, cache_size
        self.verbose, self.max_iter = verbose, max_iter

    def _task(self) -> tuple[str, dict[str, Any]]:
        return "nu_tube", {"C": self.C, "nu": self.nu}

"""The classifiers with a kernel. They have a machine for each pair of classes."""

import warnings
from collections.abc import Callable
from itertools import combinations
from numbers import Real
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from .._native.svm import Machine
from .._types import Floats
from ._base import Classes, Data, label_name, require_choice, row_weights
from ._kernel import Kernel, KernelMachine

# At the largest nu every row of a class is at its cap, and the width of the margin is left open.
NEARLY = 0.99

# Trains on the rows of a fit, given a task, the rows' weights and the task's parameters.
Train: TypeAlias = Callable[..., list[Machine]]


def class_scores(decisions: Floats, classes: int, *, break_ties: bool = True) -> Floats:
    """Each class's votes, from the pairs' values with the library's sign.

    To break ties, scikit-learn adds the sum of a class's values, squeezed into a third of a vote.
    """
    votes, sums = np.zeros((2, classes, len(decisions)))
    for (low, high), values in zip(combinations(range(classes), 2), decisions.T, strict=True):
        votes[high] += values > 0
        votes[low] += values <= 0
        sums[high] += values
        sums[low] -= values
    return (votes + sums / (3 * (abs(sums) + 1)) if break_ties else votes).T


class PairwiseClassifier(ClassifierMixin, KernelMachine):
    """The library's values are positive for the later class of a pair. scikit-learn's are so only for two classes."""

    probability: bool | str
    class_weight: dict[Any, float] | str | None
    decision_function_shape: str
    break_ties: bool
    random_state: int | np.random.RandomState | None

    def _train_pairs(self, train: Train, classes: Classes) -> list[Machine]:
        raise NotImplementedError

    def _wants_probabilities(self) -> bool:
        return self.probability != "deprecated" and bool(self.probability)

    @property
    def _sign(self) -> int:
        return 1 if len(self.classes_) == 2 else -1

    def fit(self, X: Data, y: Data, sample_weight: ArrayLike | None = None) -> Self:
        """Trains on the rows X with the classes y. A weight of 2 is a row twice, and a weight of 0 leaves it out."""
        require_choice("probability", self.probability, True, False, "deprecated")
        require_choice("decision_function_shape", self.decision_function_shape, "ovr", "ovo")
        require_choice("break_ties", self.break_ties, True, False)
        name, (X, y) = label_name(y), self._validate(X, y)
        weights = row_weights(sample_weight, len(y))
        check_classification_targets(y)
        classes = Classes(y, weights, self.class_weight)
        self._adopt(classes)
        options = self._kernel_options(X, weights)
        options["multiclass"] = "ovo"
        if self._wants_probabilities():
            options["probability_seed"] = check_random_state(self.random_state).randint(2**31 - 1)

        def train(task: str, weights: Floats, **parameters: Any) -> list[Machine]:  # noqa: ANN401
            return self._train(task, X, classes.labels(), weights, name, **parameters | options)

        self._keep_pairs(X, classes, self._train_pairs(train, classes))
        self.fit_status_ = int(not self._certify(self._model))
        return self

    def _keep_pairs(self, X: Data, classes: Classes, machines: list[Machine]) -> None:
        """LIBSVM's layout: the support vectors are grouped by class, and each has a row for every other class."""
        count, rows = len(self.classes_), np.unique(np.concatenate([machine.support for machine in machines]))
        support = rows[np.argsort(classes.of_row[rows], kind="stable")]
        column = np.empty(len(classes.of_row), np.intp)
        column[support] = np.arange(len(support))
        dual_coef = np.zeros((count - 1, len(support)))
        for (low, high), machine in zip(combinations(range(count), 2), machines, strict=True):
            other = np.where(classes.of_row[machine.support] == low, high - 1, low)
            dual_coef[other, column[machine.support]] = self._sign * machine.coefficients
        self._keep_support(X, support, dual_coef, self._sign * np.array([machine.bias for machine in machines]))
        self.n_support_ = np.bincount(classes.of_row[support], minlength=count).astype(np.int32)
        self.n_iter_ = np.array([machine.iterations for machine in machines])
        self.class_weight_ = classes.factors
        slopes, intercepts = np.reshape(self._model.sigmoids, (-1, 2)).T
        self.probA_, self.probB_ = -slopes, intercepts

    def _planes(self) -> Floats:
        return self._sign * super()._planes()

    def decision_function(self, X: Data) -> Floats:
        """One value for two classes, which is positive for the second. Otherwise one for each class, or each pair."""
        decisions = self._evaluate(X)[0]
        if len(self.classes_) == 2:
            return decisions.ravel()
        return class_scores(decisions, len(self.classes_)) if self.decision_function_shape == "ovr" else -decisions

    def predict(self, X: Data) -> Data:
        """The class that wins most pairs, even where `predict_proba` favours another."""
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        scores = class_scores(self._evaluate(X)[0], len(self.classes_), break_ties=self.break_ties)
        return self.classes_[scores.argmax(axis=1)]

    @available_if(_wants_probabilities)
    def predict_proba(self, X: Data) -> Floats:
        """The probability of each class, by sigmoids that were fitted on five folds. It needs `probability=True`."""
        chances = self._evaluate(X)[2]
        if chances is None:
            raise NotFittedError(f"there are no probabilities: {self._model.stop or 'fit with probability=True'}")
        return chances

    @available_if(_wants_probabilities)
    def predict_log_proba(self, X: Data) -> Floats:
        """The logarithms of `predict_proba`."""
        return np.log(self.predict_proba(X))


class SVC(PairwiseClassifier):
    """The soft margin, with the parameters and the attributes of `sklearn.svm.SVC`.

    `C=inf` is the hard margin. `gap_` is the relative duality gap of the worst pair of classes, and `primal_value_` and
    `dual_value_` have each pair's two values. Training aims at a gap of 1e-8, or at `tol` if that is less, and a gap
    above `tol` gives a ConvergenceWarning.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = "deprecated",
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: dict[Any, float] | str | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.C = C
        self.kernel, self.degree, self.gamma, self.coef0 = kernel, degree, gamma, coef0
        self.shrinking, self.probability, self.tol, self.cache_size = shrinking, probability, tol, cache_size
        self.class_weight, self.verbose, self.max_iter = class_weight, verbose, max_iter
        self.decision_function_shape, self.break_ties = decision_function_shape, break_ties
        self.random_state = random_state

    def _train_pairs(self, train: Train, classes: Classes) -> list[Machine]:
        return train("hinge", classes.weights, C=self.C)


class NuSVC(PairwiseClassifier):
    """The margin inside which at most the share `nu` of the weight lies, as in `sklearn.svm.NuSVC`.

    It has the certificate of `SVC`. If the classes are too uneven for `nu`, it warns and trains at just under the
    largest that is possible. `nu_` is the one that was used.

    A class's weight multiplies the C that `nu` stands for, in each pair, without class weights.
    """

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = "deprecated",
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: dict[Any, float] | str | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.nu = nu
        self.kernel, self.degree, self.gamma, self.coef0 = kernel, degree, gamma, coef0
        self.shrinking, self.probability, self.tol, self.cache_size = shrinking, probability, tol, cache_size
        self.class_weight, self.verbose, self.max_iter = class_weight, verbose, max_iter
        self.decision_function_shape, self.break_ties = decision_function_shape, break_ties
        self.random_state = random_state

    def _train_pairs(self, train: Train, classes: Classes) -> list[Machine]:
        totals = np.sort(np.bincount(classes.of_row, classes.own_weights))
        self.nu_, largest = self.nu, 2 * totals[0] / (totals[0] + totals[-1])
        if isinstance(self.nu, Real) and largest < self.nu <= 1:
            self.nu_ = NEARLY * largest
            cause = "at most twice the smaller class's share of the weight of any two classes"
            warnings.warn(f"nu={self.nu} is infeasible, since it can be {cause}; using {self.nu_:.4g}", stacklevel=3)
        machines = train("nu", classes.own_weights, nu=self.nu_)
        return train("nu", classes.weights, nu=self.nu_, prices=self._model) if any(classes.factors != 1) else machines

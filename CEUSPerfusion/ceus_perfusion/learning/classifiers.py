"""The classifiers. Each is trained with patients and classes weighing equally, and scores above 0 for the
positive of two classes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from threading import Lock
from typing import Any

import numpy as np

from .samples import Samples, quantiles
from .scaling import Scaling
from .svm import LinearSvm


@dataclass(frozen=True)
class Kind:
    title: str
    make: Callable[[int], Any] | None = None  # the estimator, from a seed; None for a linear one
    most_rows: int | None = None  # of more, it is trained on a sample


MOST_KEPT_ROWS = 100_000  # by all the classifiers of one model that is not linear
_NEIGHBOURS = 3
_RIDGE = 0.01  # added to the variances of inputs whose own is 1: an indicator may be constant within a class
_IMPORTING = Lock()


def _sklearn(module: str) -> Any:
    with _IMPORTING:  # two threads importing its modules would see it half made
        return import_module(f"sklearn.{module}")  # late: a linear model predicts without it


class _Neighbours:
    """Three nearest neighbours, each voting with its weight."""

    def fit(self, inputs: np.ndarray, positive: np.ndarray, sample_weight: np.ndarray) -> "_Neighbours":
        from scipy.spatial import KDTree

        # A large lesion's many light pixels would be everyone's nearest: thin them, and let the rest weigh more.
        median_weight = quantiles(sample_weight[:, np.newaxis], sample_weight, [0.5]).item()
        least = median_weight / 4
        chance_of_keeping = np.minimum(sample_weight / least, 1)
        kept = np.diff(np.cumsum(chance_of_keeping).round(), prepend=0) > 0
        self._tree = KDTree(inputs[kept])
        self._positive = positive[kept]
        self._weight = np.maximum(sample_weight[kept], least)
        return self

    def decision_function(self, inputs: np.ndarray) -> np.ndarray:
        nearest = self._tree.query(inputs, k=min(_NEIGHBOURS, self._tree.n))[1]
        return np.average(2.0 * self._positive[nearest] - 1, axis=1, weights=self._weight[nearest])


class _Quadratic:
    """Quadratic discriminant analysis. scikit-learn's takes no weights."""

    def fit(self, inputs: np.ndarray, positive: np.ndarray, sample_weight: np.ndarray) -> "_Quadratic":
        from scipy.stats import multivariate_normal

        self._classes = []
        for rows in (~positive, positive):
            own = inputs[rows]
            weight = sample_weight[rows]
            covariance = np.cov(own.T, aweights=weight, ddof=0) + _RIDGE * np.eye(inputs.shape[1])
            self._classes.append(multivariate_normal(np.average(own, axis=0, weights=weight), covariance))
        return self

    def decision_function(self, inputs: np.ndarray) -> np.ndarray:
        negative, positive = (np.atleast_1d(each.logpdf(inputs)) for each in self._classes)
        return np.arcsinh(positive - negative)  # log odds that grow as a square would swamp a patient's mean


KINDS = {
    "linear-svm": Kind("Linear SVM"),
    "qda": Kind("QDA", lambda seed: _Quadratic(), 100_000),
    "naive-bayes": Kind("Naive Bayes", lambda seed: _sklearn("naive_bayes").GaussianNB(var_smoothing=_RIDGE), 100_000),
    "adaboost": Kind("AdaBoost", lambda seed: _sklearn("ensemble").AdaBoostClassifier(random_state=seed), 6000),
    "random-forest": Kind(
        "Random forest", lambda seed: _sklearn("ensemble").RandomForestClassifier(random_state=seed), 4000
    ),
    "knn": Kind("3 nearest neighbours", lambda seed: _Neighbours(), 20_000),
    "logistic": Kind("Logistic regression"),
    "rbf-svm": Kind("RBF SVM", lambda seed: _sklearn("svm").SVC(), 2000),
}


@dataclass(frozen=True)
class Linear:
    coefficients: np.ndarray
    intercept: float

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self.coefficients + self.intercept


@dataclass(frozen=True)
class Refitted:
    """A classifier kept as what it was trained on, which unlike a library's objects outlives an upgrade."""

    kind: str
    seed: int
    inputs: np.ndarray
    positive: np.ndarray
    weight: np.ndarray

    @cached_property
    def _estimator(self) -> Any:
        make = KINDS[self.kind].make
        assert make is not None
        return make(self.seed).fit(self.inputs, self.positive, sample_weight=self.weight)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        if hasattr(self._estimator, "decision_function"):
            return self._estimator.decision_function(inputs)
        if hasattr(self._estimator, "predict_joint_log_proba"):
            return np.arcsinh(np.diff(self._estimator.predict_joint_log_proba(inputs))[:, 0])
        return 2 * self._estimator.predict_proba(inputs)[:, 1] - 1


def fit_classifier(
    kind: str, samples: Samples, scaling: Scaling, seed: int, most_kept: int = MOST_KEPT_ROWS
) -> Linear | Refitted:
    most_rows = KINDS[kind].most_rows
    rows, weight = _sample(samples, min(most_rows, most_kept) if most_rows else None, seed)
    inputs = scaling(samples.values[rows])
    positive = samples.positive[rows]
    # The linear ones' weights add up to the patients, not the rows: more pixels are no reason to regularise less.
    if kind == "linear-svm":
        svm = LinearSvm(inputs, positive, weight)
        return Linear(svm.coefficients, svm.intercept)
    if kind == "logistic":
        fitted = _sklearn("linear_model").LogisticRegression(solver="newton-cholesky").fit(inputs, positive, weight)
        return Linear(fitted.coef_[0], float(fitted.intercept_[0]))
    return Refitted(kind, seed, inputs.round(5), positive, (weight / weight.mean()).round(9))


def _sample(samples: Samples, most_rows: int | None, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows and their weights. Systematic sampling gives every patient their exact share."""
    weight = samples.balanced_weight
    if most_rows is None or len(weight) <= most_rows:
        return np.arange(len(weight)), weight
    order = np.lexsort((np.random.default_rng(seed).random(len(weight)), samples.patient, samples.positive))
    marks = (np.arange(most_rows) + 0.5) / most_rows * weight.sum()
    rows, times = np.unique(order[np.searchsorted(np.cumsum(weight[order]), marks)], return_counts=True)
    return rows, times.astype(float)

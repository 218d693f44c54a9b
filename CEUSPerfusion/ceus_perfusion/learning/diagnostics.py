"""The curves by which a diagnostic model is judged. Each is of one class against the rest."""

import math

import numpy as np

from .samples import Samples

DECISION_THRESHOLDS = np.arange(1, 100) / 100
_MOST_POINTS = 500  # a chart shows no more
_CALIBRATION_GROUPS = 5


def roc_curve(scores: np.ndarray, positive: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The false and the true positive rates, from (0, 0) to (1, 1)."""
    stride = math.ceil(len(scores) / _MOST_POINTS)
    thresholds = np.append(np.unique(np.sort(scores)[::stride]), np.inf)[::-1]
    false_positive = _weight_from(thresholds, scores, weight * ~positive)
    true_positive = _weight_from(thresholds, scores, weight * positive)
    return false_positive / false_positive[-1], true_positive / true_positive[-1]


def reliability(probability: np.ndarray, positive: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean probability and the share that is positive, in groups of equal weight from least to most probable."""
    order = np.argsort(probability, kind="stable")
    weight = weight[order]
    centile = (weight.cumsum() - weight / 2) / weight.sum()
    group = np.unique((_CALIBRATION_GROUPS * centile).astype(int), return_inverse=True)[1]
    total = np.bincount(group, weight)
    return np.bincount(group, weight * probability[order]) / total, np.bincount(group, weight * positive[order]) / total


def net_benefit(probability: np.ndarray, positive: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Of acting from each of DECISION_THRESHOLDS up (Vickers and Elkin, Medical Decision Making 26, 2006)."""
    share = weight / weight.sum()
    true_positive = _weight_from(DECISION_THRESHOLDS, probability, share * positive)
    false_positive = _weight_from(DECISION_THRESHOLDS, probability, share * ~positive)
    return true_positive - false_positive * DECISION_THRESHOLDS / (1 - DECISION_THRESHOLDS)


def brier_score(probability: np.ndarray, samples: Samples) -> float:
    """Half the squared error over all classes, which for two is the squared error of either's probability."""
    truth = np.eye(samples.classes)[samples.label]
    return float(np.average(((probability - truth) ** 2).sum(axis=1), weights=samples.weight)) / 2


def confusion(called: np.ndarray, samples: Samples) -> np.ndarray:
    """The number of rows of each true class (rows) that were called each class (columns)."""
    counts = np.zeros((samples.classes, samples.classes), int)
    np.add.at(counts, (samples.label, called), 1)
    return counts


def _weight_from(thresholds: np.ndarray, scores: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The weight of the scores at or above each threshold."""
    order = np.argsort(scores)
    from_each_up = np.append(np.cumsum(weight[order][::-1])[::-1], 0)
    return from_each_up[np.searchsorted(scores[order], thresholds)]

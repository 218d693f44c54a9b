"""How well scores tell the classes apart: on all patients, and without each in turn.

Scores are rows x classes. Each class is measured against the rest.
"""

import numpy as np

from .samples import Samples

# A metric's name, and the class that it is of. None is the whole: the positive class of two, or the mean of more.
type Metric = tuple[str, int | None]

AUROC: Metric = ("auroc", None)


def auroc(scores: np.ndarray, positive: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The weighted share of (positive, negative) pairs that the scores on the last axis put in order."""
    pairs = weight[positive].sum() * weight[~positive].sum()
    return np.clip(_pairs_in_order(scores, positive, weight) / pairs, 0, 1)


def measure(scores: np.ndarray, called: np.ndarray, samples: Samples) -> dict[Metric, np.ndarray]:
    """Each metric on all patients, then without the first, without the second, ... NaN where it is undefined."""
    is_binary = samples.classes == 2
    with np.errstate(invalid="ignore", divide="ignore"):
        by_class = {
            label: _against_rest(scores[:, label], called == label, samples.label == label, samples)
            for label in ([1] if is_binary else np.flatnonzero(samples.class_weight).tolist())
        }
        accuracy = _totals(called == samples.label, samples) / _totals(True, samples)
    names = next(iter(by_class.values()))
    measured: dict[Metric, np.ndarray] = {
        (name, None): np.mean([own[name] for own in by_class.values()], axis=0) for name in names
    }
    measured["accuracy", None] = accuracy
    if not is_binary:
        measured |= {(name, label): own[name] for label, own in by_class.items() for name in names}
    return measured


def _against_rest(
    scores: np.ndarray, called: np.ndarray, positive: np.ndarray, samples: Samples
) -> dict[str, np.ndarray]:
    true_positive = _totals(called & positive, samples)
    false_positive = _totals(called & ~positive, samples)
    false_negative = _totals(~called & positive, samples)
    true_negative = _totals(~called & ~positive, samples)
    sensitivity = true_positive / (true_positive + false_negative)
    specificity = true_negative / (true_negative + false_positive)
    return {
        "auroc": _aurocs(scores, positive, samples),
        "precision": true_positive / (true_positive + false_positive),
        "sensitivity": sensitivity,
        "f1": 2 * true_positive / (2 * true_positive + false_positive + false_negative),
        "specificity": specificity,
        "npv": true_negative / (true_negative + false_negative),
        "gmean": np.sqrt(sensitivity * specificity),
    }


def _totals(counted: np.ndarray | bool, samples: Samples) -> np.ndarray:
    """The weight of the counted rows: of all patients, then without each."""
    own = np.bincount(samples.patient, samples.weight * counted)
    return own.sum() - np.concatenate([[0], own])


def _aurocs(scores: np.ndarray, positive: np.ndarray, samples: Samples) -> np.ndarray:
    """On all patients, then without each. Leaving one out takes away the pairs that their rows are part of."""
    weight = samples.weight
    negatives_below = _weight_below(scores, weight * ~positive)
    positives_above = _weight_below(-scores, weight * positive)
    taken_away = np.bincount(samples.patient, weight * np.where(positive, negatives_below, positives_above))
    for patient in np.intersect1d(samples.patient[positive], samples.patient[~positive]):
        own = samples.patient == patient  # pairs within one patient were counted from both ends
        taken_away[patient] -= _pairs_in_order(scores[own], positive[own], weight[own])
    in_order = negatives_below @ (weight * positive) - np.concatenate([[0], taken_away])
    pairs = _totals(positive, samples) * _totals(~positive, samples)
    return np.where(pairs > 0, np.clip(in_order / pairs, 0, 1), np.nan)


def _pairs_in_order(scores: np.ndarray, positive: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return _weight_below(scores, weight * ~positive) @ (weight * positive)


def _weight_below(scores: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """For each score on the last axis, the weight of the lower scores and half that of the equal ones."""
    order = np.argsort(scores, axis=-1)
    ranked = np.take_along_axis(scores, order, axis=-1)
    through = np.cumsum(weight[order], axis=-1)
    before = through - weight[order]
    # Equal scores form a run. Its first row knows the weight before the run, and its last the weight through it.
    is_edge = np.diff(ranked, axis=-1, prepend=-np.inf, append=np.inf) > 0
    before_run = np.maximum.accumulate(np.where(is_edge[..., :-1], before, 0), axis=-1)
    through_last = np.where(is_edge[..., 1:], through, np.inf)
    through_run = np.minimum.accumulate(through_last[..., ::-1], axis=-1)[..., ::-1]
    below = np.empty(scores.shape)
    np.put_along_axis(below, order, (before_run + through_run) / 2, axis=-1)
    return below

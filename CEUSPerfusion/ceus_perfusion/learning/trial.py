"""One feature set, validated with each classifier."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .intervals import Estimates, estimates
from .samples import Samples
from .validation import Validator


@dataclass(frozen=True)
class Trial:
    scores: dict[str, np.ndarray]  # held out, by classifier
    chosen: list[np.ndarray]  # the features of each fold
    metrics: dict[str, Estimates]  # by classifier
    patient_metrics: dict[str, Estimates]  # of each patient's mean score; for pixels only


def run_trial(
    validator: Validator, samples: Samples, folds: np.ndarray, classifiers: Sequence[str], of_pixels: bool
) -> Trial:
    held_out = validator.cross_validate(samples, folds, classifiers)
    trial = Trial(held_out.scores, held_out.chosen, {}, {})
    for kind, scores in held_out.scores.items():
        trial.metrics[kind] = estimates(scores, scores.argmax(axis=1), samples, folds, by_fold=of_pixels)
        if of_pixels:
            patients, means = samples.by_patient(*scores.T)
            patient_folds = samples.by_patient(folds)[1].ravel()
            trial.patient_metrics[kind] = estimates(means, means.argmax(axis=1), patients, patient_folds)
    return trial

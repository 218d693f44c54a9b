"""A saved model, judged on labelled patients that it was not trained on."""

from dataclasses import dataclass

import numpy as np

from .intervals import Estimates, estimates
from .model import Model
from .samples import Samples


@dataclass(frozen=True)
class Judged:
    """Labelled rows, and what a model made of them."""

    samples: Samples
    probability: np.ndarray  # rows x classes
    called: np.ndarray
    metrics: Estimates


def judge(model: Model, scores: np.ndarray, samples: Samples) -> Judged:
    probability = model.calibration(scores)
    called = scores.argmax(axis=1)
    # Two classes' probabilities rank as their scores do, but may round to exactly 1.
    ranking = scores if samples.classes == 2 else probability
    return Judged(samples, probability, called, estimates(ranking, called, samples))


def judge_patients(model: Model, scores: np.ndarray, samples: Samples) -> Judged:
    """By each patient's mean score."""
    patients, means = samples.by_patient(*scores.T)
    return judge(model, means, patients)

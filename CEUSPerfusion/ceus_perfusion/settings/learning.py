"""The settings of training."""

from dataclasses import dataclass

from .. import parsing
from .stage import Stage, choice, setting

CLASSIFIER_NAMES = ("linear-svm", "qda", "naive-bayes", "adaboost", "random-forest", "knn", "logistic", "rbf-svm")


@dataclass(frozen=True)
class LearningSettings(Stage):
    """What is trained."""

    # fmt: off
    classifier: str | None = choice(
        None, "Classifier", "The one to save. Default: the paper's winner", *CLASSIFIER_NAMES)
    features: str | None = choice(
        None, "Features", "The set that the saved model uses. Default: all for the lesion recipe, emg "
        "for the voxel recipe", "all", "bmode", "ceus", "emg", "gamma-variate")
    seed: int = setting(0, "Seed", "Fixes the folds and the resampling", parsing.whole_number, "N")
    # fmt: on

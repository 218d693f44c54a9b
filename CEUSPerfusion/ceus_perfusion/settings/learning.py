"""The settings of training."""

from dataclasses import dataclass

from .. import parsing
from .stage import Stage, choice, setting

CLASSIFIER_NAMES = ("linear-svm", "qda", "naive-bayes", "adaboost", "random-forest", "knn", "logistic", "rbf-svm")


def _text(value: object) -> str:
    return str(value).strip()


def _names(value: object) -> str:
    """Python may give a list."""
    if isinstance(value, list | tuple):
        return ",".join(map(str, value)) or "none"
    return _text(value)


@dataclass(frozen=True)
class LearningSettings(Stage):
    """What is trained."""

    # fmt: off
    classifier: str | None = choice(
        None, "Classifier", "The one to save. Default: the paper's winner", *CLASSIFIER_NAMES)
    features: str | None = choice(
        None, "Features", "The set that the saved model uses. Default: all for the lesion recipe, emg "
        "for the voxel recipe", "all", "imaging", "bmode", "ceus", "emg", "gamma-variate", "clinical")
    outcome: str = setting("label", "Outcome", "The column of classes to predict", _text, "COLUMN")
    positive: str | None = setting(
        None, "Positive class", "Which of two classes the probability is of. Default: malignant", _text, "CLASS")
    covariates: str | None = setting(
        None, "Covariates", "The clinical columns to use, such as age,sex, or none. Default: all that are found",
        _names, "COLUMNS")
    seed: int = setting(0, "Seed", "Fixes the folds and the resampling", parsing.whole_number, "N")
    # fmt: on

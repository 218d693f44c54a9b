"""A recipe from end to end: every comparison that it calls for, then the model to save."""

from dataclasses import dataclass
from itertools import count

import numpy as np
from threadpoolctl import threadpool_limits

from ..progress import Progress
from ..reading.tables.features import FeatureTable
from .agreement import Agreement, Readings
from .calibration import Calibration
from .classifiers import fit_classifier
from .model import Model, boxes_of
from .recipes import FeatureSets, Recipe, hot_spot_sets
from .samples import Samples
from .scaling import Scaling
from .trial import Trial, fits_in_trial, run_trial
from .validation import FOLDS, INNER_FOLDS, Validator


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    feature_sets: FeatureSets
    classifier: str  # with feature_set, what is saved: fixed beforehand, as the best of many scores flatters
    feature_set: str
    made_with: dict[str, str]
    seed: int


@dataclass(frozen=True)
class Study:
    plan: Plan
    samples: Samples  # with the saved set's columns
    folds: np.ndarray
    trials: dict[str, Trial]  # by feature set; two sets of the same columns share one
    hot_spots: dict[str, dict[str, Trial]]  # by feature set and size
    probability: np.ndarray  # held out, of the saved classifier and set
    agreements: list[Agreement]
    model: Model
    warnings: list[str]

    @property
    def brier(self) -> float:
        return float(np.average((self.probability - self.samples.malignant) ** 2, weights=self.samples.weight))

    @property
    def distinct_trials(self) -> dict[str, Trial]:
        """Each once: the ``all`` and ``bmode`` of stills are the same."""
        return {name: trial for name, trial in self.trials.items() if name == self._name_of(trial)}

    def _name_of(self, trial: Trial) -> str:
        names = [name for name, other in self.trials.items() if other is trial]
        return self.plan.feature_set if self.plan.feature_set in names else names[0]


def run_study(table: FeatureTable, plan: Plan, progress: Progress) -> Study:
    recipe = plan.recipe
    classifiers = list(dict.fromkeys([*recipe.classifiers, plan.classifier]))
    spot_sets = {} if recipe.of_pixels else {
        name: sizes for name, columns in plan.feature_sets.items() if (sizes := hot_spot_sets(columns, table.names))
    }  # fmt: skip
    expected = (len(plan.feature_sets) + sum(map(len, spot_sets.values()))) * fits_in_trial(len(classifiers))
    expected += FOLDS * (INNER_FOLDS + 1)
    stage, done = "", count()
    validator = Validator(
        recipe.select, plan.seed, lambda: progress(stage, next(done) / expected), recipe.select_quickly
    )

    everything = Samples.of(table.values, table.malignant, table.ids["patient"])
    folds = everything.folds(FOLDS, np.random.default_rng(plan.seed))
    tried: dict[bytes, Trial] = {}

    def trial(name: str, columns: list[str]) -> Trial:
        nonlocal stage
        stage = f"Validating {name}"
        samples = everything.columns(table.places(columns))
        key = samples.values.tobytes()
        if key not in tried:
            tried[key] = run_trial(validator, samples, folds, classifiers, recipe.of_pixels)
        return tried[key]

    with threadpool_limits(1):  # the matrices are small: BLAS threads only get in each other's way
        trials = {name: trial(f"the {name} features", columns) for name, columns in plan.feature_sets.items()}
        hot_spots = {
            name: {size: trial(f"hot spot {size}", columns) for size, columns in sizes.items()}
            for name, sizes in spot_sets.items()
        }
        stage = "Calibrating"
        samples = everything.columns(table.places(plan.feature_sets[plan.feature_set]))
        saved = trials[plan.feature_set]
        probability = validator.probabilities(samples, folds, plan.classifier, saved.scores[plan.classifier])
        agreements, warnings = ([], []) if recipe.of_pixels else _agreements(table, samples, folds, plan, validator)
        model = _final_model(samples, plan, saved, table.simulated)
    return Study(plan, samples, folds, trials, hot_spots, probability, agreements, model, warnings)


def _agreements(
    table: FeatureTable, samples: Samples, folds: np.ndarray, plan: Plan, validator: Validator
) -> tuple[list[Agreement], list[str]]:
    readings, warnings = Readings.find(table.ids, samples), []
    if readings.unpaired:
        warnings.append(
            f"{readings.unpaired} repeated readings are left out of kappa, as their patient has several lesions. "
            "Tell those apart by visit, or give the readings of one lesion the same case."
        )
    if not readings.pairs:
        return [], warnings
    if any(len(set(samples.malignant[readings.trainable & (folds != fold)])) < 2 for fold in np.unique(folds)):
        return [], [*warnings, "Kappa is not given: no one examiner's first readings are enough to train on."]
    scores = validator.cross_validate(samples, folds, [plan.classifier], readings.trainable).scores[plan.classifier]
    return readings.agreements(scores > 0, samples, plan.seed), warnings


def _final_model(samples: Samples, plan: Plan, trial: Trial, simulated: bool) -> Model:
    chosen = plan.recipe.select(samples)
    training = samples.columns(chosen)
    scaling = Scaling.learn(training)
    auroc = trial.metrics[plan.classifier]["auroc"]
    return Model(
        recipe=plan.recipe.name,
        classifier=plan.classifier,
        feature_set=plan.feature_set,
        features=[plan.feature_sets[plan.feature_set][index] for index in chosen],
        made_with=plan.made_with,
        simulated=simulated,
        patients=samples.has_class.sum(axis=1).tolist(),
        auroc=[auroc.value, *auroc.interval],
        scaling=scaling,
        scorer=fit_classifier(plan.classifier, training, scaling, plan.seed),
        calibration=Calibration.learn(trial.scores[plan.classifier], samples),
        boxes=boxes_of(training),
    )

"""A recipe from end to end: every comparison that it calls for, then the model to save."""

from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from ..progress import Progress
from ..reading.tables.features import FeatureTable, covariate_of
from ..reading.tables.outcome import Outcome
from .agreement import Agreement, Readings
from .calibration import Calibration
from .metrics import AUROC
from .model import MOST_FINGERPRINTS, Model, boxes_of, fingerprints_of
from .pairs import PairTrainer
from .recipes import FeatureSets, Recipe, hot_spot_sets
from .samples import Samples
from .trial import Trial, run_trial
from .validation import FOLDS, INNER_FOLDS, Validator


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    feature_sets: FeatureSets
    classifier: str  # with feature_set, what is saved: fixed beforehand, as the best of many scores flatters
    feature_set: str
    seed: int


@dataclass(frozen=True)
class Study:
    plan: Plan
    samples: Samples  # with the saved set's columns
    folds: np.ndarray
    trials: dict[str, Trial]  # by feature set; two sets of the same columns share one
    hot_spots: dict[str, dict[str, Trial]]  # by feature set and size
    probability: np.ndarray  # held out, of the saved classifier and set: rows x classes
    agreements: list[Agreement]
    model: Model  # its ``made_with`` is the workflow's to fill
    warnings: list[str]

    @property
    def distinct_trials(self) -> dict[str, Trial]:
        """Each once: the ``all`` and ``bmode`` of stills are the same."""
        return {name: trial for name, trial in self.trials.items() if name == self._name_of(trial)}

    def _name_of(self, trial: Trial) -> str:
        names = [name for name, other in self.trials.items() if other is trial]
        return self.plan.feature_set if self.plan.feature_set in names else names[0]


class _Ticker:
    """Turns the classifiers trained so far into progress."""

    def __init__(self, progress: Progress, expected: int) -> None:
        self.stage = ""
        self._progress = progress
        self._expected = expected
        self._done = 0

    def __call__(self) -> None:
        self._done += 1
        self._progress(self.stage, min(self._done / self._expected, 1))


def run_study(table: FeatureTable, outcome: Outcome, plan: Plan, progress: Progress) -> Study:
    recipe = plan.recipe
    classifiers = list(dict.fromkeys([*recipe.classifiers, plan.classifier]))
    spot_sets = {} if recipe.of_pixels else _hot_spot_sets(plan, table)
    sets_to_try = len(plan.feature_sets) + sum(map(len, spot_sets.values()))
    ticker = _Ticker(progress, FOLDS * (sets_to_try * len(classifiers) + INNER_FOLDS + 1))
    validator = Validator(recipe.select, plan.seed, ticker)

    everything = Samples.of(table.values, outcome.label, table.ids["patient"], len(outcome.classes))
    folds = everything.folds(FOLDS, np.random.default_rng(plan.seed))
    tried: dict[bytes, Trial] = {}

    def trial(name: str, columns: list[str]) -> Trial:
        ticker.stage = f"Validating {name}"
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
        ticker.stage = "Calibrating"
        samples = everything.columns(table.places(plan.feature_sets[plan.feature_set]))
        saved = trials[plan.feature_set]
        probability = validator.probabilities(samples, folds, plan.classifier, saved.scores[plan.classifier])
        agreements, warnings = ([], []) if recipe.of_pixels else _agreements(table, samples, folds, plan, validator)
        model = _final_model(table, outcome, samples, plan, saved)
    return Study(plan, samples, folds, trials, hot_spots, probability, agreements, model, warnings)


def _hot_spot_sets(plan: Plan, table: FeatureTable) -> dict[str, FeatureSets]:
    by_set = {name: hot_spot_sets(columns, table.names) for name, columns in plan.feature_sets.items()}
    return {name: sizes for name, sizes in by_set.items() if sizes}


def _agreements(
    table: FeatureTable, samples: Samples, folds: np.ndarray, plan: Plan, validator: Validator
) -> tuple[list[Agreement], list[str]]:
    readings = Readings.find(table.ids, samples)
    warnings = []
    if readings.unpaired:
        warnings.append(
            f"{readings.unpaired} repeated readings are left out of kappa, as their patient has several lesions. "
            "Tell those apart by visit, or give the readings of one lesion the same case."
        )
    if not readings.pairs:
        return [], warnings
    for fold in np.unique(folds):
        if len(set(samples.label[readings.trainable & (folds != fold)])) < samples.classes:
            return [], [*warnings, "Kappa is not given: no one examiner's first readings are enough to train on."]
    scores = validator.cross_validate(samples, folds, [plan.classifier], readings.trainable).scores[plan.classifier]
    return readings.agreements(scores.argmax(axis=1), samples, plan.seed), warnings


def _final_model(table: FeatureTable, outcome: Outcome, samples: Samples, plan: Plan, trial: Trial) -> Model:
    trainer = PairTrainer(samples, plan.recipe.select)
    chosen = trainer.chosen.tolist()
    features = [plan.feature_sets[plan.feature_set][column] for column in chosen]
    needed = {covariate_of(name, table.covariates) for name in features}
    pairs = [
        replace(pair, columns=np.array([chosen.index(column) for column in pair.columns]))
        for pair in trainer.train(plan.classifier, plan.seed)
    ]
    training = samples.columns(chosen)
    auroc = trial.metrics[plan.classifier][AUROC]
    return Model(
        recipe=plan.recipe.name,
        classifier=plan.classifier,
        feature_set=plan.feature_set,
        table="markers" if table.is_of_markers else f"{plan.recipe.name}s",
        outcome=outcome.column,
        classes=outcome.classes,
        features=features,
        covariates={name: levels for name, levels in table.covariates.items() if name in needed},
        made_with={},
        simulated=table.simulated,
        patients=samples.has_class.sum(axis=1).tolist(),
        auroc=[auroc.value, *auroc.interval],
        pairs=pairs,
        calibration=Calibration.learn(trial.scores[plan.classifier], samples),
        boxes=boxes_of(training),
        fingerprints=sorted(fingerprints_of(training.values))[:MOST_FINGERPRINTS],
    )

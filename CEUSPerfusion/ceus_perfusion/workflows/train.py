"""``train``: validate a recipe's classifiers on a feature table, and make the model to save."""

from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError, about
from ..learning.model import SIMULATED
from ..learning.recipes import RECIPES, Recipe
from ..learning.study import Plan, Study, run_study
from ..learning.validation import FOLDS
from ..progress import Progress, silent
from ..reading.tables.features import FeatureTable, read_for_training
from ..reading.tables.made_with import made_with
from ..reading.tables.outcome import Outcome, counted
from ..reading.tables.table import TableSource
from ..settings import LearningSettings

FEWEST_PATIENTS = 3  # of each class: one to test, and two for the cross-validation within a training fold
MOST_LESION_ROWS = 100  # of one patient
_LIKE_SPANS = 0.1  # the share by which clips may differ in length unremarked


@dataclass(frozen=True)
class Trained:
    table: FeatureTable
    input_sha256: str
    study: Study
    warnings: list[str]


def run_training(
    source: TableSource, recipe_name: str, settings: LearningSettings, progress: Progress = silent
) -> Trained:
    if recipe_name not in RECIPES:
        raise InputError(f"--recipe is {recipe_name!r}. Give {' or '.join(RECIPES)}.")
    recipe = RECIPES[recipe_name]
    progress("Reading the table", 0)
    table, outcome = read_for_training(source, settings, recipe.of_pixels)
    digest = table.source.digest()
    warnings = [SIMULATED] if table.simulated else []
    warnings += table.warnings
    warnings += _check_patients(table, outcome, recipe)
    warnings += made_with(table, table.names)[1]
    warnings += _marker_doubts(table)
    plan = _plan(table, recipe, settings)
    warnings += _gaps(table, plan)

    with about(table.path):
        study = run_study(table, outcome, plan, progress)
    how_made, _ = made_with(table, plan.feature_sets[plan.feature_set])
    study = replace(study, model=replace(study.model, made_with=how_made))
    warnings += study.warnings
    auroc, low, _ = study.model.auroc
    if not low > 0.5:
        warnings.append(f"The saved model is not shown to beat chance: its AUROC is {auroc:.2f}, and may be {low:.2f}.")
    return Trained(table, digest, study, warnings)


def _check_patients(table: FeatureTable, outcome: Outcome, recipe: Recipe) -> list[str]:
    patient = table.ids["patient"]
    counts = [len(np.unique(patient[outcome.label == label])) for label in range(len(outcome.classes))]
    fewest = min(counts)
    has = counted(outcome.classes, counts)
    if fewest < FEWEST_PATIENTS:
        raise InputError(
            f"{table.path} has too few patients to validate on: {has}. Give {FEWEST_PATIENTS} or more of each class."
        )
    rows = np.unique(patient, return_counts=True)[1].max()
    if rows > MOST_LESION_ROWS and not recipe.of_pixels:
        raise InputError(
            f"{table.path} has {rows:,} rows of one patient, and the lesion recipe takes {MOST_LESION_ROWS}. For "
            "pixels, give --recipe voxel."
        )
    if fewest < FOLDS:
        return [f"With so few patients, {has}, {fewest} folds were used in place of {FOLDS}. Expect wide intervals."]
    return []


def _marker_doubts(table: FeatureTable) -> list[str]:
    """Unlike the recipes' features, markers are not measured over a window that all cases share."""
    source = table.source
    warnings: list[str] = []
    if not table.is_of_markers:
        return warnings
    if "time_zero" in source and not any(source.text("time_zero")):
        warnings.append("Without a time_zero, markers such as ttp depend on when each clip was started.")
    if "span_s" in source:
        shortest_s, longest_s = np.nanquantile(source.numbers("span_s"), [0, 1])
        if longest_s > (1 + _LIKE_SPANS) * shortest_s:
            warnings.append(
                f"The clips last from {shortest_s:.0f} to {longest_s:.0f} s, and markers such as auc depend on that. "
                "Give the cohort an --end."
            )
    return warnings


def _plan(table: FeatureTable, recipe: Recipe, settings: LearningSettings) -> Plan:
    sets = recipe.feature_sets(table.imaging, table.clinical)
    if settings.features == "all":  # the voxel paper has no such set, but it may be asked for
        sets.setdefault("all", table.names)
    saved = settings.features or next(iter(sets), "all")
    if saved not in sets:
        raise InputError(
            f"{table.path} has no {saved} features for the {recipe.name} recipe. Give --features {' or '.join(sets)}."
        )
    return Plan(recipe, sets, settings.classifier or recipe.classifiers[0], saved, settings.seed)


def _gaps(table: FeatureTable, plan: Plan) -> list[str]:
    warnings = []
    for name, columns in plan.feature_sets.items():
        if lacking := int(np.isnan(table.values[:, table.places(columns)]).all(axis=1).sum()):
            warnings.append(f"Rows with none of the {name} features: {lacking:,}. That lack may itself be learned.")
    return warnings

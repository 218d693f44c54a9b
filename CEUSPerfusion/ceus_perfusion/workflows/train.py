"""``train``: validate a recipe's classifiers on a feature table, and save one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core.columns import Columns
from ..errors import InputError
from ..learning.model import SIMULATED, Model
from ..learning.model_file import save_model
from ..learning.recipes import RECIPES, Recipe
from ..learning.study import Plan, Study, run_study
from ..learning.validation import FOLDS
from ..progress import Progress, silent
from ..reading.cines.frames import digest_files
from ..reading.tables.features import FeatureTable, read_labelled_features
from ..reading.tables.provenance import made_with
from ..settings import DEFAULTS, Settings
from ..writing.folder import check_own_folder, result_folder
from ..writing.report import write_report
from ..writing.tables import write_table
from ..writing.training_report import training_sections
from ..writing.training_tables import training_tables

MODEL_FILE = "model.ceus"
FEWEST_PATIENTS = 3  # of each class: one to test, and two for the cross-validation within a training fold
MOST_LESION_ROWS = 100  # of one patient


@dataclass(frozen=True)
class Training:
    model: Model
    model_path: Path
    tables: dict[str, Columns]  # by file name, without .csv
    warnings: list[str]

    @property
    def metrics(self) -> Columns:
        return self.tables["metrics"]

    @property
    def predictions(self) -> Columns:
        return self.tables["predictions"]


def train(table: Path, recipe: str, out: Path, settings: Settings = DEFAULTS, progress: Progress = silent) -> Training:
    if recipe not in RECIPES:
        raise InputError(f"--recipe is {recipe!r}. Give {' or '.join(RECIPES)}.")
    check_own_folder(out, "train")
    progress("Reading the table", 0)
    features = read_labelled_features(table, RECIPES[recipe].of_pixels)
    warnings = [*([SIMULATED] if features.simulated else []), *features.warnings]
    warnings += _check_patients(features, RECIPES[recipe])
    plan, mixed = _plan(features, RECIPES[recipe], settings)
    study = run_study(features, plan, lambda stage, fraction: progress(stage, 0.9 * fraction))
    warnings += mixed + study.warnings + _doubts(study)

    tables = training_tables(features, study)
    with result_folder(out, "train", _summary(features, study, warnings)) as staged:
        for index, (name, columns) in enumerate(tables.items()):
            progress("Writing", 0.9 + 0.1 * index / len(tables))
            write_table(staged.path(f"{name}.csv"), columns)
        save_model(staged.path(MODEL_FILE), study.model)
        title = f"Classifier, {recipe} recipe" + " (simulated cases)" * features.simulated
        write_report(staged.path("report.html"), title, training_sections(study, tables), warnings)
        progress("Writing", 1)
    return Training(study.model, out / MODEL_FILE, tables, warnings)


def _check_patients(table: FeatureTable, recipe: Recipe) -> list[str]:
    patient = table.ids["patient"]
    benign, malignant = (len(np.unique(patient[rows])) for rows in (~table.malignant, table.malignant))
    fewer, has = min(benign, malignant), f"{benign} benign and {malignant} malignant patients"
    if not fewer:
        raise InputError(f"{table.path} has only one class: {has}. Add cases of the other.")
    if fewer < FEWEST_PATIENTS:
        raise InputError(
            f"{table.path} has too few patients to validate on: {has}. Give {FEWEST_PATIENTS} or more of each."
        )
    rows = np.unique(patient, return_counts=True)[1].max()
    if rows > MOST_LESION_ROWS and not recipe.of_pixels:
        raise InputError(
            f"{table.path} has {rows:,} rows of one patient, and the lesion recipe takes {MOST_LESION_ROWS}. For "
            "pixels, give --recipe voxel."
        )
    return [f"With {has}, {fewer} folds were used in place of {FOLDS}. Expect wide intervals."] if fewer < FOLDS else []


def _plan(table: FeatureTable, recipe: Recipe, settings: Settings) -> tuple[Plan, list[str]]:
    sets = recipe.feature_sets(table.names)
    if settings.features == "all" and "all" not in sets:  # the voxel paper has no such set, but it may be asked for
        sets["all"] = table.names
    saved = settings.features or next(iter(sets), "all")
    if saved not in sets:
        raise InputError(
            f"{table.path} has no {saved} features for the {recipe.name} recipe. Give --features {' or '.join(sets)}."
        )
    _, warnings = made_with(table, table.names)
    for name, columns in sets.items():
        if lacking := int(np.isnan(table.values[:, table.places(columns)]).all(axis=1).sum()):
            warnings.append(f"Rows with none of the {name} features: {lacking:,}. That lack may itself be learned.")
    classifier = settings.classifier or recipe.classifiers[0]
    return Plan(recipe, sets, classifier, saved, made_with(table, sets[saved])[0], settings.seed), warnings


def _doubts(study: Study) -> list[str]:
    auroc, low, _ = study.model.auroc
    return [f"The saved model is not shown to beat chance: its AUROC is {auroc:.2f}, and may be {low:.2f}."] * (
        low <= 0.5
    )


def _summary(table: FeatureTable, study: Study, warnings: list[str]) -> dict[str, Any]:
    plan, model = study.plan, study.model
    return {
        "input_sha256": digest_files([table.path]),
        "settings": {
            "recipe": model.recipe,
            "classifier": plan.classifier,
            "features": plan.feature_set,
            "seed": plan.seed,
        },
        "made_with": model.made_with,
        "simulated": model.simulated,
        "rows": len(study.folds),
        "patients": dict(zip(("benign", "malignant"), model.patients, strict=True)),
        "folds": study.folds.max() + 1,
        "columns_used": plan.feature_sets,
        "chosen_features": model.features,
        "auroc": dict(zip(("value", "low", "high"), model.auroc, strict=True)),
        "brier": study.brier,
        "threshold": model.calibration.threshold,
        "units": dict.fromkeys(("metrics", "probability"), "fraction") | {"score": "none; above 0 calls malignant"},
        "warnings": warnings,
    }

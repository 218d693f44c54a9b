"""The files of ``train`` and ``predict``."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .. import METHOD_VERSION
from ..core.columns import Columns
from ..learning.diagnostics import brier_score
from ..learning.model import Model
from ..learning.model_file import save_model
from ..progress import Progress
from ..workflows.predict import CasePane, Scored
from ..workflows.train import Trained
from .folder import SUMMARY, read_summary, result_folder
from .images import write_on_grid
from .prediction_report import prediction_answer, prediction_sections
from .report import write_report
from .tables import write_table
from .training_report import training_answer, training_sections

MODEL_FILE = "model.ceus"


def write_training(trained: Trained, tables: Mapping[str, Columns], out: Path, progress: Progress) -> None:
    study = trained.study
    model = study.model
    summary: dict[str, Any] = _model_summary(model) | {
        "input_sha256": trained.input_sha256,
        "rows": len(study.folds),
        "patients": dict(zip(model.classes, model.patients, strict=True)),
        "folds": study.folds.max() + 1,
        "columns_used": study.plan.feature_sets,
        "chosen_features": model.features,
        "auroc": dict(zip(("value", "low", "high"), model.auroc, strict=True)),
        "brier": brier_score(study.probability, study.samples),
        "warnings": trained.warnings,
    }
    summary["settings"] |= {"covariates": list(trained.table.covariates), "seed": study.plan.seed}
    summary["units"]["score"] = "none; the highest is the call, which of two classes is the positive one above 0"
    title = f"Classifier, {model.recipe} recipe"
    if model.simulated:
        title += " (simulated cases)"
    with result_folder(out, "train", summary) as staged:
        for index, (name, columns) in enumerate(tables.items()):
            progress("Writing", index / len(tables))
            write_table(staged.path(f"{name}.csv"), columns)
        save_model(staged.path(MODEL_FILE), model)
        sections = training_sections(study, tables)
        write_report(staged.path("report.html"), title, sections, trained.warnings, training_answer(study))
        progress("Writing", 1)


def write_prediction(scored: Scored, tables: Mapping[str, Columns], model_sha256: str | None, out: Path) -> None:
    model = scored.model
    summary = _model_summary(model) | {
        "input_sha256": scored.input_sha256,
        "model_sha256": model_sha256,
        "columns_used": model.features,
        "warnings": scored.warnings,
    }
    if scored.validation:
        summary["brier"] = brier_score(scored.validation.probability, scored.validation.samples)
    title = "Prediction"
    if model.simulated:
        title += " (by a model of simulated cases)"
    with result_folder(out, "predict", summary) as staged:
        for name, columns in tables.items():
            if name != "cases" or model.recipe == "voxel":  # a lesion's case is its row of the predictions
                write_table(staged.path(f"{name}.csv"), columns)
        for name, file_name in _map_files(scored).items():
            _write_map(staged.path(f"maps/{file_name}.nrrd"), scored, name)
        sections = prediction_sections(scored, tables["cases"])
        write_report(
            staged.path("report.html"), title, sections, scored.warnings, prediction_answer(scored, tables["cases"])
        )


def pane_in(folder: Path) -> CasePane | None:
    """Of the case whose results a folder holds."""
    summary = read_summary(folder) if (folder / SUMMARY).is_file() else {}
    if "pane" not in summary:
        return None
    pane = summary["pane"]
    spacing_mm = pane["spacing_mm"] and tuple(pane["spacing_mm"])
    affine = np.array(pane["affine_lps"]) if "affine_lps" in pane else None
    return CasePane(tuple(pane["shape"]), spacing_mm, summary["reference_frame"], affine)


def _map_files(scored: Scored) -> dict[str, str]:
    """A class's name is the user's, so only what is safe of it names a file. Its number tells apart what is left."""
    if scored.maps and scored.model.classes[1:] == ["malignant"]:
        return {"probability": "malignancy"}
    safe = {name: re.sub(r"[^\w+-]", "_", name)[:60] for name in scored.maps}
    if len(set(safe.values())) == len(safe):
        return safe
    return {name: f"{file_name}_{number}" for number, (name, file_name) in enumerate(safe.items(), 1)}


def _write_map(path: Path, scored: Scored, name: str) -> None:
    pane: Any = scored.pane
    write_on_grid(path, scored.maps[name], pane.grid, pane.reference_frame, "probability")


def _model_summary(model: Model) -> dict[str, Any]:
    settings = {"recipe": model.recipe, "classifier": model.classifier, "features": model.feature_set}
    positive = model.classes[1] if len(model.classes) == 2 else None
    return {
        "settings": settings | {"outcome": model.outcome, "positive": positive},
        "method_version": METHOD_VERSION,
        "classes": model.classes,
        "made_with": model.made_with,
        "simulated": model.simulated,
        "threshold": model.calibration.threshold,
        "units": {"metrics": "fraction", "probability": "fraction"},
    }

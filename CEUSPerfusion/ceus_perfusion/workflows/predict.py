"""``predict``: score a feature table, or an analysed case's folder, with a saved model."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from ..core.columns import Columns
from ..errors import InputError
from ..learning.model import SIMULATED, Model
from ..learning.model_file import open_model
from ..learning.samples import quantiles
from ..progress import Progress, silent
from ..reading.cine import Spacing
from ..reading.cines.frames import digest_files
from ..reading.tables.features import IDS, FeatureTable, read_features
from ..reading.tables.provenance import check_made_alike
from ..reading.tables.table import Table, column_key
from ..writing.folder import SUMMARY, check_own_folder, read_summary, result_folder
from ..writing.images import write_image
from ..writing.prediction_report import malignancy_picture, prediction_sections
from ..writing.report import write_report
from ..writing.tables import write_table

_TABLES = {"lesion": ("lesions.csv", "features.csv"), "voxel": ("voxels.csv",)}
_BLOCK_ROWS = 20_000


@dataclass(frozen=True)
class Prediction:
    model: Model
    predictions: Columns  # the input's rows
    cases: Columns  # one row per case: for a voxel model, from its pixels' mean score
    malignancy: np.ndarray | None  # the size of the pane, NaN outside the lesion
    warnings: list[str]


def predict(model: Path, source: Path, out: Path, progress: Progress = silent) -> Prediction:
    check_own_folder(out, "predict")
    progress("Opening the model", 0)
    trained, warnings = open_model(model)
    progress("Reading the table", 0.1)
    table = read_features(_table_in(source, trained.recipe), trained.features)
    warnings = [SIMULATED] * trained.simulated + warnings + check_made_alike(table, trained.features, trained.made_with)
    if table.simulated and not trained.simulated:
        warnings.append("The cases that were scored are simulated.")

    scores = np.empty(len(table.values))
    for start in range(0, len(scores), _BLOCK_ROWS):
        progress("Scoring", 0.3 + 0.5 * start / len(scores))
        scores[start : start + _BLOCK_ROWS] = trained.scores(table.values[start : start + _BLOCK_ROWS])
    outside, empty = trained.outside(table.values), trained.unexpectedly_empty(table.values)
    if empty.all():
        raise InputError(f"{table.path} has no value in any of the model's features. Give features like its own.")
    scores[empty.all(axis=1)] = np.nan
    warnings += _doubts(trained, outside, empty)
    results = _results(trained, scores) | {"outside": _named(trained, outside), "empty": _named(trained, empty)}
    cases, case_values = _cases(trained, table, scores, results)
    pane = _pane(source) if trained.recipe == "voxel" and len(case_values) == 1 else None
    malignancy = _painted(table.source, trained.calibration(scores), pane.shape) if pane else None
    columns = trained.marked(_echoed(table.source, without=results) | results)

    progress("Writing", 0.8)
    summary = _summary(trained, warnings) | {
        "input_sha256": digest_files([table.path]),
        "model_sha256": digest_files([model]),
    }
    with result_folder(out, "predict", summary) as staged:
        write_table(staged.path("predictions.csv"), columns)
        if trained.recipe == "voxel":
            write_table(staged.path("cases.csv"), trained.marked(cases))
        picture = None
        if pane and malignancy is not None:
            write_image(staged.path("maps/malignancy.nrrd"), malignancy, pane.spacing_mm, pane.frame, "probability")
            picture = malignancy_picture(trained, malignancy, pane.spacing_mm)
        title = "Prediction" + " (by a model of simulated cases)" * trained.simulated
        write_report(
            staged.path("report.html"), title, prediction_sections(trained, cases, case_values, picture), warnings
        )
        progress("Writing", 1)
    return Prediction(trained, columns, trained.marked(cases), malignancy, warnings)


def _table_in(source: Path, recipe: str) -> Path:
    if not source.is_dir():
        return source
    for name in _TABLES[recipe]:
        if (source / name).is_file():
            return source / name
    raise InputError(
        f"{source} holds no {' or '.join(_TABLES[recipe])}, which a {recipe} model scores. Give a case's folder that "
        "cohort wrote, or a feature table."
    )


def _results(model: Model, scores: np.ndarray) -> dict[str, Any]:
    called = np.select([scores > 0, scores <= 0], ["malignant", "benign"], "")
    return {"probability": model.calibration(scores).tolist(), "predicted": called.tolist()}


def _named(model: Model, cells: np.ndarray) -> list[str]:
    return [" ".join(compress(model.features, row)) for row in cells.tolist()]


def _doubts(model: Model, outside: np.ndarray, empty: np.ndarray) -> list[str]:
    faults = [
        (outside, "Outside the range that the model was trained on", "The probability there is an extrapolation."),
        (empty, "Empty, as no training case was", "The median stands in; a row with no value has no probability."),
    ]
    return [
        f"{fault}: {', '.join(np.compress(cells.any(axis=0), model.features))}, in {cells.any(axis=1).sum():,} of "
        f"{len(cells):,} rows. {meaning}"
        for cells, fault, meaning in faults
        if cells.any()
    ]


def _cases(
    model: Model, table: FeatureTable, scores: np.ndarray, results: dict[str, Any]
) -> tuple[Columns, np.ndarray]:
    """One row per case, and its features: for pixels, their medians."""
    rows = len(table.values)
    ids = {name: each.tolist() for name, each in table.ids.items() if name not in ("row", "column") and any(each)}
    if model.recipe == "lesion":
        return (ids or {"case": [str(row + 1) for row in range(rows)]}) | results, table.values
    ids = ids or {"case": ["1"] * rows}
    pixels: dict[tuple[str, ...], list[int]] = {}
    for row, key in enumerate(zip(*ids.values(), strict=True)):
        pixels.setdefault(key, []).append(row)
    means = np.array([np.ma.filled(np.ma.masked_invalid(scores[own]).mean(), np.nan) for own in pixels.values()])
    cases: dict[str, Any] = dict(zip(ids, map(list, zip(*pixels, strict=True)), strict=True))
    cases |= {"pixels": [len(own) for own in pixels.values()]} | _results(model, means)
    return cases, np.array([quantiles(table.values[own], np.ones(len(own)), [0.5])[0] for own in pixels.values()])


def _echoed(table: Table, without: Columns) -> dict[str, Any]:
    """The input's columns. Numbers are respelt as ours; what may be an identifier, such as 007, stays text."""
    columns: dict[str, Any] = {}
    for name in table.names:
        key = column_key(name)
        if key not in without and key != "simulated_model":
            name = key if key in (*IDS, "label") else name
            columns[name] = table.text(name)
            if key not in IDS and not "".join(columns[name]).isdecimal() and table.is_numeric(name):
                with suppress(InputError):
                    columns[name] = table.numbers(name).tolist()
    return columns


@dataclass(frozen=True)
class _Pane:
    shape: tuple[int, int]
    spacing_mm: Spacing | None
    frame: int


def _pane(source: Path) -> _Pane | None:
    summary = read_summary(source) if (source / SUMMARY).is_file() else {}
    if "pane" not in summary:
        return None
    spacing_mm = summary["pane"]["spacing_mm"]
    return _Pane(tuple(summary["pane"]["shape"]), spacing_mm and tuple(spacing_mm), summary["reference_frame"])


def _painted(table: Table, probability: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    places = np.column_stack([table.numbers("row"), table.numbers("column")])
    if not ((places >= 0) & (places < shape)).all():
        raise InputError(f"{table.path} has pixels outside its {shape[1]} x {shape[0]} pane. Analyse the case again.")
    image = np.full(shape, np.nan, np.float32)
    image[tuple(places.astype(int).T)] = probability
    return image


def _summary(model: Model, warnings: list[str]) -> dict[str, Any]:
    return {
        "settings": {"recipe": model.recipe, "classifier": model.classifier, "features": model.feature_set},
        "made_with": model.made_with,
        "simulated": model.simulated,
        "columns_used": model.features,
        "threshold": model.calibration.threshold,
        "units": {"probability": "fraction"},
        "warnings": warnings,
    }

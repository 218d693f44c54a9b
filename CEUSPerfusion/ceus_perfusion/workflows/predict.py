"""``predict``: score a feature table or a case with a saved model and, where there are labels, validate it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..core import Grid
from ..errors import InputError
from ..learning.model import SIMULATED, Model, fingerprints_of
from ..learning.outside import Judged, judge, judge_patients
from ..learning.samples import Samples
from ..progress import Progress, silent
from ..reading.tables.features import FeatureTable, read_for_scoring, some
from ..reading.tables.made_with import check_made_alike
from ..reading.tables.outcome import UNLABELLED, read_known_outcome
from ..reading.tables.table import TableSource

_FILES = {"lesions": ("lesions.csv", "features.csv"), "voxels": ("voxels.csv",), "markers": ("markers.csv",)}
_BLOCK_ROWS = 20_000


@dataclass(frozen=True)
class CasePane:
    """Where one case's pixels lie."""

    shape: tuple[int, ...]
    spacing_mm: tuple[float, ...] | None
    reference_frame: int
    affine: np.ndarray | None = None  # of a volume

    @property
    def grid(self) -> Grid:
        upright = Grid.upright(self.shape, self.spacing_mm)
        return upright if self.affine is None else replace(upright, affine=self.affine)


@dataclass(frozen=True)
class Scored:
    model: Model
    table: FeatureTable
    input_sha256: str
    scores: np.ndarray  # rows x classes; NaN for a row with no value
    cases: list[list[int]]  # the rows of each
    pane: CasePane | None
    maps: dict[str, np.ndarray]  # of one case's pixels: the probabilities, NaN outside the lesion
    validation: Judged | None
    patient_validation: Judged | None  # of pixels' mean scores
    warnings: list[str]


def table_in(source: Path, model: Model) -> Path:
    if not source.is_dir():
        return source
    for name in _FILES[model.table]:
        if (source / name).is_file():
            return source / name
    raise InputError(
        f"{source} holds no {' or '.join(_FILES[model.table])}, which this {model.recipe} model scores. Give a case's "
        "folder that cohort wrote, or a feature table."
    )


def case_ids(table: FeatureTable) -> dict[str, list[str]]:
    """The id columns that are filled in."""
    return {name: cells.tolist() for name, cells in table.ids.items() if any(cells)}


def score(
    model: Model,
    source: TableSource,
    covariates: Mapping[str, object],
    pane: CasePane | None = None,
    progress: Progress = silent,
) -> Scored:
    progress("Reading the table", 0)
    table = read_for_scoring(source, model.features, model.covariates, covariates)
    warnings = [SIMULATED] if model.simulated else []
    warnings += table.warnings
    warnings += check_made_alike(table, model.made_with)
    if table.simulated and not model.simulated:
        warnings.append("The cases that were scored are simulated.")
    has_no_value = model.unexpectedly_empty(table.values).all(axis=1)
    if table.imaging:  # covariates alone must not stand in for a curve that could not be measured
        is_unmeasured = np.isnan(table.values[:, table.places(table.imaging)]).all(axis=1)
        has_no_value |= is_unmeasured & table.unusable
    if has_no_value.all():
        cause = " ".join(table.warnings) or "Give features like its own."
        raise InputError(f"{table.path} has no value in any of the model's features. {cause}")
    warnings += _doubts(model, table.values)

    scores = np.empty((len(table.values), len(model.classes)))
    for start in range(0, len(scores), _BLOCK_ROWS):
        progress("Scoring", start / len(scores))
        block = slice(start, start + _BLOCK_ROWS)
        scores[block] = model.scores(table.values[block])
    scores[has_no_value] = np.nan

    cases = _rows_by_case(model, table)
    maps = _maps(model, table, scores, pane) if pane and model.recipe == "voxel" and len(cases) == 1 else {}
    validation, patient_validation, doubts = _validate(model, table, scores)
    digest = table.source.digest()
    return Scored(model, table, digest, scores, cases, pane, maps, validation, patient_validation, warnings + doubts)


def _doubts(model: Model, values: np.ndarray) -> list[str]:
    faults = [
        (
            model.outside(values),
            "Outside the range that the model was trained on",
            "The probability there is an extrapolation.",
        ),
        (
            model.unexpectedly_empty(values),
            "Empty, as no training case was",
            "The median stands in; a row with no value has no probability.",
        ),
    ]
    warnings = []
    for cells, fault, meaning in faults:
        if cells.any():
            features = ", ".join(np.compress(cells.any(axis=0), model.features))
            warnings.append(f"{fault}: {features}, in {cells.any(axis=1).sum():,} of {len(cells):,} rows. {meaning}")
    return warnings


def _rows_by_case(model: Model, table: FeatureTable) -> list[list[int]]:
    rows = range(len(table.values))
    if model.recipe == "lesion":
        return [[row] for row in rows]
    ids = case_ids(table).values()
    cases: dict[tuple[str, ...], list[int]] = {}
    for row in rows:
        cases.setdefault(tuple(cells[row] for cells in ids), []).append(row)
    return list(cases.values())


def _maps(model: Model, table: FeatureTable, scores: np.ndarray, pane: CasePane) -> dict[str, np.ndarray]:
    places = np.column_stack([table.source.numbers(name) for name in table.pixel_places])
    if places.shape[1] != len(pane.shape) or not ((places >= 0) & (places < pane.shape)).all():
        raise InputError(f"{table.path} has pixels outside its pane of shape {pane.shape}. Analyse the case again.")
    maps = {}
    for name, probability in model.by_class("probability", model.calibration(scores)).items():
        maps[name] = np.full(pane.shape, np.nan, np.float32)
        maps[name][tuple(places.astype(int).T)] = probability
    return maps


def _validate(model: Model, table: FeatureTable, scores: np.ndarray) -> tuple[Judged | None, Judged | None, list[str]]:
    """By row and, for pixels, by patient. One case, or one class, allows neither."""
    if model.outcome not in table.source:
        return None, None, []
    outcome, strangers = read_known_outcome(table.source, model.outcome, model.classes)
    warnings = []
    if strangers:
        warnings.append(f"Not validated on, as the model has no such {model.outcome}: {some(strangers)}.")
    usable = (outcome.label != UNLABELLED) & np.isfinite(scores[:, 0])
    if len(set(outcome.label[usable].tolist())) < 2:
        return None, None, warnings
    if not usable.all():
        warnings.append(f"Rows without a class or a score, left out of the validation: {np.sum(~usable):,}.")
    if fingerprints_of(table.values[usable]) & set(model.fingerprints):
        warnings.append("The model was trained on some of these very rows, so this is no outside validation.")

    samples = Samples.of(table.values[usable], outcome.label[usable], _patients(table)[usable], len(model.classes))
    by_patient = judge_patients(model, scores[usable], samples) if model.recipe == "voxel" else None
    return judge(model, scores[usable], samples), by_patient, warnings


def _patients(table: FeatureTable) -> np.ndarray:
    """Where a row names no patient, its case stands for one; or else the row itself."""
    patients = np.array([f"row {row}" for row in range(len(table.values))])
    for name in ("case", "patient"):
        if name in table.ids:
            patients = np.where(table.ids[name] == "", patients, np.char.add(f"{name} ", table.ids[name]))
    return patients

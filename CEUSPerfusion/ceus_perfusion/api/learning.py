"""Training a classifier on a table, and scoring with it."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.columns import Columns
from ..errors import InputError
from ..learning.model import Model
from ..learning.model_file import open_model
from ..progress import Progress, silent
from ..reading.cines.frames import digest_files
from ..reading.tables.table import TableSource
from ..settings import DEFAULTS, LearningSettings, names_of
from ..workflows.predict import CasePane, Scored, score, table_in
from ..workflows.train import Trained, run_training
from ..writing.learning_folders import MODEL_FILE, pane_in, write_prediction, write_training
from ..writing.prediction_tables import prediction_tables
from ..writing.training_tables import training_tables
from .inputs import PathLike, data_frame

if TYPE_CHECKING:
    from pandas import DataFrame

    from .lesion import LesionMeasurements
    from .maps import PerfusionMaps


class _Tables:
    tables: dict[str, Columns]

    def _frame(self, name: str) -> "DataFrame | None":
        return data_frame(self.tables[name]) if name in self.tables else None


class Training(_Tables):
    """What `train_model` returns.

    Attributes
    ----------
    model : Model
        For `predict`.
    metrics, predictions, selection, confusion : DataFrame
        The files of these names, all of held-out patients.
    comparisons, hot_spots, agreement : DataFrame or None
        Likewise, where the table allows them.
    tables : dict of str to dict
        The same as plain columns, by file name.
    model_path : Path or None
        Where `save` put the model.
    warnings : list of str
    """

    def __init__(self, computed: Trained) -> None:
        self.computed = computed
        self.model = computed.study.model
        self.tables = training_tables(computed.table, computed.study)
        self.warnings = computed.warnings
        self.model_path: Path | None = None

    metrics = cached_property(lambda self: self._frame("metrics"))
    predictions = cached_property(lambda self: self._frame("predictions"))
    selection = cached_property(lambda self: self._frame("selection"))
    confusion = cached_property(lambda self: self._frame("confusion"))
    comparisons = cached_property(lambda self: self._frame("comparisons"))
    hot_spots = cached_property(lambda self: self._frame("hot_spots"))
    agreement = cached_property(lambda self: self._frame("agreement"))

    def save(self, folder: PathLike, progress: Progress = silent) -> None:
        """Write the files of the ``train`` command, ``model.ceus`` among them, into a folder."""
        write_training(self.computed, self.tables, Path(folder), progress)
        self.model_path = Path(folder) / MODEL_FILE


class Prediction(_Tables):
    """What `predict` returns.

    Attributes
    ----------
    predictions : DataFrame
        The input's rows, with ``probability`` (or ``probability_CLASS`` for each of over two) and ``predicted``.
    cases : DataFrame
        One row per case: for a voxel model, from its pixels' mean score.
    metrics, confusion : DataFrame or None
        The outside validation, where the input has labels of two classes or more.
    tables : dict of str to dict
        The same as plain columns, by file name.
    maps : dict of str to ndarray
        A voxel model's probabilities at each pixel of one case, named as their columns. NaN outside the lesion.
    malignancy : ndarray or None
        The map of a model of two classes: the probability of the positive one.
    model : Model
    warnings : list of str
    """

    def __init__(self, computed: Scored, model_sha256: str | None = None) -> None:
        self.computed = computed
        self.model = computed.model
        self.tables = prediction_tables(computed)
        self.maps = computed.maps
        self.malignancy = computed.maps.get("probability")
        self.warnings = computed.warnings
        self._model_sha256 = model_sha256

    predictions = cached_property(lambda self: self._frame("predictions"))
    cases = cached_property(lambda self: self._frame("cases"))
    metrics = cached_property(lambda self: self._frame("metrics"))
    confusion = cached_property(lambda self: self._frame("confusion"))

    def save(self, folder: PathLike) -> None:
        """Write the files of the ``predict`` command into a folder."""
        write_prediction(self.computed, self.tables, self._model_sha256, Path(folder))


def train_model(table: TableSource, recipe: str, *, progress: Progress = silent, **settings: Any) -> Training:
    """Cross-validate a recipe's classifiers by patient, and train one on all rows.

    Parameters
    ----------
    table : DataFrame or path
        A cohort's lesions, voxels or markers, or any table with ``patient``, the outcome and columns of numbers.
    recipe : {"lesion", "voxel"}
        One row per lesion, or per pixel.
    progress : callable, optional
        Called as ``progress(stage, fraction)``. It may raise to cancel.
    **settings
        Those of the ``train`` command, such as ``outcome="response", positive="yes", covariates=["age", "sex"]``.

    Returns
    -------
    Training

    Raises
    ------
    InputError
        If the table is refused. The message names the cause.
    """
    given = DEFAULTS.updated(**settings).of(LearningSettings)
    if unread := sorted(settings.keys() - names_of(LearningSettings)):
        raise InputError(f"{unread[0]} is a setting of the analysis, not of training. Give it to the cohort.")
    return Training(run_training(table, recipe, given, progress))


def read_model(path: PathLike) -> Model:
    """Open a ``model.ceus``, and check that it still scores as it did. It runs no code.

    Parameters
    ----------
    path : path

    Returns
    -------
    Model

    Raises
    ------
    InputError
        If the file is no model, or was edited.
    """
    model, doubts = open_model(Path(path))
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=2)
    return model


def predict(
    model: Model | PathLike,
    table_or_case: "TableSource | LesionMeasurements | PerfusionMaps",
    *,
    covariates: Mapping[str, object] | None = None,
    progress: Progress = silent,
) -> Prediction:
    """Score a table or one case. Labelled rows also validate the model.

    Parameters
    ----------
    model : Model or path
        From `train_model` or `read_model`, or a ``model.ceus``.
    table_or_case : DataFrame, path, LesionMeasurements or PerfusionMaps
        A feature table, a case's folder, or a case in memory: from `measure_lesion` or `perfusion_maps`, as
        ``model.needs`` says.
    covariates : dict, optional
        Clinical values that hold for every row, such as ``{"age": 54, "sex": "F"}``. None is not known.
    progress : callable, optional
        Called as ``progress(stage, fraction)``. It may raise to cancel.

    Returns
    -------
    Prediction

    Raises
    ------
    InputError
        If the features are missing, or were made otherwise than the model's.
    """
    doubts: list[str] = []
    model_sha256 = None
    if not isinstance(model, Model):
        path = Path(model)
        model, doubts = open_model(path)
        model_sha256 = digest_files([path])
    table, pane = _rows_of(table_or_case, model, progress)
    scored = score(model, table, covariates or {}, pane, progress)
    return Prediction(replace(scored, warnings=scored.warnings + doubts), model_sha256)


def _rows_of(source: Any, model: Model, progress: Progress) -> tuple[TableSource, CasePane | None]:
    if isinstance(source, str | os.PathLike):
        return table_in(Path(source), model), pane_in(Path(source))
    if not hasattr(source, "computed"):
        return source, None
    from ..workflows.case_rows import rows_to_score  # late: a table needs none of the analysis

    columns, pane = rows_to_score(source.computed, model, progress)
    return data_frame(columns), pane

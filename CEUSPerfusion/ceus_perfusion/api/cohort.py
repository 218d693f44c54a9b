"""Every case of a manifest, in a few tables."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..progress import Progress, silent
from ..reading.tables.table import TableSource
from ..settings import DEFAULTS
from ..workflows.cohort import run_cohort
from ..workflows.cohort_outcome import Cohort, leading_columns
from ..writing.case_folder import read_rows
from ..writing.cohort_folder import joined_in_memory, merged_header, stored_parts, write_cohort
from .inputs import PathLike, data_frame

if TYPE_CHECKING:
    from pandas import DataFrame


class CohortTables:
    """What `analyse_cohort` returns.

    Attributes
    ----------
    markers : DataFrame
        One row per case and ROI: the manifest's own columns, ``curve``, every marker, ``status`` and ``usable``.
        `study_statistics` takes it.
    lesions, voxels : DataFrame
        The features of the two recipes, which `train_model` takes.
    cases : DataFrame
        Whether each case was analysed, unchanged or failed, and its warnings.
    failures : DataFrame
        The cases that failed, and why.
    warnings : list of str
    """

    def __init__(self, computed: Cohort) -> None:
        self.computed = computed
        self.warnings = computed.warnings

    @cached_property
    def markers(self) -> "DataFrame":
        return self._joined("markers")

    @cached_property
    def lesions(self) -> "DataFrame":
        return self._joined("lesions")

    @cached_property
    def voxels(self) -> "DataFrame":
        return self._joined("voxels")

    @cached_property
    def cases(self) -> "DataFrame":
        return data_frame(self.computed.table())

    @cached_property
    def failures(self) -> "DataFrame":
        return data_frame(self.computed.failure_table())

    def save(self, folder: PathLike) -> None:
        """Write the tables and the report of the ``cohort`` command. Only ``out`` keeps each case's own maps."""
        write_cohort(self.computed, Path(folder))

    def _joined(self, table: str) -> "DataFrame":
        import pandas as pd

        parts = stored_parts(self.computed, table)
        if not parts:
            return data_frame(joined_in_memory(self.computed, table))
        rows = map(leading_columns, self.computed.cases)
        text_columns = {name for row in rows for name, value in row.items() if isinstance(value, str)}
        frames = [read_rows(part, text_columns) for part in parts]
        return pd.concat(frames, ignore_index=True)[merged_header(frame.columns for frame in frames)]


def analyse_cohort(
    manifest: TableSource,
    out: PathLike | None = None,
    *,
    maps_only: bool = False,
    jobs: int | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> CohortTables:
    """Map and measure every case of a manifest.

    Cases run on threads, or on the back end of an enclosing ``joblib.parallel_config``, such as Dask.

    Parameters
    ----------
    manifest : path or DataFrame
        One row per case: ``case``, ``patient``, ``cine``, and ``roi`` or ``scribbles``. Settings and columns of
        your own may follow. A data frame's paths are relative to the working folder.
    out : path, optional
        Where to write the files of the ``cohort`` command. A later call then redoes only what has changed.
        Default: nothing is written.
    maps_only : bool
        Leave out the recipes' features. A case without an ROI is then mapped as a whole pane.
    jobs : int, optional
        Cases at a time. Default: one per core.
    progress : callable, optional
        Called as ``progress(stage, fraction)``. It may raise to cancel.
    **settings
        Those of the ``cohort`` command. A cell of the manifest beats them.

    Returns
    -------
    CohortTables

    Raises
    ------
    InputError
        If the manifest is refused, as it is when two patients have the same cine. A bad file fails only its case.
    """
    folder = None if out is None else Path(out)
    return CohortTables(run_cohort(manifest, folder, DEFAULTS.updated(**settings), progress, jobs, maps_only))

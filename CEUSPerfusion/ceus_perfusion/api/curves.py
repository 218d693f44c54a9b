"""Fits of a table of curves."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..settings import DEFAULTS
from ..workflows.fit import TableFit, fit_file
from ..writing.fit_folder import write_fit
from .inputs import PathLike, data_frame

if TYPE_CHECKING:
    from pandas import DataFrame


class FittedTable:
    """What `fit_table` returns.

    Attributes
    ----------
    markers, curves : DataFrame
        ``markers.csv`` and ``tic.csv``.
    warnings : list of str
    """

    def __init__(self, computed: TableFit) -> None:
        self.computed = computed
        self.warnings = computed.warnings

    @cached_property
    def markers(self) -> "DataFrame":
        return data_frame(self.computed.markers)

    @cached_property
    def curves(self) -> "DataFrame":
        return data_frame(self.computed.fitted.curve_table())

    def save(self, folder: PathLike) -> None:
        """Write the files of the ``fit`` command into a folder."""
        write_fit(self.computed, Path(folder))


def fit_table(table: PathLike, **settings: Any) -> FittedTable:
    """Fit every curve of a table that another tool exported.

    Parameters
    ----------
    table : path
        A CSV, Excel or QLAB table with a column of times. For arrays, use `fit_curves`.
    **settings
        Those of the ``fit`` command. ``model`` may also be a `CurveModel`.

    Returns
    -------
    FittedTable
    """
    return FittedTable(fit_file(Path(table), DEFAULTS.updated(**settings)))

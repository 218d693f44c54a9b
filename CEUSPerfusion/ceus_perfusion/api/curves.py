"""Fits of a table of curves."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..settings import DEFAULTS
from ..workflows.fit import TableFit, fit_file
from ..writing.common import CURVES
from ..writing.exports import check_exports_of_table, checked_limits, curve_figures
from ..writing.fit_folder import write_fit
from .inputs import PathLike, data_frame

if TYPE_CHECKING:
    from matplotlib.figure import Figure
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

    def figure(self, limits: tuple[float, float] | None = None) -> "Figure":
        """The first six curves and their fits, ready for a journal.

        Parameters
        ----------
        limits : (float, float), optional
            The ends of the signal's axis, in the unit that it shows: dB for echo power.

        Returns
        -------
        matplotlib.figure.Figure
        """
        computed = self.computed
        return curve_figures(computed.fitted, computed.unit, checked_limits(CURVES, limits, computed.settings))[0]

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
    given = DEFAULTS.updated(**settings)
    check_exports_of_table(given)
    return FittedTable(fit_file(Path(table), given))

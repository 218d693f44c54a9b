"""The visits of one patient, side by side."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..settings import LiverSettings, MapSettings
from ..workflows.compare import Comparison, compare
from ..workflows.visit import PICTURED, Visit, rows_by_curve
from ..writing import common
from ..writing.comparison_folder import write_comparison
from ..writing.stored_visit import read_visit
from .inputs import PathLike, data_frame
from .maps import PerfusionMaps

if TYPE_CHECKING:
    from pandas import DataFrame

type VisitLike = PerfusionMaps | PathLike


class VisitComparison:
    """What `compare_visits` returns.

    Attributes
    ----------
    changes : DataFrame
        ``comparison.csv``: for each ROI, marker and later ``visit``, the ``first`` visit's value, this one's as
        ``second``, the ``change``, and both fits' statuses.
    warnings : list of str
    """

    def __init__(self, computed: Comparison) -> None:
        self.computed = computed
        self.warnings = computed.warnings

    @cached_property
    def changes(self) -> "DataFrame":
        return data_frame(self.computed.table)

    def save(self, folder: PathLike) -> None:
        """Write the files of the ``compare`` command into a folder."""
        write_comparison(self.computed, Path(folder))


def compare_visits(
    results: Sequence[VisitLike] | Mapping[str, VisitLike], names: Sequence[str] | None = None
) -> VisitComparison:
    """Compare each later visit of one patient with the first.

    Parameters
    ----------
    results : sequence of PerfusionMaps or of paths, or a dict of them by name
        Two or more, in the order of time. A path is a folder written by ``maps``, ``fit`` or ``lesion``, or a
        cohort's case.
    names : sequence of str, optional
        The visits' names. Default: 1, 2 and so on, since a folder's name may be a patient's.

    Returns
    -------
    VisitComparison

    Raises
    ------
    InputError
        If the visits have no ROI, no time or no kind of analysis in common.
    """
    if isinstance(results, str | os.PathLike):
        results = [results]
    if isinstance(results, Mapping):
        names = names or list(results)
        results = list(results.values())
    names = [str(name) for name in names or range(1, len(results) + 1)]
    if len(set(names)) != len(results):
        raise InputError(f"There are {len(results)} visits and {len(set(names))} different names. Give each its own.")
    return VisitComparison(compare([_visit(result, name) for result, name in zip(results, names, strict=True)]))


def _visit(result: VisitLike, name: str) -> Visit:
    if isinstance(result, str | os.PathLike):
        return read_visit(Path(result), name)
    if not isinstance(result, PerfusionMaps):
        raise InputError(f"Visit {name} is a {type(result).__name__}. Save it, and give its folder.")
    curves = result.computed.curves
    markers = result.computed.marker_table()
    pane = curves.analysis.cine.contrast
    summary = common.cine_summary(curves.analysis, curves.settings, pane, MapSettings, LiverSettings) | {
        "command": "maps",
        "units": {"signal": curves.unit} | common.marker_units(markers, curves.unit, curves.settings.model),
        "warnings": result.warnings,
    }
    maps = {marker: result.maps[marker] for marker in PICTURED if marker in result.maps}
    return Visit(name, summary, rows_by_curve(markers), curves.curve_table(), maps)

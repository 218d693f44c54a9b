"""A lesion's outlines and its 86 features."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.columns import as_columns
from ..progress import Progress, silent
from ..reading import Cine, Pane
from ..reading.masks.rois import read_mask
from ..settings import Settings
from ..workflows import lesion as workflow
from ..workflows.analysis import Analysis
from ..workflows.outlining import Drawn, Outlines, ScribblePair, lesion_panes, main_pane, outline_panes
from ..writing.lesion_folder import write_lesion
from .inputs import CineLike, MaskLike, PathLike, analysis_of, data_frame

if TYPE_CHECKING:
    from pandas import DataFrame

type ScribblesLike = MaskLike | ScribblePair


class LesionMeasurements:
    """What `measure_lesion` returns.

    Attributes
    ----------
    features : dict of str to float
        The 86 features by name, or the 38 of a B-mode still. NaN is no value, and a warning says why.
    units : dict of str to str
        Each feature's unit; empty for a ratio or a count.
    table : DataFrame
        ``features.csv``: one row, with the features, those of other hot spots, and the settings.
    curves : DataFrame or None
        ``tic.csv``: the hot spot's curve and its fit. None for a still.
    outlines : dict of str to ndarray
        The ``"bmode"`` and ``"contrast"`` masks, each the shape of its pane.
    hot_spot : ndarray or None
        Its mask in the contrast pane. None for a still.
    warnings : list of str
    """

    def __init__(self, computed: workflow.Lesion) -> None:
        self.computed = computed
        self.features = dict(computed.features.values)
        self.units = {name: computed.unit(name) for name in self.features}
        self.outlines = computed.outlines
        self.hot_spot = computed.tracked.hot_spot.mask if computed.tracked else None
        self.warnings = computed.warnings

    @cached_property
    def table(self) -> "DataFrame":
        return data_frame(as_columns([self.computed.row()]))

    @cached_property
    def curves(self) -> "DataFrame | None":
        tracked = self.computed.tracked
        return data_frame(tracked.fitted.curve_table()) if tracked else None

    def save(self, folder: PathLike, title: str | None = None) -> None:
        """Write the ``lesion`` command's files into a folder. ``title``, such as a study's name, heads the report."""
        write_lesion(self.computed, Path(folder), title=title)


def measure_lesion(
    cine: CineLike,
    roi: MaskLike | None = None,
    scribbles: ScribblesLike | None = None,
    *,
    b_mode_roi: MaskLike | None = None,
    b_mode_scribbles: ScribblesLike | None = None,
    from_scribbles: bool = False,
    progress: Progress = silent,
    **settings: Any,
) -> LesionMeasurements:
    """Measure a lesion's shape and texture in both panes, and the curve of its hot spot.

    Parameters
    ----------
    cine : Cine or path
        What `read_cine` returns, or what it takes. It may be a still. A series of volumes needs ``slice``.
    roi : ndarray or path, optional
        The lesion's outline on the reference frame, the shape of the contrast pane or of the whole frame.
    scribbles : ndarray, path, or a pair of masks, optional
        1 inside the lesion and 2 outside it, from which each pane is outlined. Used where there is no ``roi``.
    b_mode_roi, b_mode_scribbles : optional
        The same for the B-mode pane. Default: those of the contrast pane.
    from_scribbles : bool
        Records that the ROIs are outlines from `outline_lesion`, and not drawn by hand.
    progress : callable, optional
        Called as ``progress(stage, fraction)``. It may raise to cancel.
    **settings
        Those of the ``lesion`` command, such as ``hot_spot=3``.

    Returns
    -------
    LesionMeasurements

    Raises
    ------
    InputError
        If the input is refused. The message names the cause.
    """
    whole, given = analysis_of(cine, settings, progress)
    analysis = whole.in_plane(given.slice)
    main = _drawn(roi, scribbles, analysis.cine, main_pane(analysis.cine))
    outlines, given = _outlines(analysis, main, b_mode_roi, b_mode_scribbles, given, progress)
    outlines.from_scribbles |= from_scribbles
    return LesionMeasurements(workflow.measure_lesion(analysis, outlines, given, progress))


def outline_lesion(
    cine: CineLike,
    scribbles: ScribblesLike,
    *,
    b_mode_scribbles: ScribblesLike | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> dict[str, np.ndarray]:
    """Outline a lesion from scribbles, so that the outlines can be corrected before they are measured.

    Parameters
    ----------
    cine, scribbles, b_mode_scribbles, progress, **settings
        As for `measure_lesion`.

    Returns
    -------
    dict of str to ndarray
        The ``"bmode"`` and ``"contrast"`` masks, for the panes that there are.
    """
    whole, given = analysis_of(cine, settings, progress)
    analysis = whole.in_plane(given.slice)
    main = _drawn(None, scribbles, analysis.cine, main_pane(analysis.cine))
    outlines, _ = _outlines(analysis, main, None, b_mode_scribbles, given, progress)
    return dict(outlines)


def _outlines(
    analysis: Analysis,
    main: Drawn,
    b_mode_roi: MaskLike | None,
    b_mode_scribbles: ScribblesLike | None,
    settings: Settings,
    progress: Progress,
) -> tuple[Outlines, Settings]:
    """Files for the B-mode pane are also settings, and are recorded with the others."""
    cine = analysis.cine
    b_mode = _drawn(b_mode_roi, b_mode_scribbles, cine, lesion_panes(cine).get("bmode") or main_pane(cine))
    given = {"b_mode_roi": b_mode.roi, "b_mode_scribbles": b_mode.scribbles}
    settings = settings.updated(**{name: value for name, value in given.items() if isinstance(value, Path)})
    return outline_panes(analysis, main, b_mode, settings, progress), settings


def _drawn(roi: MaskLike | None, scribbles: ScribblesLike | None, cine: Cine, pane: Pane) -> Drawn:
    if isinstance(roi, str | os.PathLike):
        return Drawn(roi=Path(roi))
    if roi is not None:
        return Drawn(roi=np.asarray(roi))
    if isinstance(scribbles, str | os.PathLike):
        return Drawn(scribbles=Path(scribbles))
    if scribbles is None:
        return Drawn()
    if not isinstance(scribbles, tuple | list) or len(scribbles) != 2:
        return Drawn(scribbles=np.asarray(scribbles))
    inside, outside = scribbles
    return Drawn(scribbles=(read_mask(inside, cine, pane).union, read_mask(outside, cine, pane).union))

"""A study's curves and maps."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from ..api.maps import PerfusionMaps, mean_curves, perfusion_maps
from ..core.columns import REFERENCE, Columns
from ..errors import InputError
from ..workflows.roi_curves import RoiCurves
from ..writing.common import readable_markers
from . import charts, inputs, nodes, playback, results, segments, tables
from .charts import Line
from .display import publish_map
from .nodes import Kind
from .results import Result
from .segments import Colour, Role
from .steps import Steps
from .study import Study
from .volumes import ras_to_pixels

_PIXEL_LINES = "pixel"  # their group in the plot


def compute_curves(study: Study) -> Steps[RoiCurves]:
    digest = inputs.digest(study, Result.CURVES)
    arguments = arguments_of(study)
    curves = yield lambda progress: mean_curves(**arguments, progress=progress)
    yield from _publish_curves(study, curves, curves.marker_table(), digest)
    return curves


def compute_maps(study: Study) -> Steps[PerfusionMaps]:
    digest = inputs.digest(study, Result.MAPS)
    arguments = arguments_of(study)
    result = yield lambda progress: perfusion_maps(**arguments, progress=progress)
    maps = result.computed
    curves = maps.curves
    yield from _publish_curves(study, curves, maps.marker_table(), digest)

    study.maps = None
    results.note(study, Result.MAPS, "", maps.warnings)  # they count as stale until all are published
    results.forget(study, Result.SCORE)
    study.discard(nodes.SCORE_TABLE)
    rim_core = curves.rim_core_table()
    tables.publish_table(study, nodes.RIM_CORE_TABLE, rim_core, rim_core and _readable(rim_core, curves))
    tables.publish_table(study, nodes.HETEROGENEITY_TABLE, maps.heterogeneity, tables.rounded(maps.heterogeneity))
    tables.publish_table(study, nodes.MODELS_TABLE, maps.models, tables.rounded(maps.models))
    published = []
    try:
        for name, values in maps.maps.items():
            publish_map(study, name, values, curves.unit, curves.settings)
            published.append(name)
            yield None
    finally:  # even if cancelled here, no map of an earlier run stays beside these
        if study.exists:
            study.discard(*(key for key in study.keys(Kind.MAP) if key.name not in published))
    results.note(study, Result.MAPS, digest, maps.warnings)
    study.maps = maps
    return result


def current_maps(study: Study) -> Steps[PerfusionMaps]:
    """Computed only if the latest are not of the drawings and settings as they are."""
    if study.maps and Result.MAPS not in inputs.stale_results(study):
        return PerfusionMaps(study.maps)
    return (yield from compute_maps(study))


def export_maps(study: Study, out: Path) -> Steps[None]:
    if needs_header(study):
        study.analysis.export_source()  # refuses before the long work
    result = yield from compute_maps(study)
    title = study.title
    yield lambda progress: result.save(out, progress, title=title)


def needs_header(study: Study) -> bool:
    """Whether an export needs the DICOM file's header, which a scene does not hold."""
    return study.settings.exports("dicom")


def arguments_of(study: Study) -> dict[str, Any]:
    """Those of ``perfusion_maps``."""
    drawn = {"cine": study.analysis, "roi": inputs.rois(study) or None, "reference_roi": inputs.reference(study)}
    return study.settings.given() | drawn


def pixel_at(study: Study, ras: Iterable[float]) -> tuple[int, ...]:
    return tuple(map(round, ras_to_pixels(study.cine, study.drawing_pane, list(ras))))


def pixel_curve(study: Study, *index: int) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    if len(index) != len(study.drawing_pane.shape):
        raise InputError(f"{study.name} has {len(study.drawing_pane.shape)} axes. Give an index for each.")
    chart = study.get(nodes.CURVES_CHART)
    if chart is None:
        return None
    maps = study.maps
    found = maps.pixel(*index) if maps else None
    if maps is None or found is None:
        charts.set_lines(study, chart, _PIXEL_LINES, [])
        return None
    samples, fit = found
    times_s = maps.curves.series.times_s - maps.curves.fitted.zero_s
    lines = [
        Line("pixel", times_s, samples, charts.BLACK, is_points=True),
        Line("pixel fit", times_s, fit, charts.BLACK),
    ]
    charts.set_lines(study, chart, _PIXEL_LINES, lines)
    return times_s, samples, fit


def roi_colours(study: Study) -> dict[str, Colour]:
    """By the names of their curves."""
    named = segments.named_segments(study, Role.CONTRAST) | segments.named_segments(study, Role.ROI)
    for reference in segments.segments_of(study, Role.REFERENCE):
        named[REFERENCE] = reference
    return {name: segment.colour for name, segment in named.items()}


def _readable(markers: Columns, curves: RoiCurves) -> Columns:
    """Whether to believe the numbers comes before them."""
    status_first = dict(sorted(markers.items(), key=lambda column: column[0] != "status"))
    return readable_markers(status_first, curves.unit, curves.settings.scale, curves.settings.model)


def _publish_curves(study: Study, curves: RoiCurves, markers: Columns, digest: str) -> Steps[None]:
    results.note(study, Result.CURVES, "", [])  # they count as stale until all is published
    tables.publish_table(study, nodes.CURVES_TABLE, curves.curve_table())
    tables.publish_table(study, nodes.MARKERS_TABLE, markers)
    tables.publish_table(study, nodes.RESULTS_TABLE, markers, _readable(markers, curves))
    is_power = curves.settings.scale == "linear"
    charts.publish_curves(study, nodes.CURVES_CHART, curves.fitted, curves.unit, is_power, roi_colours(study))
    yield from playback.publish_motion(study, curves.aligned, curves.union)
    results.note(study, Result.CURVES, digest, curves.warnings())

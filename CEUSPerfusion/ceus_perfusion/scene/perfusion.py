"""The logic's methods for curves, maps and playback."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import slicer

from ..errors import InputError
from ..motion import Alignment
from ..workflows import maps
from ..writing import common as common_output
from ..writing import maps_folder as maps_output
from ..writing.report import COLOURS
from . import charts, segments
from .charts import Line
from .loading import Loading
from .segments import Role
from .steps import Steps, steps_of, stepwise
from .study import Study
from .volumes import ijk_to_ras, publish_map


def _xy_matrix(transform: Any) -> np.ndarray:
    origin, along_x, along_y = transform.apply(np.array([[0.0, 0], [0, 1], [1, 0]]))[:, ::-1]
    return np.column_stack([along_x - origin, along_y - origin, origin])


class Perfusion(Loading):
    @stepwise
    def compute_curves(self, study: Study, roi: Any = None, **settings: Any) -> Steps[maps.RoiCurves]:
        """Each ROI's mean curve and fit, as table and plot nodes. ``roi`` is a segmentation, by default the study's."""
        segments.use_segmentation(study, roi)
        given = yield from steps_of(self.configure, study, **settings)
        rois, reference, analysis = self.rois(study), segments.union_of(study, Role.REFERENCE), study.analysis
        curves = yield lambda progress: maps.roi_curves(analysis, rois, reference, given, progress)
        markers = curves.marker_table()
        charts.publish_table(study, "curves", curves.curve_table())
        charts.publish_table(study, "markers", markers)
        charts.publish_table(
            study, "results", common_output.readable_markers(markers, curves.unit, curves.settings.scale)
        )
        charts.publish_chart(study, "curves", charts.lines_of(curves.fitted), "Time (s)", f"Signal ({curves.unit})")
        yield None
        self._publish_motion(study, curves.aligned, curves.union)
        return curves

    @stepwise
    def compute_maps(self, study: Study, roi: Any = None, **settings: Any) -> Steps[dict[str, Any]]:
        """The maps as volume nodes, by name. Computing again updates the same nodes. With no ROI, the whole pane."""
        curves = yield from steps_of(self.compute_curves, study, roi, **settings)
        computed = yield lambda progress: maps.compute_maps(curves, progress)
        nodes, study.maps = {}, None
        try:
            for name, values in computed.maps.items():
                nodes[name] = publish_map(study, name, values, curves.unit)
                yield None
        finally:  # even if cancelled here, no map of an earlier run stays beside these
            if study.exists:
                study.discard(*(role for role in study.roles("map ") if role.removeprefix("map ") not in nodes))
        charts.publish_table(study, "heterogeneity", computed.heterogeneity, as_text=True)
        rim_core = curves.rim_core_table()
        charts.publish_table(
            study,
            "rim and core",
            rim_core and common_output.readable_markers(rim_core, curves.unit, curves.settings.scale),
        )
        charts.publish_table(study, "models", computed.models, as_text=True)
        study.store("maps warnings", computed.warnings)
        study.maps = computed
        return nodes

    @stepwise
    def export_maps(self, study: Study, out: str | Path, roi: Any = None, **settings: Any) -> Steps[None]:
        """Write what the ``maps`` command writes, for the ROIs and settings as they are now."""
        yield from steps_of(self.compute_maps, study, roi, **settings)
        computed = study.maps
        assert computed is not None
        yield lambda progress: maps_output.write_maps(computed, Path(out), progress)

    def rois(self, study: Study) -> dict[str, np.ndarray]:
        """What is mapped: the ROIs that are drawn, or else the lesion's outline."""
        return segments.masks_of(study, Role.ROI) or segments.masks_of(study, Role.CONTRAST)

    def pixel_curve(self, study: Study, row: int, column: int) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """A mapped pixel's times, samples and fit, which are also added to the plot. None for any other pixel."""
        found, chart = study.maps.pixel(row, column) if study.maps else None, study.get("chart curves")
        if found is None or study.maps is None or chart is None:
            if chart is not None:
                charts.set_lines(study, chart, "pixel", [])
            return None
        times_s = study.maps.curves.series.times_s - study.maps.curves.fitted.zero_s
        charts.set_lines(study, chart, "pixel", charts.pixel_lines(times_s, *found))
        return times_s, *found

    def pixel_at(self, study: Study, ras: Iterable[float]) -> tuple[int, int]:
        """The contrast pane's row and column at a point of a view."""
        to_ijk = ijk_to_ras(study.cine, segments.drawing_pane(study))
        to_ijk.Invert()
        column, row = to_ijk.MultiplyPoint([*ras, 1])[:2]
        return round(row), round(column)

    def set_frames_used(self, study: Study, frames: Iterable[int], used: bool) -> None:
        """Drop frames, or restore them even if they look out of plane."""
        settings, frames = study.settings, set(frames)
        gain, lose = ("include", "exclude") if used else ("exclude", "include")
        changes = {gain: set(getattr(settings, gain)) | frames, lose: set(getattr(settings, lose)) - frames}
        study.settings = settings.updated(**changes)

    def show_frame(self, study: Study, frame: int | None = None, corrected: bool = False) -> None:
        """Show a frame, by default the browser's, as recorded or with its motion undone."""
        browser, matrices = study.get("browser"), study.stored("matrices") if corrected else None
        if corrected and not matrices:
            raise InputError(f"The motion of {study.name} is not known yet. Compute its curves or maps first.")
        if frame is not None:
            browser.SetSelectedItemNumber(frame)
        transform_id = None
        if matrices:
            moved = np.eye(4)
            moved[:2, [0, 1, 3]] = matrices[browser.GetSelectedItemNumber()]
            to_ras = slicer.util.arrayFromVTKMatrix(ijk_to_ras(study.cine, study.cine.contrast))
            transform = study.ensure("correction", "vtkMRMLLinearTransformNode", "motion correction", hidden=True)
            transform.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(to_ras @ np.linalg.inv(to_ras @ moved)))
            transform_id = transform.GetID()
        for role in study.roles("playback"):
            study.get(role).SetAndObserveTransformNodeID(transform_id)

    def _publish_motion(self, study: Study, aligned: Alignment, mask: np.ndarray) -> None:
        table = aligned.table(mask)
        times_s, dropped = table["time_s"], ~aligned.used
        study.store("matrices", [_xy_matrix(each).round(4).tolist() for each in aligned.motion.transforms])
        charts.publish_table(study, "motion", table)
        # One axis serves both, so that a selection in time takes in the shift and the similarity alike.
        percent = 100 * np.nan_to_num(table["similarity"], nan=1)
        lines = [
            Line("similarity (%)", times_s, percent, COLOURS[0], points=True),
            Line("shift (px)", times_s, np.hypot(table["dx_px"], table["dy_px"]), COLOURS[2]),
            Line("not used", times_s[dropped], percent[dropped], COLOURS[1], points=True),
        ]
        charts.publish_chart(
            study, "motion", lines[: 2 + dropped.any()], "Time on the cine's clock (s)", "Similarity (%), shift (px)"
        )

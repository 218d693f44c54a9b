"""The files of ``maps``, and the workflow from a file to them."""

from pathlib import Path

import numpy as np

from ..progress import Progress, silent
from ..settings import ExportSettings, MapSettings
from ..workflows.maps import Maps
from . import common
from .folder import result_folder
from .images import write_image
from .maps_report import CLASSES, maps_sections, status_shares
from .report import write_report
from .tables import write_table


def write_maps(maps: Maps, out: Path, progress: Progress = silent, title: str | None = None) -> None:
    curves, analysis = maps.curves, maps.curves.analysis
    pane, frame = analysis.cine.contrast, analysis.cine.reference_frame
    tables = {
        "tic": curves.curve_table(),
        "markers": curves.marker_table(),
        "motion": curves.aligned.table(curves.union),
        "heterogeneity": maps.heterogeneity,
        "rim_core": curves.rim_core_table(),
        "models": maps.models,
    }
    units = common.marker_units([*maps.maps, *tables["markers"], *tables["rim_core"]], curves.unit)
    summary = common.cine_summary(analysis, curves.settings, pane, MapSettings, ExportSettings) | {
        "baseline_held_at": curves.baseline,
        "status_shares": status_shares(maps),
        "codes": CLASSES,
        "units": {"signal": curves.unit} | units | common.MOTION_UNITS,
        "warnings": maps.warnings,
    }
    progress("Writing", 0.0)
    with result_folder(out, "maps", summary) as staged:
        for name, values in maps.maps.items():
            write_image(staged.path(f"maps/{name}.nrrd"), values, pane.spacing_mm, frame, units[name])
        write_image(staged.path("roi_mask.nrrd"), curves.union.astype(np.uint8), pane.spacing_mm, frame)
        for name, table in tables.items():
            if table:
                write_table(staged.path(f"{name}.csv"), table)
        if curves.settings.export:
            from .dicom import write_parametric_maps

            write_parametric_maps(staged, maps.maps, curves.unit, *analysis.export_source(), frame, progress)
        progress("Writing", 0.5)
        write_report(
            staged.path("report.html"),
            common.report_title("Perfusion maps", analysis.simulated, title),
            maps_sections(maps, tables),
            maps.warnings,
        )
        progress("Writing", 1.0)

"""The files of ``maps``."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from ..kinetics.markers import describe
from ..progress import Progress, silent
from ..settings import ExportSettings, LiverSettings, MapSettings
from ..workflows.fitting import held_level
from ..workflows.maps import Maps
from . import common
from .folder import result_folder
from .images import write_image
from .maps_report import maps_sections, status_shares
from .motion_report import MOTION_UNITS
from .report import write_report
from .tables import write_table


def write_maps(maps: Maps, out: Path, progress: Progress = silent, title: str | None = None) -> None:
    curves = maps.curves
    analysis = curves.analysis
    pane = analysis.cine.contrast
    frame = analysis.cine.reference_frame
    if curves.settings.exports("dicom"):
        analysis.export_source()  # refuses a cine that is not DICOM
    tables = {
        "tic": curves.curve_table(),
        "markers": maps.marker_table(),
        "motion": curves.aligned.table(curves.union),
        "heterogeneity": maps.heterogeneity,
        "rim_core": curves.rim_core_table(),
        "models": maps.models,
    }
    units = common.marker_units(
        [*maps.maps, *tables["markers"], *tables["rim_core"]], curves.unit, curves.settings.model
    )
    summary = common.cine_summary(analysis, curves.settings, pane, MapSettings, LiverSettings, ExportSettings) | {
        "baseline_held_at": held_level(curves.settings),
        "interval_s": analysis.interval_s(curves.aligned, curves.settings),
        "cell_px": maps.pixels.pooled.cells.sides,
        "motion_method": curves.aligned.motion.tracking.method,
        "events": [asdict(event) for event in curves.aligned.events],
        "status_shares": status_shares(maps),
        "codes": {name: describe(name).codes for name in ("status", "pattern")},
        "units": {"signal": curves.unit} | units | MOTION_UNITS,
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
        if curves.settings.exports("dicom"):
            from .dicom import write_dicom_maps

            described = {curves.describe(name): values for name, values in maps.maps.items()}
            write_dicom_maps(staged, described, curves.unit, analysis.cine, progress)
        progress("Writing", 0.5)
        write_report(
            staged.path("report.html"),
            common.report_title("Perfusion maps", analysis.simulated, title),
            maps_sections(maps, tables),
            maps.warnings,
        )
        progress("Writing", 1.0)

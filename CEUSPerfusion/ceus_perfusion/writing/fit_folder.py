"""The files of ``fit``."""

from pathlib import Path

from .. import METHOD_VERSION
from ..core.columns import as_columns
from ..settings import CURVE_SETTINGS
from ..workflows import methods_text
from ..workflows.fit import TableFit
from . import common
from .folder import result_folder
from .report import Section, Table, write_report
from .tables import write_table

_CURVES_PER_TABLE = 6


def write_fit(result: TableFit, out: Path) -> None:
    fitted = result.fitted
    rows = fitted.marker_rows()
    summary = {
        "settings": {name: value for name, value in result.settings.record().items() if name in CURVE_SETTINGS},
        "method_version": METHOD_VERSION,
        "input_sha256": result.digest,
        "units": {"time_s": "s", "signal": result.unit}
        | common.marker_units(result.markers, result.unit, result.settings.model),
        "warnings": result.warnings,
    }
    tables = [
        Table(
            "Markers, with standard errors",
            common.readable_markers(
                as_columns(rows[start : start + _CURVES_PER_TABLE]),
                result.unit,
                result.settings.scale,
                result.settings.model,
            ),
        )
        for start in range(0, len(rows), _CURVES_PER_TABLE)
    ]
    sections = [
        Section("Curves", items=[*common.curve_charts("Curves and their fits", fitted, result.unit), *tables]),
        *common.models_section(result.models, result.unit),
        Section(
            "Methods",
            f"Every sample was fitted, in {result.unit}. {methods_text.fitting_methods(fitted, result.settings)}",
        ),
    ]
    with result_folder(out, "fit", summary) as staged:
        for name, columns in {"tic": fitted.curve_table(), "markers": result.markers, "models": result.models}.items():
            if columns:
                write_table(staged.path(f"{name}.csv"), columns)
        write_report(staged.path("report.html"), "Fitted curves", sections, result.warnings)

"""The files of ``fit``."""

from pathlib import Path

from .. import METHOD_VERSION
from ..core.columns import as_columns
from ..settings import CURVE_SETTINGS
from ..workflows import methods_text
from ..workflows.fit import TableFit
from . import common
from .answers import fit_answer
from .exports import write_curve_figures
from .folder import result_folder
from .report import Section, Table, write_report
from .tables import write_table

_CURVES_PER_TABLE = 6


def write_fit(result: TableFit, out: Path) -> None:
    fitted = result.fitted
    settings = result.settings
    units = common.marker_units(result.markers, result.unit, settings.model)
    summary = {
        "settings": {name: value for name, value in settings.record().items() if name in CURVE_SETTINGS},
        "method_version": METHOD_VERSION,
        "input_sha256": result.digest,
        "units": {"time_s": "s", "signal": result.unit} | units,
        "warnings": result.warnings,
    }
    with result_folder(out, "fit", summary) as staged:
        for name, columns in {"tic": fitted.curve_table(), "markers": result.markers, "models": result.models}.items():
            if columns:
                write_table(staged.path(f"{name}.csv"), columns)
        if settings.exports("figures"):
            write_curve_figures(staged, fitted, result.unit, settings)
        answer = fit_answer(fitted, result.unit)
        write_report(staged.path("report.html"), "Fitted curves", _sections(result), result.warnings, answer)


def _sections(result: TableFit) -> list[Section]:
    limits = result.settings.fixed_limits().get(common.CURVES)
    methods = methods_text.fitting_methods(result.fitted, result.settings)
    return [
        Section("Curves", items=common.report_curve_charts(result.fitted, result.unit, limits)),
        Section("Markers, with standard errors", items=_marker_tables(result)),
        *common.models_section(result.models, result.unit),
        Section("Methods", f"Every sample was fitted, in {result.unit}. {methods}"),
    ]


def _marker_tables(result: TableFit) -> list[Table]:
    rows = result.fitted.marker_rows()
    settings = result.settings
    tables = []
    for start in range(0, len(rows), _CURVES_PER_TABLE):
        markers = as_columns(rows[start : start + _CURVES_PER_TABLE])
        tables.append(Table("", common.readable_markers(markers, result.unit, settings.scale, settings.model)))
    return tables

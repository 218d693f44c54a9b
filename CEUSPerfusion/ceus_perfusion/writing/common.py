"""The tables, summary entries and report sections that several analyses share."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .. import METHOD_VERSION
from ..core.columns import Columns, as_columns
from ..kinetics import Status
from ..kinetics.markers import describe
from ..reading.cine import Pane
from ..settings import CINE_STAGES, Settings, Stage
from ..workflows.analysis import Analysis
from ..workflows.fitting import Fitted
from .report import Chart, Section, Table, Trace, colour_of, shown

_MOST_CURVES_CHARTED = 6
_UNPRINTED_UNITS = ("1", "code")


def cine_summary(analysis: Analysis, settings: Settings, pane: Pane, *stages: type[Stage]) -> dict[str, Any]:
    cine = analysis.cine
    in_force = settings.record(*CINE_STAGES, *stages) | {"reference_frame": cine.reference_frame}
    return {
        "settings": in_force,
        "method_version": METHOD_VERSION,
        "input_sha256": analysis.digest,
        "simulated": analysis.simulated,
        "frames": cine.frames.count,
        "reference_frame": cine.reference_frame,
        "pane": {"x": pane.x, "y": pane.y, "shape": pane.shape, "spacing_mm": pane.spacing_mm},
        "sources": cine.sources,
    }


def report_title(what: str, simulated: bool, study: str | None = None) -> str:
    if simulated:
        what += " of a simulated cine"
    return f"{study}: {what[0].lower()}{what[1:]}" if study else what


def marker_units(names: Iterable[str], signal_unit: str, model: object = None) -> dict[str, str]:
    return {
        name: describe(name, model).unit(signal_unit)
        for name in names
        if name not in ("curve", "part", "model", "delta_aic")
    }


def marker_title(name: str, scale: str | None, model: object = None) -> str:
    marker = describe(name, model)
    # VueBox fits a lognormal to echo power, and its names mean nothing else.
    is_like_vuebox = scale == "linear" and model == "lognormal"
    return f"{marker.title} ({marker.abbreviation})" if marker.abbreviation and is_like_vuebox else marker.title


def with_unit(title: str, unit: str) -> str:
    return title if unit in _UNPRINTED_UNITS else f"{title} ({unit})"


def readable_markers(table: Columns, signal_unit: str, scale: str | None, model: object = None) -> Columns:
    """A marker table turned for reading: one row per marker, with its unit and each curve's value and error."""
    names = [" ".join(cells) for cells in zip(*(table[key] for key in ("curve", "part") if key in table), strict=True)]
    rows = []
    for name, unit in marker_units(table, signal_unit, model).items():
        cells = [Status(value).words if name.endswith("status") else shown(value) for value in table[name]]
        if name.endswith("_se") or all(cell == shown(None) for cell in cells):
            continue
        for index, error in enumerate(table.get(f"{name}_se", ())):
            if 0 < error < np.inf:
                decimals = int(np.clip(1 - np.floor(np.log10(error)), 0, 4))
                cells[index] = f"{table[name][index]:,.{decimals}f} \N{PLUS-MINUS SIGN} {error:,.{decimals}f}"
        row = {"Marker": marker_title(name, scale, model), "Unit": "" if unit in _UNPRINTED_UNITS else unit}
        rows.append(
            row | {f"{curve} " if curve in row else curve: cell for curve, cell in zip(names, cells, strict=True)}
        )
    return as_columns(rows)


def curve_charts(title: str, fitted: Fitted, signal_unit: str) -> list[Chart]:
    fine_s = np.union1d(
        np.linspace(fitted.times_s[0], fitted.times_s[-1], 400), fitted.times_s[:: len(fitted.times_s) // 200 + 1]
    )
    names = list(fitted.curves)
    charts = []
    for start in range(0, len(names), _MOST_CURVES_CHARTED):
        traces = []
        for index, name in enumerate(names[start : start + _MOST_CURVES_CHARTED]):
            colour = colour_of(name, index)
            traces.append(Trace(name, fitted.times_s - fitted.zero_s, fitted.curves[name], "points", colour))
            traces.append(Trace(name, fine_s - fitted.zero_s, fitted.predict(name, fine_s), "line", colour))
        charts.append(Chart(title, "Time (s)", f"Signal ({signal_unit})", traces))
    return charts


def models_section(models: Columns, signal_unit: str) -> list[Section]:
    if not models:
        return []
    units = marker_units(models, signal_unit)
    columns = {with_unit(name, units.get(name, "1")): values for name, values in models.items()}
    columns["status"] = [Status(code).words for code in models["status"]]
    return [
        Section(
            "Models compared",
            "The lower delta_aic, the better; under 2, two models fit equally well.",
            [Table("", columns)],
        )
    ]

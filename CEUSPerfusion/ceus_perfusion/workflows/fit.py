"""``fit``: fit a table of time-intensity curves from another tool."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core.columns import Columns, as_columns
from ..core.quantity import SIGNAL_UNITS
from ..errors import InputError, about
from ..motion.rejection import flashes
from ..reading.cines.frames import digest_files
from ..reading.tables.curves import Curves, read_curves
from ..sampling.signal import echo_power, on_scale
from ..settings import Settings
from ..threads import libraries_on_one_thread
from ..writing import common as common
from . import fitting
from .fitting import Episode, Fitted


@dataclass(frozen=True, eq=False)
class TableFit:
    fitted: Fitted
    settings: Settings
    unit: str
    markers: Columns
    models: Columns
    digest: str
    warnings: list[str]


@libraries_on_one_thread()
def fit_file(table: Path, settings: Settings) -> TableFit:
    read = read_curves(table)
    scale, unit, curves = _on_scale(read, settings, table)
    settings = settings.updated(model=settings.model or settings.usual_model, scale=scale)
    kept = settings.within_span(read.times_s)
    if len(np.unique(read.times_s[kept])) < 5:
        raise InputError(
            f"{table} has too few samples: {kept.sum()} in the span. Give a longer curve, or widen --start and --end."
        )
    times_s = read.times_s[kept]
    curves = {name: curve[kept] for name, curve in curves.items()}
    span_s = float(times_s[0]), float(times_s[-1])
    flash = flashes(np.nan_to_num(list(curves.values())).mean(axis=0), times_s, faintest=0)
    episodes = fitting.episodes_of(times_s, flash, span_s, settings) or [Episode(*span_s, span_s[0], 1)]
    weights = np.where(flash & (settings.model == "replenishment"), 0.0, 1.0)
    with about(table):
        fitted = fitting.fit_named(times_s, weights, curves, episodes, settings)
        models = fitting.compare_models(fitted, weights, settings) if settings.compare_models else {}
    warnings = [*read.warnings, *fitted.flash_hints(flash), *fitted.warnings(not settings.as_published)]
    return TableFit(fitted, settings, unit, as_columns(fitted.marker_rows()), models, digest_files([table]), warnings)


def _on_scale(read: Curves, settings: Settings, table: Path) -> tuple[str | None, str, dict[str, np.ndarray]]:
    """Curves are fitted as they stand, unless a scale or a dynamic range asks for another."""
    in_decibels = {read.units.get(name, "").lower() == "db" for name in read.values}
    if len(in_decibels) > 1:
        raise InputError(f"{table} mixes curves in dB with others. Give each kind a table of its own.")
    if in_decibels == {True}:
        if settings.scale == "grey":
            raise InputError(f"{table} is in dB, not in grey levels. Give --scale db or linear.")
        if settings.scale == "linear":
            return "linear", SIGNAL_UNITS["linear"], {name: echo_power(curve) for name, curve in read.values.items()}
        return "db", SIGNAL_UNITS["db"], read.values
    if settings.scale is None and settings.dynamic_range is None:
        return None, "the table's unit", read.values
    scale = str(settings.for_maps().scale)
    if scale != "grey" and any(((curve < 0) | (curve > 255)).any() for curve in read.values.values()):
        raise InputError(
            f"{table} has values outside 0 to 255, so they are no grey levels. Leave out --dynamic-range and --scale."
        )
    return (
        scale,
        SIGNAL_UNITS[scale],
        {name: on_scale(curve, scale, settings.dynamic_range) for name, curve in read.values.items()},
    )

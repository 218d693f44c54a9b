"""``fit``: fit a table of time-intensity curves from another tool."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core.columns import Columns, as_columns
from ..core.quantity import SIGNAL_UNITS
from ..errors import InputError, about
from ..kinetics.arrival import find_arrival
from ..motion.rejection import flashes
from ..reading.cines.frames import digest_files
from ..reading.tables.curves import Curves, read_curves
from ..sampling.signal import echo_power, on_scale
from ..settings import Settings
from ..writing import common as common
from . import fitting
from .fitting import Episode, Fitted


@dataclass(frozen=True, eq=False)
class TableFit:
    fitted: Fitted
    settings: Settings
    baselines: dict[str, float | None]
    unit: str
    markers: Columns
    models: Columns
    digest: str
    warnings: list[str]


def fit_file(table: Path, settings: Settings) -> TableFit:
    read = read_curves(table)
    scale, unit, curves = _on_scale(read, settings, table)
    settings = settings.updated(model=settings.model or "emg", scale=scale)
    kept = settings.within_span(read.times_s)
    if len(np.unique(read.times_s[kept])) < 5:
        raise InputError(
            f"{table} has too few samples: {kept.sum()} in the span. Give a longer curve, or widen --start and --end."
        )
    times_s, curves = read.times_s[kept], {name: curve[kept] for name, curve in curves.items()}
    span_s, flash = (float(times_s[0]), float(times_s[-1])), np.zeros(len(times_s), bool)
    if settings.model == "replenishment":
        flash = flashes(np.nan_to_num(list(curves.values())).mean(axis=0), times_s, faintest=0)
    episodes = fitting.episodes_of(times_s, flash, span_s, settings) or [Episode(*span_s, span_s[0], 1)]
    baselines = {name: fitting.held_baseline(settings, find_arrival(times_s, curve)) for name, curve in curves.items()}
    weights = np.where(flash, 0.0, 1.0)
    with about(table):
        fitted = fitting.fit_named(times_s, weights, curves, baselines, episodes, settings)
        models = fitting.compare_models(fitted, weights, baselines, settings) if settings.compare_models else {}
    late = [
        line
        for name in curves
        for line in fitting.late_start_warning(settings, baselines[name], f"The curve of {name}")
    ]
    rows, warnings = fitted.marker_rows(), [*read.warnings, *late, *fitted.warnings()]

    return TableFit(fitted, settings, baselines, unit, as_columns(rows), models, digest_files([table]), warnings)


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

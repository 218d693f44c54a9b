"""Time-intensity curves from other tools."""

from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from .long_form import grouping_columns, names_id, side_by_side, times_repeat
from .names import COUNTER_WORDS, may_name_time, stated_unit, time_units, words_of
from .table import Table, TableSource
from .times import read_timed_table

_SPREAD_WORDS = {"sd", "std", "stdev", "stddev", "deviation", "sem", "se", "variance"}
_TRACKING_WORDS = {"shift", "dx", "dy", "rotation", "count", "pixels", "area", "similarity"}
_TRACKING_QUALIFIERS = {"x", "y", "z", "px", "pixel", "mm", "mm2", "deg", "n", "roi"}
_FLAG_WORDS = {"baseline", "used", "valid", "flag"}  # NarNar marks the baseline's frames
_CODES_FOR_MISSING = (-999, -9999, -99999)
_SHORTEST_RUN = 5  # of rising times, that is a curve's and not chance


@dataclass(frozen=True, eq=False)
class Curves:
    times_s: np.ndarray
    values: dict[str, np.ndarray]  # NaN where missing
    units: dict[str, str]  # of the curves whose header states one
    warnings: tuple[str, ...] = ()


def read_curves(source: TableSource) -> Curves:
    """Every column becomes a curve or is named in a warning, unless its values show that it counts or flags rows."""
    timed = read_timed_table(source)
    table = timed.table
    names = [name for name in table.names if name not in timed.clocks]
    groups = grouping_columns(table, names, timed.times_s)
    columns, unused = _curve_columns(table, [name for name in names if name not in groups], timed.times_s)
    if not columns:
        raise InputError(" ".join([f"{table.path} holds times and no curve.", *unused, "Add a column of intensities."]))
    warnings = [*timed.warnings, *unused, *_blank_codes_for_missing(columns)]
    if groups:
        times_s, curves = side_by_side(table, groups, timed.times_s, columns)
    else:
        warnings += _check_one_row_per_time(table, timed.times_s)
        order = np.argsort(timed.times_s, kind="stable")
        times_s = timed.times_s[order]
        curves = {name: (name, values[order]) for name, values in columns.items()}
    units = {name: stated_unit(column) for name, (column, _) in curves.items() if stated_unit(column)}
    return Curves(times_s, {name: values for name, (_, values) in curves.items()}, units, tuple(warnings))


def _curve_columns(table: Table, names: list[str], times_s: np.ndarray) -> tuple[dict[str, np.ndarray], list[str]]:
    """The curves, and a warning for each reason for which columns were left out."""
    curves = {}
    unused = {"an index": list(table.skipped)} if table.skipped else {}
    for name in names:
        values = table.numbers(name) if table.is_numeric(name) else None
        if values is not None and _is_bookkeeping(name, values, times_s):
            continue
        reason = "text" if values is None else _why_no_curve(name, values)
        if reason:
            unused.setdefault(reason, []).append(name)
        elif values is not None:
            curves[name] = values
    return curves, [
        f"Not taken for a curve, being {why}: {', '.join(map(repr, each))}." for why, each in unused.items()
    ]


def _blank_codes_for_missing(curves: dict[str, np.ndarray]) -> list[str]:
    """Statistics programs write a code such as -999 where a value is missing. Returns warnings."""
    coded = []
    for name, values in curves.items():
        is_code = np.isin(values, _CODES_FOR_MISSING)
        if is_code.any() and not (values[~is_code] < values[is_code].max() / 4).any():
            curves[name] = np.where(is_code, np.nan, values)
            coded.append(name)
    return [f"Codes such as -999 were read as missing values in {', '.join(map(repr, coded))}."] if coded else []


def _is_bookkeeping(name: str, values: np.ndarray, times_s: np.ndarray) -> bool:
    """Frame numbers and flags, by both their name and their values."""
    words = set(words_of(name))
    if words and words <= _FLAG_WORDS:
        return bool(np.isin(values, (0, 1)).all())
    steps = np.diff(values[np.lexsort((values, times_s))])
    counts = not (values % 1).any() and bool(steps.any()) and bool((steps >= 0).all())
    return counts and bool(words & COUNTER_WORDS)


def _why_no_curve(name: str, values: np.ndarray) -> str | None:
    words = set(words_of(name))
    if np.isnan(values).all():
        return "empty"
    if words & _SPREAD_WORDS:
        return "a spread"
    if words & _TRACKING_WORDS and words <= _TRACKING_WORDS | _TRACKING_QUALIFIERS:
        return "about the ROI's place or size"
    if len(words) > 1 and may_name_time(name) and time_units(name):
        return "a time"
    is_ramp = len(values) > _SHORTEST_RUN and bool((np.diff(values) == 1).all())
    is_count = bool(words) and words <= COUNTER_WORDS and not (values % 1 > 0).any()
    is_one_id = names_id(name) and np.ptp(values) == 0 and values[0] > 0
    if is_ramp or is_count or is_one_id:
        return "an index"
    return None


def _check_one_row_per_time(table: Table, times_s: np.ndarray) -> list[str]:
    """Refuses stacked curves that no column tells apart, which would be fitted as one. Returns warnings."""
    remedy = "Give each curve a column of its own, or add a column roi that names each row's curve"
    repeats = len(times_s) - len(np.unique(times_s))
    restarts = np.flatnonzero(np.diff(times_s) < 0) + 1
    if restarts.size:
        run_lengths = np.sort(np.diff([0, *restarts, len(times_s)]))
        if repeats or min(run_lengths[-2], run_lengths.mean()) >= _SHORTEST_RUN:
            raise InputError(f"{table.where(int(restarts[0]))}: time starts again. {remedy}.")
        return ["The rows were not in the order of time, and were sorted."]
    if not repeats:
        return []
    frames = [name for name in table.names if set(words_of(name)) in ({"frame"}, {"frame", "number"})]
    is_frame_by_frame = any(len(set(table.text(name))) == len(table) for name in frames)
    if times_repeat(times_s) and not is_frame_by_frame:
        first = int(np.argmax(np.diff(times_s) == 0)) + 1
        raise InputError(
            f"{table.where(first)}: the time repeats, as in {repeats:,} of {len(times_s):,} rows. {remedy}; or give "
            "the times more decimals."
        )
    return [f"Rows that repeat an earlier row's time were used as they are: {repeats:,}."]

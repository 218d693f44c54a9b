"""Which column of a table is time, and its values in seconds."""

import re
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from .cells import CLOCK, is_missing, is_number, is_value, tidy
from .names import COUNTER_WORDS, may_name_time, names_time, stated_unit, time_likelihood, time_units, words_of
from .table import Table, TableSource, read_table

# An exam is sampled more often than this, and lasts between these, if its times are seconds.
_LONGEST_STEP_S = 20
_SHORTEST_SPAN_S = 5
_LONGEST_SPAN_S = 1800
_LATEST_START_S = 3600  # after an injection; no bubble lasts so long
_CLOCKS_AGREE = 0.02  # of the span, which allows for rounding
_IN_STEP = 0.999  # the correlation of two clocks
_MOSTLY = 0.9  # of a clock's steps go one way; in a long table, the rest are where the next curve starts


@dataclass(frozen=True, eq=False)
class TimedTable:
    table: Table  # without the totals and remarks below the last time
    times_s: np.ndarray
    clocks: tuple[str, ...]  # the columns that hold times; the first is the one used
    warnings: tuple[str, ...]


def read_timed_table(source: TableSource) -> TimedTable:
    table = read_table(source, time_likelihood, numeric_key=True, units=True)
    name, *others = _time_columns(table)
    table = _without_rows_below(table, name)
    times_s = _seconds(table, name)
    if len(times_s) > 1 and not np.ptp(times_s):
        raise InputError(f"{table.path}: column {name!r} is the same in every row. Give each row's own time.")
    warnings = []
    if not _has_unit(table, name):
        _check_seconds_likely(table, name, times_s)
        warnings.append("The time column states no unit, and was read as seconds.")
    clocks = [other for other in others if _is_another_clock(table, other, times_s)]
    for other in clocks:
        _check_clocks_agree(table, name, other, times_s)
    if clocks:
        warnings.append(f"Times are those of column {name!r}, and not of {', '.join(map(repr, clocks))}.")
    if times_s.min() > _LATEST_START_S:
        times_s = np.round(times_s - times_s.min(), 6)
        warnings.append("The times begin over an hour after 0, as a clock's do, so they count from the first one.")
    return TimedTable(table, times_s, (name, *clocks), tuple(warnings))


def _time_columns(table: Table) -> list[str]:
    """The likeliest first. A curve may be called T or S, so the values count too."""

    def likelihood(name: str) -> tuple[bool, ...]:
        says_it_all = names_time(name) and len(words_of(name)) > 1 and bool(time_units(name))
        return _is_time_s(name), says_it_all, _runs_one_way(table, name), _has_unit(table, name), names_time(name)

    names = [name for name in table.names if names_time(name) or (may_name_time(name) and _runs_one_way(table, name))]
    if not names:
        raise InputError(
            f"{table.path} has no column of times. Head one time_s, or Time with its unit: s, ms, min or mm:ss. "
            "Frame numbers are no times: divide them by the frame rate."
        )
    return sorted(names, key=likelihood, reverse=True)


def _is_time_s(name: str) -> bool:
    return words_of(name) == ["time", "s"]


def _is_clock(table: Table, name: str) -> bool:
    return any(CLOCK.fullmatch(tidy(cell)) for cell in table.text(name) if ":" in cell)


def _has_unit(table: Table, name: str) -> bool:
    return bool(time_units(name)) or _is_clock(table, name)


def _runs_one_way(table: Table, name: str) -> bool:
    """As a clock does, and no curve with noise or a wash-out."""
    timed = table.take(np.array([is_value(cell) for cell in table.text(name)]))
    if len(timed) < 2:
        return False
    steps = np.diff(_as_written(timed, name))
    return bool(steps.any() and max(np.mean(steps >= 0), np.mean(steps <= 0)) >= _MOSTLY)


def _is_another_clock(table: Table, name: str, times_s: np.ndarray) -> bool:
    """A smooth curve may run one way too, so T or S must also keep step with the time."""
    if not _runs_one_way(table, name):
        return False
    return len(name) > 1 or abs(np.corrcoef(_as_written(table, name), times_s)[0, 1]) > _IN_STEP


def _without_rows_below(table: Table, name: str) -> Table:
    """Totals and remarks may follow the last time. Plain numbers may not: they are samples that lack one."""
    starts_with_digit = [bool(re.match(r"[-+.,]*\d", tidy(cell))) for cell in table.text(name)]
    if not any(starts_with_digit):
        if len(table.names) > len(table) + 2 and all(map(is_value, table.names[1:])):
            raise InputError(f"{table.path} has its times along a row. Transpose it, so that each curve is a column.")
        raise InputError(f"{table.path}: column {name!r} holds no times. Fill it in, with one row for each time.")
    end = int(np.flatnonzero(starts_with_digit)[-1]) + 1
    for index in range(end, len(table)):
        filled = [cell for cell in table.cells[index].tolist() if not is_missing(cell)]
        if filled and all(map(is_number, filled)):
            raise InputError(f"{table.where(index, name)}: there is no time. Fill it in, or delete the row.")
    return table.take(slice(end))


def _as_written(table: Table, name: str) -> np.ndarray:
    """Numbers as they stand, and mm:ss in seconds."""
    if _is_clock(table, name):
        return np.array([_clock_s(cell) for cell in table.text(name)])
    return table.numbers(name)


def _clock_s(cell: str) -> float:
    clock = CLOCK.fullmatch(tidy(cell))
    if clock is None:
        return 0.0 if cell == "0" else np.nan
    seconds = 3600 * int(clock["hours"] or 0) + 60 * int(clock["minutes"]) + float(clock["seconds"].replace(",", "."))
    return round(-seconds if clock["sign"] else seconds, 9)


def _seconds(table: Table, name: str) -> np.ndarray:
    cells = table.text(name)
    values = _as_written(table, name)
    if np.isnan(values).any():
        index = int(np.isnan(values).argmax())
        cause = "there is no time" if is_missing(cells[index]) else f"{cells[index][:20]!r} is not a time"
        raise InputError(f"{table.where(index, name)}: {cause}. Give every row a number, or every row mm:ss.")
    if _is_clock(table, name):
        _check_clock_format(table, name, values)
        return values
    units = time_units(name)
    if len(units) > 1 or (not units and (stated_unit(name) or {"h", "m", "mm"} & set(words_of(name)))):
        raise InputError(f"{table.path}: column {name!r} is not in s, ms or min. Convert it, and head it time_s.")
    if units == {60.0} and _are_minutes_dot_seconds(values):
        raise InputError(
            f"{table.path}: column {name!r} skips from .59 to the next minute, as if 1.30 stood for 1:30. Write it "
            "with a colon, or give seconds."
        )
    return np.round(values * units.pop(), 12) if units else values


def _are_minutes_dot_seconds(minutes: np.ndarray) -> bool:
    """True decimals would go on past .59, where these jump to the next minute."""
    hundredths = np.round(100 * np.unique(minutes), 6)
    if len(hundredths) < 2 or (hundredths % 1).any() or (hundredths % 100 >= 60).any():
        return False
    steps = np.diff(hundredths)
    usual = np.median(steps)
    return bool(usual < 30 and (steps == usual + 100 - 60).any())


def _check_clock_format(table: Table, name: str, times_s: np.ndarray) -> None:
    """Two parts are minutes and seconds, and three start with hours."""
    words = set(words_of(name))
    has_hours = any(cell.count(":") == 2 for cell in table.text(name))
    if has_hours:
        is_minutes_first = bool(re.search(r"(?<![a-z:])(mm?|min):s\w*:", name.lower()))
        is_other = is_minutes_first or (len(times_s) > 2 and not (times_s % 60).any())  # as Excel saves a typed 01:30
    else:
        is_other = bool(words & {"h", "hh"}) and "ss" not in words
    if is_other:
        raise InputError(
            f"{table.path}: column {name!r} may not be mm:ss or hh:mm:ss, since Excel takes minutes for hours and "
            "some tools count frames last. Give seconds, and head it time_s."
        )


def _check_seconds_likely(table: Table, name: str, times: np.ndarray) -> None:
    steps = np.diff(np.unique(times))
    if not steps.size:
        return
    frames = [other for other in table.names if "frame" in words_of(other) and table.text(other) == table.text(name)]
    is_counted = bool(frames or COUNTER_WORDS & set(words_of(name))) and not (times % 1).any()
    if np.ptp(times) > _LONGEST_SPAN_S or np.median(steps) > _LONGEST_STEP_S:
        other = "ms"
    elif is_counted or (np.median(steps) == 1 and not (times % 1).any()):
        other = "frame numbers"
    elif np.ptp(times) < _SHORTEST_SPAN_S:
        other = "minutes"
    else:
        return
    raise InputError(
        f"{table.path}: column {name!r} states no unit, and may be {other}. If it holds times, head it time_s, "
        "time_ms or time_min."
    )


def _check_clocks_agree(table: Table, name: str, other: str, times_s: np.ndarray) -> None:
    """The same clock from another zero is harmless, and a column that states less gives way."""
    if _has_unit(table, name) and not _has_unit(table, other):
        return
    if _is_time_s(name) and words_of(other)[:2] != ["time", "s"]:  # pandas names a second one time_s.1
        return
    drift_s = np.ptp(_seconds(table, other) - times_s)
    if drift_s > _CLOCKS_AGREE * np.ptp(times_s):
        raise InputError(
            f"{table.path}: columns {name!r} and {other!r} give different times. Head only the right one time_s."
        )

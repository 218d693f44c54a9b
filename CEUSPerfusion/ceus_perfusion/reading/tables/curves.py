"""Time-intensity curves from other tools, and a cine's frame times."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...errors import InputError
from .cells import CLOCK, MISSING, is_number
from .table import Table, read_table

_SECONDS = (
    dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0)
    | dict.fromkeys(("ms", "msec", "millisecond", "milliseconds"), 1e-3)
    | dict.fromkeys(("min", "mins", "minute", "minutes"), 60.0)
)
_TIME_WORDS = {"time", "times", "t", "timestamp", "timestamps", "zeit", "temps", "tiempo", "tempo", "elapsed"}
_QUALIFIERS = {"absolute", "abs", "relative", "rel", "interval", "frame", "array", "stamp", "point", "points", "in",
               "acquisition", "trigger", "video", "clip", "h", "hh", "m", "mm", "ss"}  # fmt: skip
_NOT_CURVES = {"frame", "frames", "index", "idx", "shift", "sd", "std", "stdev", "stddev", "deviation", "sem", "se",
               "variance", "dx", "dy", "rotation", "used", "count", "pixels"}  # fmt: skip
_COUNTERS = {"id", "sample", "point", "number", "row", "image"}
_UNIT = re.compile(r"[(\[]([^()\[\]]+)[)\]]\s*$|[\s_](db)$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Curves:
    times_s: np.ndarray
    values: dict[str, np.ndarray]  # NaN where missing
    units: dict[str, str]  # of the curves whose header states one
    warnings: tuple[str, ...] = ()


def read_curves(path: Path | str) -> Curves:
    table, times_s, notes = _timed_table(path)
    if (np.diff(times_s) < 0).any():
        if len(np.unique(times_s)) < len(times_s):
            raise InputError(
                f"{table.where(int(np.argmax(np.diff(times_s) < 0)) + 1)}: time starts again. "
                "Give each curve a column of its own, beside one column of times."
            )
        notes += ("The rows were not in the order of time, and were sorted.",)
    order = np.argsort(times_s, kind="stable")
    values = {}
    for name in table.names:
        words = _words(name)
        if _is_time(name) or _NOT_CURVES & set(words):
            continue
        if not table.is_numeric(name):
            notes += (f"Column {name!r} holds text, and is not taken for a curve.",)
            continue
        curve = table.numbers(name)[order]
        is_flag = words == ["baseline"] and np.isin(curve, (0, 1)).all()  # NarNar marks the baseline's frames
        is_counter = set(words) <= _COUNTERS and (np.diff(curve) == 1).all()
        if np.isfinite(curve).any() and not is_flag and not is_counter:
            values[name] = curve
    if not values:
        raise InputError(f"{path} holds times and no curve. Add a column of intensities beside them.")
    units = {name: re.sub("(?i)^db$", "dB", match[1] or match[2]) for name in values if (match := _UNIT.search(name))}
    return Curves(times_s[order], values, units, notes)


def read_times(path: Path) -> np.ndarray:
    return _timed_table(path)[1]


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|S$)", " ", name).lower())


def _is_time(name: str) -> bool:
    words = set(_words(name[:80]))
    is_named = words & _TIME_WORDS or words & (_SECONDS.keys() - {"min", "second"}) or {"mm", "ss"} <= words
    return bool(is_named) and words <= _TIME_WORDS | _QUALIFIERS | _SECONDS.keys()


def _timed_table(path: Path | str) -> tuple[Table, np.ndarray, tuple[str, ...]]:
    table = read_table(path, _is_time, numeric_key=True, units=True)
    names = sorted(filter(_is_time, table.names), key=lambda name: (_words(name) != ["time", "s"], not _unit_s(name)))
    if not names:
        raise InputError(f"{path} has no column of times. Head one time_s, or Time with its unit: s, ms, min or mm:ss.")
    name, cells = names[0], table.text(names[0])
    timed = [index for index, cell in enumerate(cells) if re.match(r"[-+.,\N{MINUS SIGN}]*\d", cell)]
    if not timed:
        raise InputError(f"{path}: column {name!r} holds no times. Fill it in.")
    table = table.take(slice(timed[-1] + 1))  # totals and remarks may follow
    times_s, notes = _seconds(table, name)
    for other in names[1:]:  # the same clock from another zero is harmless
        if bool(_unit_s(other)) == bool(_unit_s(name)) and _words(name) != ["time", "s"]:
            drift_s = np.ptp(_seconds(table, other)[0] - times_s)
            if drift_s > 0.02 * np.ptp(times_s):
                raise InputError(
                    f"{path}: columns {name!r} and {other!r} give different times. Head the right one time_s."
                )
    return table, times_s, notes


def _unit_s(name: str) -> float | None:
    return next((_SECONDS[word] for word in _words(name) if word in _SECONDS), None)


def _seconds(table: Table, name: str) -> tuple[np.ndarray, tuple[str, ...]]:
    cells = table.text(name)
    is_clock = any(map(CLOCK.fullmatch, cells))
    for index, cell in enumerate(cells):
        if cell.lower() in MISSING or not (CLOCK.fullmatch(cell) or (cell == "0" if is_clock else is_number(cell))):
            shown = f"{cell[:20]!r} is not a time" if re.match(r"\W*\d", cell) else "there is no time"
            raise InputError(f"{table.where(index, name)}: {shown}. Give every row a number, or every row mm:ss.")
    if is_clock:
        return np.array([_clock_s(cell) for cell in cells]), ()
    values = table.numbers(name)
    if np.isnan(values).any():
        raise InputError(f"{table.where(int(np.isnan(values).argmax()), name)}: the time is infinite. Correct it.")
    if unit_s := _unit_s(name):
        return values / 1000 if unit_s < 1 else values * unit_s, ()
    if np.ptp(values) > 1800 or (len(values) > 1 and np.median(abs(np.diff(values))) > 20):
        raise InputError(f"{table.path}: column {name!r} states no unit, and may be ms. Head it time_s or time_ms.")
    return values, ("The time column states no unit, and was read as seconds.",)


def _clock_s(cell: str) -> float:
    match = CLOCK.fullmatch(cell)
    sign, hours, minutes, seconds = match.groups("0") if match else ("", "0", "0", "0")
    return round((-1 if sign else 1) * (3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", "."))), 9)

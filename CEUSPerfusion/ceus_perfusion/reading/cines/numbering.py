"""Frames that are one file each, and are told apart by the numbers in their names."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...errors import InputError


def natural_order(path: Path) -> list[tuple[float, str]]:
    """frame2 before frame10."""
    return [(int(digits or -1), text) for digits, text in re.findall(r"(\d*)(\D*)", str(path).casefold())]


def one_series(paths: Sequence[Path], kind: str) -> list[Path]:
    by_pattern: dict[str, list[Path]] = {}
    for path in sorted(paths, key=natural_order):
        by_pattern.setdefault(re.sub(r"\d+", "#", path.name.casefold()), []).append(path)
    frames, *others = sorted(by_pattern.values(), key=len, reverse=True)
    most_strays = max(1, len(frames) // 4) if len(frames) > 1 else 0
    if others and len(others[0]) > most_strays:
        raise _several_series(frames[0], others[0][0], kind)
    return _in_decimal_order(frames)


def _in_decimal_order(paths: list[Path]) -> list[Path]:
    """Names may hold times, of which t0.25 comes before t0.5. A fraction never ends in 0 where others are shorter."""
    decimals = [re.fullmatch(r"\D*(\d+)\.(\d+)\D*", path.stem) for path in paths]
    parts = [match.groups() for match in decimals if match]
    if len(parts) < len(paths) or any(len(fraction) > 1 and fraction.endswith("0") for _, fraction in parts):
        return paths
    return [paths[place] for place in np.argsort([float(".".join(each)) for each in parts], kind="stable")]


def _several_series(first: Path, other: Path, kind: str) -> InputError:
    return InputError(
        f"{first.parent} holds more than one series of {kind}, such as {first.name} and {other.name}. "
        "Keep one cine's numbered frames in a folder of their own."
    )


def frame_numbers(paths: Sequence[Path], are_timed: bool, kind: str) -> np.ndarray | None:
    """The number in the names that counts the frames. Two that share that job are two axes, as in t03_c2.png."""
    numbers = np.array([re.findall(r"\d+", path.stem) for path in paths], float)
    changing = np.flatnonzero(np.ptp(numbers, axis=0))
    counters = [place for place in changing if (np.diff(numbers[:, place]) > 0).all()]
    if counters:
        return _clock_in_seconds(numbers[:, counters[0]])
    if len(changing) == 1:
        repeat = int(np.argmin(np.diff(numbers[:, changing[0]])))
        raise InputError(
            f"{paths[0].parent} holds two {kind} of one number, such as {paths[repeat].name} and "
            f"{paths[repeat + 1].name}. Keep one cine's numbered frames in a folder of their own."
        )
    if len(changing) > 1:
        between = "".join(re.split(r"\d+", paths[0].stem)[changing[0] + 1 : changing[-1] + 1])
        is_clock = not re.search(r"[^\W_]", between) and (between == "." or len(changing) > 2 or are_timed)
        if not is_clock:
            scarcer = min(changing, key=lambda place: len(set(numbers[:, place])))
            raise _several_series(paths[0], paths[int(np.argmax(numbers[:, scarcer] != numbers[0, scarcer]))], kind)
    return None


def _clock_in_seconds(numbers: np.ndarray) -> np.ndarray:
    """A time of day such as 101559 is followed by 101600, and no frame is missing between them."""
    hours, rest = np.divmod(numbers, 10_000)
    minutes, seconds = np.divmod(rest, 100)
    as_clock = 3600 * hours + 60 * minutes + seconds
    is_clock = (minutes < 60).all() and (seconds < 60).all() and len(set(np.diff(as_clock))) == 1
    return as_clock if is_clock and len(set(np.diff(numbers))) > 1 else numbers

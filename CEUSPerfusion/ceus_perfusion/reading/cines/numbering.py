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
    return frames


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
        return numbers[:, counters[0]]
    if len(changing) > 1:
        between = "".join(re.split(r"\d+", paths[0].stem)[changing[0] + 1 : changing[-1] + 1])
        is_clock = not re.search(r"[^\W_]", between) and (between == "." or len(changing) > 2 or are_timed)
        if not is_clock:
            scarcer = min(changing, key=lambda place: len(set(numbers[:, place])))
            raise _several_series(paths[0], paths[int(np.argmax(numbers[:, scarcer] != numbers[0, scarcer]))], kind)
    return None

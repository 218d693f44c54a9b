"""The settings of following the tissue and choosing frames."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from math import inf
from typing import Any, NamedTuple

from .. import parsing
from ..parsing import number
from .stage import Stage, choice, setting


class Correction(NamedTuple):
    """Where a user saw a piece of tissue on one frame. Axes are in the order of the array."""

    frame: int
    point: tuple[float, ...]  # on the reference frame's contrast pane, such as an ROI's centre
    shift_px: tuple[float, ...]  # from there to where it lies on this frame

    def __str__(self) -> str:
        numbers = (*self.point[::-1], *self.shift_px[::-1])
        return f"{self.frame}:" + ",".join(f"{round(each, 2):g}" for each in numbers)


def _read_corrections(text: str) -> list[Correction]:
    """In the order of their frames. Of two on one frame, the later holds."""
    by_frame = {}
    for part in re.findall(r"[^;\s]+", re.sub(r"\s*([:,])\s*", r"\1", text)):
        frame, _, rest = part.partition(":")
        numbers = [number()(each) for each in rest.split(",")]
        if len(numbers) not in (4, 6):
            raise ValueError
        axes = len(numbers) // 2
        correction = Correction(parsing.whole_number(frame), tuple(numbers[:axes][::-1]), tuple(numbers[axes:][::-1]))
        by_frame[correction.frame] = correction
    return sorted(by_frame.values())


def _corrections(value: Any) -> str:
    """They are kept as text, so that what a result records can be given to the command as it stands."""
    is_list = isinstance(value, Iterable) and not isinstance(value, str)
    try:
        return " ".join(map(str, _read_corrections(" ".join(map(str, value)) if is_list else str(value))))
    except ValueError:
        raise ValueError("FRAME:X,Y,DX,DY for each corrected frame, such as 120:80,64,3,-7.5") from None


@dataclass(frozen=True)
class MotionSettings(Stage):
    """How the tissue is followed."""

    # fmt: off
    motion: str | None = choice(
        None, "Motion correction", "How the tissue is followed. Default: auto, which deforms it only where needed",
        "auto", "deformable", "rigid", "translation", "affine", "kcf", "none", mixing="warn")
    corrections: str = setting(
        "", "Corrections by hand", "On FRAME, the tissue at X,Y of the reference frame's contrast pane lies DX,DY "
        "pixels from there. Several are parted by spaces", _corrections, "FRAME:X,Y,DX,DY", mixing="allow")
    # fmt: on

    def hand_corrections(self) -> list[Correction]:
        return _read_corrections(self.corrections)


@dataclass(frozen=True)
class FrameSettings(Stage):
    """Which frames are measured."""

    # fmt: off
    start: float | None = setting(
        None, "Start", "Leave out frames before this time on the cine's clock", number(), "S", "s")
    end: float | None = setting(
        None, "End", "Leave out frames after this time on the cine's clock", number(), "S", "s", mixing="warn")
    exclude: tuple[int, ...] = setting(
        (), "Dropped frames", "Frames to leave out, such as 3,10-14", parsing.frames, "FRAMES")
    include: tuple[int, ...] = setting(
        (), "Restored frames", "Frames to keep although they look out of plane",
        parsing.frames, "FRAMES")
    out_of_plane: str = choice(
        "drop", "Out-of-plane frames", "What to do with frames that show other tissue than the "
        "reference frame", "drop", "keep", mixing="warn")
    events: str = choice(
        "handle", "Events", "What to do about a change of gain or view, a flash in a bolus and the like",
        "handle", "ignore", mixing="warn")
    shadows: str = choice(
        "hide", "Shadows", "Whether what lies in an acoustic shadow is missing data", "hide", "keep",
        mixing="warn")
    # fmt: on

    def within_span(self, times_s: Any) -> Any:
        start_s = -inf if self.start is None else self.start
        end_s = inf if self.end is None else self.end
        return (times_s >= start_s - 1e-6) & (times_s <= end_s + 1e-6)

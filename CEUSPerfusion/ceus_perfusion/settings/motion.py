"""The settings of following the tissue and choosing frames."""

from dataclasses import dataclass
from math import inf
from typing import Any

from .. import parsing
from ..parsing import number
from .stage import Stage, choice, setting


@dataclass(frozen=True)
class MotionSettings(Stage):
    """How the tissue is followed."""

    # fmt: off
    motion: str | None = choice(
        None, "Motion correction", "How the tissue around the ROI is followed. Default: rigid",
        "rigid", "translation", "affine", "kcf", "none")
    # fmt: on


@dataclass(frozen=True)
class FrameSettings(Stage):
    """Which frames are measured."""

    # fmt: off
    start: float | None = setting(
        None, "Start", "Leave out frames before this time on the cine's clock", number(), "S", "s")
    end: float | None = setting(
        None, "End", "Leave out frames after this time on the cine's clock", number(), "S", "s")
    exclude: tuple[int, ...] = setting(
        (), "Dropped frames", "Frames to leave out, such as 3,10-14", parsing.frames, "FRAMES")
    include: tuple[int, ...] = setting(
        (), "Restored frames", "Frames to keep although they look out of plane",
        parsing.frames, "FRAMES")
    out_of_plane: str = choice(
        "drop", "Out-of-plane frames", "What to do with frames that show other tissue than the "
        "reference frame", "drop", "keep")
    # fmt: on

    def within_span(self, times_s: Any) -> Any:
        start_s = -inf if self.start is None else self.start
        end_s = inf if self.end is None else self.end
        return (times_s >= start_s - 1e-6) & (times_s <= end_s + 1e-6)

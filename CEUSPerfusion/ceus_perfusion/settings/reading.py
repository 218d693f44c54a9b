"""The settings of reading a cine."""

from dataclasses import dataclass
from pathlib import Path

from .. import parsing
from ..parsing import number
from .stage import Stage, setting

SIDES = ("left", "right", "top", "bottom", "whole")


@dataclass(frozen=True)
class ReadSettings(Stage):
    """What a file does not say of itself."""

    # fmt: off
    contrast_pane: str | tuple[int, int, int, int] | None = setting(
        None, "Contrast pane", "left, right, top, bottom, whole or X,Y,W,H. Default: found from the pixels",
        parsing.either(parsing.word(*SIDES), parsing.box), "SIDE")
    fps: float | None = setting(
        None, "Frame rate", "Frames a second. Default: the file's own times",
        number(0.001, 10_000), "N", "1/s")
    times: Path | None = setting(
        None, "Frame times", "A table with one row per frame and a column time_s; its zero is kept",
        Path, "FILE")
    spacing: float | tuple[float, ...] | None = setting(
        None, "Pixel size", "The side of a pixel, its height and width as 0.2,0.3, or a voxel's as "
        "SLICE,HEIGHT,WIDTH. Default: from the file",
        parsing.per_axis(0.001, 10), "MM", "mm")
    b_mode: Path | None = setting(
        None, "B-mode series", "The B-mode series that goes with a contrast series, frame for frame",
        Path, "SERIES")
    reference_frame: int | None = setting(
        None, "Reference frame", "The frame that ROIs and maps lie on, from 0. Default: the brightest",
        parsing.whole_number, "N")
    # fmt: on

"""The settings of the recipes' features."""

from dataclasses import dataclass
from pathlib import Path

from .. import parsing
from ..parsing import number
from .stage import Stage, choice, setting


@dataclass(frozen=True)
class WindowSettings(Stage):
    """The span that every case shares."""

    # fmt: off
    window: float | None = setting(
        None, "Window", "The span that features are measured over. Default: 60 from a given time "
        "zero, 40 from the arrival", number(1, 3600), "S", "s")
    # fmt: on


@dataclass(frozen=True)
class LesionSettings(Stage):
    """The outlines and the hot spot."""

    # fmt: off
    b_mode_scribbles: Path | None = setting(
        None, "B-mode scribbles", "Scribbles for the B-mode pane. Default: the contrast pane's",
        Path, "MASK")
    b_mode_roi: Path | None = setting(
        None, "B-mode outline", "The lesion in the B-mode pane. Default: the contrast pane's",
        Path, "MASK")
    slice: int | None = setting(
        None, "Slice", "The slice of a series of volumes that the lesion is measured on, from 0",
        parsing.whole_number, "N", mixing="allow")
    segmenter: str | None = choice(
        None, "Outline method", "How scribbles become an outline. Default: learned", "learned", "grabcut",
        mixing="warn")
    hot_spot: float | str = setting(
        2.0, "Hot spot", "The side of the brightest square, whose curve is measured, or whole",
        parsing.either(parsing.word("whole"), number(0.1, 100)), "MM", "mm")
    # fmt: on

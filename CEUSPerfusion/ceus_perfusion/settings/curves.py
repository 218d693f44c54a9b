"""The settings of curves and their fits."""

from dataclasses import dataclass
from pathlib import Path

from .. import parsing
from ..parsing import number
from .stage import Stage, choice, setting

MODEL_NAMES = ("emg", "gamma-variate", "piecewise", "lognormal", "ldrw", "replenishment")


@dataclass(frozen=True)
class SignalSettings(Stage):
    """From luminance to the signal."""

    # fmt: off
    dynamic_range: float | None = setting(
        None, "Dynamic range", "The scanner's contrast dynamic range, as shown on its screen",
        number(5, 150), "DB", "dB")
    scale: str | None = choice(
        None, "Scale", "Displayed grey level, decibels or linear echo power. Default: grey; with a "
        "dynamic range, linear for maps and db for a lesion", "grey", "db", "linear")
    colour_bar: tuple[int, int, int, int] | None = setting(
        None, "Colour bar", "The on-screen bar through which a tint is undone. Default: found",
        parsing.box, "X,Y,W,H", "px")
    # fmt: on


@dataclass(frozen=True)
class SamplingSettings(Stage):
    """From frames to samples."""

    # fmt: off
    smooth: float | None = setting(
        None, "Smoothing", "Full width at half maximum over which pixels are pooled. Default: 0; on "
        "the linear scale, enough to pool single bubbles", number(0, 20), "MM", "mm")
    interval: float = setting(
        1.0, "Interval", "Frames within an interval are averaged; 0 keeps every frame",
        number(0, 600), "S", "s")
    # fmt: on


@dataclass(frozen=True)
class FitSettings(Stage):
    """From samples to markers."""

    # fmt: off
    model: str | None = choice(
        None, "Model", "The curve that is fitted. Default: emg; piecewise for a lesion", *MODEL_NAMES)
    baseline: str | float = setting(
        "auto", "Baseline", "auto (fitted, but 0 where the clip starts after the arrival), fit, "
        "or a level on the chosen scale", parsing.either(parsing.word("auto", "fit"), number()), "LEVEL")
    time_zero: float | None = setting(
        None, "Time zero", "The injection, on the cine's clock. Default: maps count from the cine's zero, "
        "features from the lesion's arrival", number(), "S", "s", mixing="clock")
    # fmt: on


@dataclass(frozen=True)
class MapSettings(Stage):
    """What regions and models are compared."""

    # fmt: off
    reference_roi: Path | None = setting(
        None, "Reference ROI", "A mask of normal tissue to compare the ROIs with", Path, "MASK")
    compare_models: bool = setting(
        False, "Compare models", "Also fit every bolus model to the mean curves", parsing.flag, "")
    # fmt: on

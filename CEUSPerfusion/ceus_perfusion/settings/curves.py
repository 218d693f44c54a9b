"""The settings of curves and their fits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import parsing
from ..parsing import number
from .stage import Description, Stage, choice, setting


class _ModelNames(Sequence[str]):
    """Those of kinetics/models.py. It is read only when asked, so that --help loads no numerical library."""

    def __getitem__(self, index: Any) -> Any:
        return self._names()[index]

    def __len__(self) -> int:
        return len(self._names())

    @staticmethod
    def _names() -> tuple[str, ...]:
        from ..kinetics.models import MODELS

        return tuple(MODELS)


MODEL_NAMES = _ModelNames()


def _model(value: Any) -> Any:
    """A built-in model's name, or a user's own model as it stands."""
    return value if hasattr(value, "own_quantities") else parsing.word(*MODEL_NAMES)(value)


_MODEL = Description(
    "Model",
    "The curve that is fitted, such as emg, gamma-variate, lognormal or replenishment. "
    "Default: recirculation; piecewise for a lesion",
    _model,
    "NAME",
    choices=MODEL_NAMES,
)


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
        None, "Smoothing", "Pool pixels by a Gaussian this wide at half maximum; 0 pools none. Default: adaptive, "
        "as far as the noise needs and never across an edge", number(0, 20), "MM", "mm")
    interval: float | None = setting(
        None, "Interval", "Frames within an interval are averaged; 0 keeps every frame. Default: 1, and less where "
        "the bolus is fast", number(0, 600), "S", "s")
    # fmt: on


@dataclass(frozen=True)
class FitSettings(Stage):
    """From samples to markers."""

    # fmt: off
    model: Any = field(default=None, metadata={"about": _MODEL})
    baseline: str | float = setting(
        "auto", "Baseline", "auto (measured before the arrival), fit, or a level on the chosen scale",
        parsing.either(parsing.word("auto", "fit"), number()), "LEVEL")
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

"""From a pixel's luminance to the signal that is fitted."""

from dataclasses import dataclass

import numpy as np

from ..core.quantity import SIGNAL_UNITS

_SATURATED_GREY = 252  # not 255, as compression ripples a white patch


@dataclass(frozen=True, eq=False)
class Signal:
    scale: str
    dynamic_range: float | None
    grey: np.ndarray  # the displayed grey level of each luminance, a tint undone

    @property
    def unit(self) -> str:
        return SIGNAL_UNITS[self.scale]

    @property
    def of_luminance(self) -> np.ndarray:
        return on_scale(self.grey, self.scale, self.dynamic_range).astype(np.float32)

    @property
    def saturated_luminance(self) -> int:
        return int(np.argmax(self.grey >= min(_SATURATED_GREY, self.grey.max())))


def on_scale(grey: np.ndarray, scale: str, dynamic_range: float | None) -> np.ndarray:
    if scale == "grey" or dynamic_range is None:
        return grey
    decibels = grey * (dynamic_range / 255)
    return decibels if scale == "db" else echo_power(decibels)


def echo_power(decibels: np.ndarray) -> np.ndarray:
    return 10 ** (decibels / 10)

"""How the concentration of bubbles changes with time. Each curve is called with seconds, and peaks at 1."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.interpolate import PchipInterpolator


@dataclass(frozen=True)
class Bolus:
    """A first pass, a second and broader one, and a tail of agent that has mixed with all the blood."""

    arrival_s: float
    rise_s: float
    first_pass: Literal["log-logistic", "lognormal"] = "log-logistic"  # the first is no model of the fitter's
    second_pass: float = 0.08  # its height, and the tail's, as shares of the first pass's
    tail: float = 0.2
    tail_decay_s: float = 150.0

    def __call__(self, times_s: np.ndarray) -> np.ndarray:
        return self._unscaled(times_s) / self._peak

    @cached_property
    def _peak(self) -> float:
        return self._unscaled(self.arrival_s + self.rise_s * np.linspace(0, 10, 5000)).max()

    def _unscaled(self, times_s: np.ndarray) -> np.ndarray:
        since_s = np.maximum(times_s - self.arrival_s, 1e-9)
        rises = since_s / self.rise_s
        if self.first_pass == "lognormal":
            first = np.exp(-0.5 * (np.log(rises) / 0.5) ** 2)
        else:
            first = 9 * rises**2 / (2 + rises**3) ** 2  # of shape 3, with its peak of 1 after one rise
        second = np.exp(-0.5 * (np.log(rises / 4.5) / 0.2) ** 2)
        mixed = rises**3 / (2**3 + rises**3) * np.exp(-since_s / self.tail_decay_s)
        return first + self.second_pass * second + self.tail * mixed


@dataclass(frozen=True)
class TabulatedCurve:
    """Levels in dB over the baseline, joined by a monotone spline and held beyond its ends."""

    times_s: tuple[float, ...]
    levels_db: tuple[float, ...]

    def __call__(self, times_s: np.ndarray) -> np.ndarray:
        levels_db = self._spline(np.clip(times_s, self.times_s[0], self.times_s[-1]))
        return (10 ** (levels_db / 10) - 1) / self.peak_over_baseline

    @property
    def peak_over_baseline(self) -> float:
        """The enhancement at the peak, in units of the baseline's power."""
        return 10 ** (max(self.levels_db) / 10) - 1

    @cached_property
    def _spline(self) -> PchipInterpolator:
        return PchipInterpolator(self.times_s, self.levels_db)


_LIVER_TIMES_S = (10, 13, 18, 24, 35, 45, 60, 90, 120, 180, 240, 310)
LIVER = TabulatedCurve(_LIVER_TIMES_S, (0, 0, 6, 15, 25, 29, 30, 29, 28, 25.5, 23, 20))
LIVER_LESIONS = {
    "fnh": TabulatedCurve(_LIVER_TIMES_S, (0, 14, 33, 36, 34, 32, 31, 29.5, 28.3, 25.7, 23.2, 20.2)),
    "hcc": TabulatedCurve(_LIVER_TIMES_S, (0, 12, 31, 35, 33, 31.5, 30.5, 29, 26, 22, 19, 15.5)),
    "metastasis": TabulatedCurve(_LIVER_TIMES_S, (0, 12, 29, 32, 27, 24, 20, 13, 7, 3, 2, 1)),
}

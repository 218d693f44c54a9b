"""The clean phantom: smooth curves of the models that are fitted, under noise that no two frames share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import stats

from .tissue import BASELINE_GREY, Tissue

_DELAYS_S = np.linspace(0, 3, 61)
_FLASH_S = 0.35
_GREY_DB_PER_NEPER = 1107.45  # 255 grey levels x 10 log10(e): divided by the dynamic range, it compresses ln(power)


@dataclass(frozen=True)
class Phantom(Tissue):
    """With a dynamic range the truth is echo power along a lognormal; without, grey level along an EMG."""

    dynamic_range: float | None = None
    flashes_s: tuple[float, ...] = ()  # an infusion with these flashes, in place of a bolus

    def truth(self, frame: int) -> dict[str, np.ndarray]:
        """Each marker's map on the frame, read off finely sampled curves."""
        times_s = np.linspace(0, self.times_s[-1], 6000)
        curves = self._curves(times_s)
        slopes = np.gradient(curves, times_s, axis=1)
        amplitudes = {"peak": curves.max(1), "wash_in": slopes.max(1), "wash_out": slopes.min(1)}
        amplitudes["auc"] = np.trapezoid(curves, times_s)
        maps = {name: values[self._curve_index] * self._amplitude for name, values in amplitudes.items()}
        maps["ttp"] = times_s[curves.argmax(1)][self._curve_index]
        maps["tmsp"] = times_s[slopes.argmax(1)][self._curve_index]
        return {name: self.in_frame(values, frame) for name, values in maps.items()}

    def enhancement(self, frame: int) -> np.ndarray:
        """The signal above the baseline, at rest and free of noise."""
        return self._frame_curves[frame][self._curve_index] * self._amplitude

    def b_mode(self, plane: int = 0) -> np.ndarray:
        """Grey levels at rest. Planes other than 0 hold other tissue."""
        layers = self.field(10 + plane, 3, 14) + 0.6 * self.field(20 + plane, 12)
        speckle = np.hypot(self.field(30 + plane, 0.8, 1.5), self.field(40 + plane, 0.8, 1.5))
        tissue = 112 + 15 * layers
        if plane == 0:
            tissue += self._soft_lesion * (52 + 5 * layers - tissue)
        return (tissue * (0.55 + 0.42 * np.sqrt(speckle))).astype(np.float32)

    def contrast_pane(self, frame: int, noise: float, out_of_plane: bool) -> np.ndarray:
        speckle = self.field(100 + 2 * frame, 0.8, 1.2)
        if any(0 < flash_s - frame / self.fps <= _FLASH_S for flash_s in self.flashes_s):
            return 235 + 5 * speckle
        signal = self.in_frame(self.enhancement(frame), frame)
        if out_of_plane:
            signal = np.median(signal) * np.exp(0.3 * self.field(4, 8))
        if self.dynamic_range is None:
            return BASELINE_GREY + signal + noise * (4 + 0.14 * signal) * speckle
        spread = 0.45 * noise  # speckle multiplies the echo power and leaves its mean
        power = signal + 10 ** (BASELINE_GREY * self.dynamic_range / 2550)
        return (np.log(power) + spread * speckle - spread**2 / 2) * (_GREY_DB_PER_NEPER / self.dynamic_range)

    def b_mode_pane(self, frame: int, noise: float, out_of_plane: bool) -> np.ndarray:
        tissue = self.in_frame(self._planes[out_of_plane], frame)
        return tissue + 5 * noise * self.field(101 + 2 * frame, 0.8, 1.2)

    @cached_property
    def _planes(self) -> tuple[np.ndarray, np.ndarray]:
        return self.b_mode(0), self.b_mode(1)

    @cached_property
    def _amplitude(self) -> np.ndarray:
        distance_mm = self._distance_px(self._hot_spot) * self.spacing_mm
        lesion = (115 if self.malignant else 100) + 10 * self._traits.brightness + 45 * np.exp(-(distance_mm**2) / 3)
        grey = (50 + self._soft_lesion * (lesion - 50)) * (1 + 0.05 * self.field(1, 4))
        if self.dynamic_range:
            grey = 10 ** ((grey + 45) * self.dynamic_range / 2550)
        return grey.astype(np.float32)

    @cached_property
    def _curve_index(self) -> np.ndarray:
        delay = np.clip(30 + 11 * self.field(2, min(self.shape) / 14), 0, len(_DELAYS_S) - 1).astype(int)
        return np.where(self._radius <= 1, delay + len(_DELAYS_S), delay)

    @cached_property
    def _frame_curves(self) -> np.ndarray:
        return np.ascontiguousarray(self._curves(self.times_s).T, np.float32)

    def _curves(self, times_s: np.ndarray) -> np.ndarray:
        """Curves of unit peak: normal tissue at each delay, then the lesion."""
        pace = (0.7 if self.malignant else 0.92) + 0.08 * self._traits.pace
        return np.vstack([self._shape(times_s, 1.1), self._shape(times_s, pace)])

    def _shape(self, times_s: np.ndarray, pace: float) -> np.ndarray:
        if self.flashes_s:
            flashes_s = np.array([-1e3, *self.flashes_s])
            since_s = times_s - flashes_s[np.searchsorted(flashes_s, times_s, "right") - 1]
            return -np.expm1(-since_s / (pace * (2 + _DELAYS_S[:, None] / 3)))
        if self.dynamic_range:
            bolus = stats.lognorm(0.55, loc=5 * pace, scale=13 * pace)
        else:
            bolus = stats.exponnorm(8, loc=13 * pace, scale=2.6 * pace)
        return bolus.pdf(times_s - _DELAYS_S[:, None]) / bolus.pdf(np.linspace(0, 60, 3000)).max()

"""The phantom that breaks the fitter's assumptions, as a patient does."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from scipy.interpolate import PchipInterpolator

from .bubbles import Bubbles
from .perfused_tissue import Curve, PerfusedTissue
from .tissue import BASELINE_GREY

_B_MODE_GREY_PER_DB = 3.6


@dataclass(frozen=True)
class BubblePhantom(PerfusedTissue):
    """Single bubbles, recirculation and tissue echoes, log-compressed over the dynamic range.

    Unless said otherwise, an echo's power is in units of the noise.
    """

    dynamic_range: float = 50.0
    bubble_db: float = 22.0  # over the noise
    bubble_mm: tuple[float, float] = (0.4, 0.7)
    linger_s: float = 1.0
    tissue_echo_db: float | None = 19.0  # streaks in the contrast pane, over the noise
    decorrelation: float = 0.1  # the share of the B-mode speckle that is new in each frame
    shadow_columns: tuple[int, int] = (0, 0)  # a band that stays on the screen
    shadow_db: float = 25.0

    @property
    def power_per_density(self) -> float:
        """The mean echo power, in units of the noise, of one bubble per mm²."""
        return 10 ** (self.bubble_db / 10) * self._bubbles.echo_area_px * self.spacing_mm**2

    def masks(self, frame: int) -> dict[str, np.ndarray]:
        """The lesion holds its core; the viable part does not. Tissue is whatever else is not a structure."""
        masks = self._structures | {"lesion": self._radius <= 1}
        masks["tissue"] = ~np.any(list(masks.values()), axis=0)
        masks["viable"] = masks["lesion"] & ~masks["core"]
        masks["echoes"] = self._echo_power(plane=0) > 1
        moved = {name: self.in_frame(mask, frame) for name, mask in masks.items()}
        return moved | {"shadow": self._transmission < 0.5}

    def truth(self, frame: int, grey: bool = False) -> dict[str, np.ndarray]:
        """Each marker's map on the frame, for the mean enhancement. Dead tissue has no times.

        Amplitudes are echo power, 10 ** (grey level x dynamic range / 2550), or else grey levels, which hold only away
        from tissue echoes. Neither allows for the shadow. Times take the peak to be inside the cine.
        """
        times_s = np.linspace(0, self.times_s[-1], 6000)
        names = ("peak", "wash_in", "wash_out", "auc", "ttp", "tmsp")
        maps = {name: np.full(self.shape, np.nan if name in ("ttp", "tmsp") else 0.0) for name in names}
        for kind, curve in enumerate(self._curves):
            concentration = curve(times_s / self.time_scale)
            follows = (self._kind == kind) & (self._peak_per_px > 0)
            for peak_per_px in np.unique(self._peak_per_px[follows]):
                pixels = follows & (self._peak_per_px == peak_per_px)
                signal = self._mean_signal(peak_per_px * concentration, grey)
                for name, values in _markers(times_s, signal, self._delay_s[pixels]).items():
                    maps[name][pixels] = values
        return {name: self._moved(values, frame, cv2.INTER_NEAREST) for name, values in maps.items()}

    def enhancement(self, frame: int, grey: bool = False) -> np.ndarray:
        """The mean signal above the baseline, at rest, in the units of ``truth``."""
        return self._mean_signal(self._density_per_px(frame), grey)

    def contrast_pane(self, frame: int, noise: float, out_of_plane: bool) -> np.ndarray:
        density_per_px = self._density_per_px(frame)
        if out_of_plane:
            density_per_px = np.full(self.shape, np.median(density_per_px))
        points, amplitudes = self._bubbles.at(self.times_s[frame], density_per_px)
        echo = self._bubbles.echo(self.locate(points, frame), amplitudes * 10 ** (self.bubble_db / 20))
        if self.tissue_echo_db is not None:
            echo += self._moved(self._tissue_echoes[out_of_plane], frame)
        return self._compressed(echo * self._transmission[..., None] + noise * self._fresh_speckle(frame, 0))

    def b_mode_pane(self, frame: int, noise: float, out_of_plane: bool) -> np.ndarray:
        amplitude, *lasting = cv2.split(self._moved(self._b_modes[out_of_plane], frame))
        speckle = (1 - self.decorrelation) ** 0.5 * cv2.merge(lasting)
        speckle += self.decorrelation**0.5 * self._fresh_speckle(frame, 1)
        power = _power(speckle) * (amplitude * self._transmission) ** 2
        power += noise**2 * _power(self._fresh_speckle(frame, 2))
        # Scanners compound B-mode frames, which softens their speckle.
        return _B_MODE_GREY_PER_DB * _decibels(cv2.GaussianBlur(power, (0, 0), 0.7))

    @cached_property
    def _bubbles(self) -> Bubbles:
        size_px = (self.bubble_mm[0] / self.spacing_mm, self.bubble_mm[1] / self.spacing_mm)
        return Bubbles(self.shape, size_px, self.linger_s * self.time_scale, self._peak_per_px.max(), self.seed)

    def _compressed(self, echo: np.ndarray) -> np.ndarray:
        return BASELINE_GREY + 255 / self.dynamic_range * _decibels(_power(echo))

    def _mean_signal(self, density_per_px: np.ndarray, grey: bool) -> np.ndarray:
        if grey:
            return self._grey_response(density_per_px)
        noise_power = 10 ** (BASELINE_GREY * self.dynamic_range / 2550)
        return density_per_px / self.spacing_mm**2 * self.power_per_density * noise_power

    @cached_property
    def _grey_response(self) -> Curve:
        """From a density of bubbles to the mean grey level that it adds, measured on evenly filled panes."""
        densities = self._bubbles.most_per_px * np.linspace(0, 1, 12) ** 2
        levels = np.zeros((8, len(densities)))
        for trial, step in np.ndindex(levels.shape):
            even = np.full(self.shape, densities[step])
            points, amplitudes = self._bubbles.at(3.1 * trial * self._bubbles.linger_s, even)
            echo = self._bubbles.echo(points, amplitudes * 10 ** (self.bubble_db / 20))
            levels[trial, step] = self._compressed(echo + self._fresh_speckle(trial, 0)).clip(0, 255).mean()
        return PchipInterpolator(densities, (levels - levels[:, :1]).mean(axis=0))

    def _speckle(self, stream: int, shape: tuple[int, int]) -> np.ndarray:
        """The echo of many scatterers, of mean power 1, with grains half a bubble's size."""
        down, across = (max(size_px / 4.7, 0.6) for size_px in self._bubbles.size_px)
        noise = np.random.default_rng([self.seed, stream]).standard_normal((*shape, 2), np.float32)
        speckle = cv2.GaussianBlur(noise, (0, 0), sigmaX=across, sigmaY=down)
        return speckle / np.sqrt(_power(speckle).mean())

    @cached_property
    def _speckle_stock(self) -> np.ndarray:
        return self._speckle(5, (self.shape[0] + 512, self.shape[1] + 512))

    def _fresh_speckle(self, frame: int, stream: int) -> np.ndarray:
        """A piece cut at random from a large stock, which is far quicker than new noise."""
        top, left = np.random.default_rng([self.seed, 6, frame, stream]).integers(0, 512, 2)
        return self._speckle_stock[top : top + self.shape[0], left : left + self.shape[1]]

    def _streaks(self, plane: int) -> np.ndarray:
        """Fasciae that lie across the beam, from 0 to 1. One crosses the lesion."""
        side = min(self.shape)
        streaks = np.clip(self.field(50 + plane, side / 130, side / 16) - 1.5, 0, 1)
        if plane == 0:
            rows, columns = np.indices(self.shape) - np.reshape(self.shape, (2, 1, 1)) / 2
            away = -np.sign(self._hot_spot[0] - self.shape[0] / 2)
            off_line = (rows - away * 0.125 * side - 0.1 * columns) / (0.009 * side)
            streaks = streaks * (1 - self._soft_lesion) + np.exp(-(off_line**2) - (columns / (0.11 * side)) ** 4)
        return streaks.astype(np.float32)

    def _echo_power(self, plane: int) -> np.ndarray:
        if self.tissue_echo_db is None:
            return np.zeros(self.shape, np.float32)
        return 10 ** (self.tissue_echo_db / 10) * self._streaks(plane) ** 2

    @cached_property
    def _tissue_echoes(self) -> list[np.ndarray]:
        """In the plane and out of it: the B-mode scatterers of the streaks, weakened."""
        return [np.sqrt(self._echo_power(plane))[..., None] * self._b_modes[plane][..., 1:] for plane in (0, 1)]

    @cached_property
    def _b_modes(self) -> list[np.ndarray]:
        """In the plane and out of it: the tissue's amplitude, then the two parts of its speckle."""
        side = min(self.shape)
        planes = []
        for plane in (0, 1):
            layers = self.field(10 + plane, side / 85, side / 18) + 0.6 * self.field(20 + plane, side / 21)
            level_db = 32 + 2.8 * layers - np.linspace(-2, 3, self.shape[0])[:, None]
            if plane == 0:
                level_db = np.choose(self._kind, [level_db, 18 + 0.8 * layers, 8])
                level_db[self._structures["core"]] -= 4
            level_db = cv2.GaussianBlur(level_db, (0, 0), 1) + 14 * self._streaks(plane)
            planes.append(np.dstack([10 ** (level_db / 20), self._speckle(30 + plane, self.shape)]).astype(np.float32))
        return planes

    @cached_property
    def _transmission(self) -> np.ndarray:
        """What the shadow leaves of an echo's amplitude."""
        band = np.zeros(self.shape, np.float32)
        band[:, slice(*self.shadow_columns)] = 1
        return 10 ** (-self.shadow_db * cv2.GaussianBlur(band, (0, 0), 2) / 20)


def _markers(times_s: np.ndarray, signal: np.ndarray, delays_s: np.ndarray) -> dict[str, Any]:
    """Of one finely sampled curve, at each delay."""
    slope = np.gradient(signal, times_s)
    area = np.cumsum(signal) * (times_s[1] - times_s[0])
    return {
        "peak": signal.max(),
        "wash_in": slope.max(),
        "wash_out": slope.min(),
        "auc": np.interp(times_s[-1] - delays_s, times_s, area),
        "ttp": times_s[signal.argmax()] + delays_s,
        "tmsp": times_s[slope.argmax()] + delays_s,
    }


def _power(echo: np.ndarray) -> np.ndarray:
    return echo[..., 0] ** 2 + echo[..., 1] ** 2


def _decibels(power: np.ndarray) -> np.ndarray:
    return 10 / np.log(10).item() * np.log(power + 1e-6)

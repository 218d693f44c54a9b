"""How many bubbles are where and when, in a tissue with structure that breathing shears."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from .curves import Bolus
from .tissue import BREATH_S, Tissue

type Curve = Callable[[np.ndarray], np.ndarray]

_TISSUE, _LESION, _VESSEL = range(3)  # which curve a pixel follows
# Sizes as shares of the pane's shorter side, so that a mouse has them too. The millimetres are the default pane's.
_CORE_RADIUS = 0.065  # 5 mm across
_SATELLITE_RADIUS = 0.052  # 4 mm across
_VESSEL_WIDTH = 0.047  # 1.8 mm
_HOT_SPOT_SIGMA = 0.04
_MOST_DELAY_S = 3.0


@dataclass(frozen=True)
class PerfusedTissue(Tissue):
    lesion_per_mm2: float = 3.0  # bubbles, at the peak
    tissue_per_mm2: float = 0.65
    lesion_curve: Curve | None = None
    tissue_curve: Curve = Bolus(arrival_s=10, rise_s=10)
    time_scale: float = 1.0  # multiplies every time of the curves, the delays and the lingering
    frame_times_s: tuple[float, ...] = ()  # in place of frames and fps
    structures: bool = True  # a dead core, a vessel and a satellite
    hot_spot_gain: float = 0.8  # how many more bubbles the hot spot has than the rest of the lesion
    shear_px: float = 0.0  # how far the bottom of the pane slides against its top, at the ends of a breath

    _LESION_RADIUS = 0.21
    _HOT_SPOT_OFFSET = 0.105

    def __post_init__(self) -> None:
        if self.frame_times_s:
            object.__setattr__(self, "frames", len(self.frame_times_s))

    @property
    def times_s(self) -> np.ndarray:
        return np.array(self.frame_times_s) if self.frame_times_s else super().times_s

    def normal_tissue(self, frame: int) -> np.ndarray:
        return super().normal_tissue(frame) & self.in_frame(self._kind == _TISSUE, frame)

    def locate(self, points: np.ndarray, frame: int) -> np.ndarray:
        moved = super().locate(points, frame).copy()
        moved[:, 1] += self._slide_px(moved[:, 0], frame)
        return moved

    def at_rest(self, points: np.ndarray, frame: int) -> np.ndarray:
        unsheared = np.array(points, float)
        unsheared[:, 1] -= self._slide_px(unsheared[:, 0], frame)
        return super().at_rest(unsheared, frame)

    # Breathing

    def _breath_phase(self, frame: int) -> float:
        return 2 * np.pi * self.times_s[frame] / BREATH_S

    def _slide_px(self, rows: np.ndarray, frame: int) -> np.ndarray:
        """Layers slide most against each other at mid depth, which no affine transform follows."""
        depth = np.clip(rows / (self.shape[0] - 1), 0, 1)
        return self.shear_px * np.sin(self._breath_phase(frame)) * (1 - np.cos(np.pi * depth)) / 2

    def _moved(self, image: np.ndarray, frame: int, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
        rows = np.arange(self.shape[0])
        row_starts = self.at_rest(np.column_stack([rows, np.zeros_like(rows)]), frame).astype(np.float32)
        along_x, along_y = np.linalg.inv(self.motion(frame))[:2, 0].astype(np.float32)
        columns = np.arange(self.shape[1], dtype=np.float32)
        y = row_starts[:, :1] + along_y * columns
        x = row_starts[:, 1:] + along_x * columns
        return cv2.remap(image, x, y, interpolation, borderMode=cv2.BORDER_REFLECT)

    # Perfusion

    def _lobes(self, angle: np.ndarray) -> np.ndarray:
        """An irregular edge: waves of 3 to 9 to the turn, the finer the weaker."""
        phases = np.random.default_rng([self.seed, 3]).uniform(0, 2 * np.pi, 7)
        waves = [2 / count * np.sin(count * angle + phase) for count, phase in enumerate(phases, start=3)]
        return np.sum(waves, axis=0)

    @cached_property
    def _structures(self) -> dict[str, np.ndarray]:
        side = min(self.shape)
        centre = np.array(self.shape) / 2
        rows, columns = np.indices(self.shape)
        vessel_row = self.shape[0] * (0.13 + 0.025 * np.sin(5 * columns / self.shape[1] + self.seed))
        masks = {
            "core": self._distance_px(centre - 0.35 * (self._hot_spot - centre)) <= _CORE_RADIUS * side,
            "satellite": self._distance_px(np.array(self.shape) * (0.83, 0.8)) <= _SATELLITE_RADIUS * side,
            "vessel": np.abs(rows - vessel_row) <= _VESSEL_WIDTH * side / 2,
        }
        return {name: mask & self.structures for name, mask in masks.items()}

    @cached_property
    def _kind(self) -> np.ndarray:
        kind = np.where((self._radius <= 1) | self._structures["satellite"], _LESION, _TISSUE)
        kind[self._structures["vessel"]] = _VESSEL
        return kind

    @cached_property
    def _curves(self) -> tuple[Curve, Curve, Curve]:
        pace = (0.8 if self.malignant else 1.05) + 0.08 * self._traits.pace
        lesion = self.lesion_curve or Bolus(arrival_s=9 * pace, rise_s=8 * pace)
        return self.tissue_curve, lesion, Bolus(arrival_s=5.5, rise_s=4.5)

    @cached_property
    def _peak_per_px(self) -> np.ndarray:
        """Bubbles per pixel at the peak, in steps of 2% so that the truth has few curves to measure."""
        hot_spot = np.exp(-0.5 * (self._distance_px(self._hot_spot) / (_HOT_SPOT_SIGMA * min(self.shape))) ** 2)
        lesion = self.lesion_per_mm2 * (1 + self.hot_spot_gain * hot_spot)
        per_mm2 = np.choose(self._kind, [self.tissue_per_mm2, lesion, 1.6 * self.lesion_per_mm2])
        per_mm2 = per_mm2 * np.exp(0.06 * self.field(1, min(self.shape) / 20))
        per_mm2 = 1.02 ** np.round(np.log(per_mm2) / np.log(1.02))
        return np.where(self._structures["core"], 0, per_mm2 * self.spacing_mm**2)

    @cached_property
    def _delay_s(self) -> np.ndarray:
        """The agent sweeps across the pane, and faster still across the lesion, from the side of its hot spot."""
        side = min(self.shape)
        across_pane = np.linspace(0, 0.8, self.shape[1]) + 0.1 + 0.08 * self.field(2, side / 10)
        across_lesion = self._distance_px(self._hot_spot) / (0.45 * side)
        share = np.where(self._radius <= 1, across_lesion, across_pane)
        return _MOST_DELAY_S * self.time_scale * np.clip(share, 0, 1).round(2)

    @cached_property
    def _curve_table(self) -> tuple[np.ndarray, np.ndarray]:
        """Frames x curves, for each kind at each delay, and which of them each pixel follows."""
        delays_s, delay_index = np.unique(self._delay_s, return_inverse=True)
        since_s = (self.times_s[:, None] - delays_s) / self.time_scale
        table = np.hstack([curve(since_s) for curve in self._curves])
        return table, self._kind * len(delays_s) + delay_index.reshape(self.shape)

    def _density_per_px(self, frame: int) -> np.ndarray:
        table, index = self._curve_table
        return table[frame][index] * self._peak_per_px

"""What every phantom has: a lesion, its breathing and its masks. Coordinates are those of the tissue at rest."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import cv2
import numpy as np

BASELINE_GREY = 18.0
BREATH_S = 4.3


class Traits(NamedTuple):
    """How one seed's lesion differs from another's, each from -1 to 1."""

    size: float
    flattening: float
    five_lobes: float
    three_lobes: float
    hot_spot_angle: float
    brightness: float
    pace: float


@dataclass(frozen=True)
class Tissue(ABC):
    frames: int = 600
    fps: float = 10.0
    shape: tuple[int, int] = (256, 256)
    spacing_mm: float = 0.15
    malignant: bool = True
    breathing_px: float = 5.0
    rotation_deg: float = 0.5
    seed: int = 0

    # As shares of the pane's shorter side.
    _LESION_RADIUS: ClassVar[float] = 0.17
    _HOT_SPOT_OFFSET: ClassVar[float] = 0.06

    @abstractmethod
    def contrast_pane(self, frame: int, noise: float, out_of_plane: bool) -> np.ndarray:
        """Grey levels, not yet clipped or rounded. A noise of 1 is the usual amount."""

    @abstractmethod
    def b_mode_pane(self, frame: int, noise: float, out_of_plane: bool) -> np.ndarray:
        """Grey levels, not yet clipped or rounded."""

    @property
    def times_s(self) -> np.ndarray:
        return np.arange(self.frames) / self.fps

    def motion(self, frame: int) -> np.ndarray:
        """The rigid part of the breathing: the 3 x 3 matrix from (x, y) at rest to (x, y) in the frame."""
        phase = self._breath_phase(frame)
        centre_xy = (self.shape[1] / 2, self.shape[0] / 2)
        matrix = cv2.getRotationMatrix2D(centre_xy, self.rotation_deg * np.sin(phase), 1)
        matrix[:, 2] += self.breathing_px * np.array([0.4 * np.sin(phase + 0.6), np.sin(phase)])
        return np.vstack([matrix, [0, 0, 1]])

    def in_frame(self, image: np.ndarray, frame: int) -> np.ndarray:
        """An image of the tissue at rest, moved to where the tissue is in the frame."""
        moved = self._moved(image.astype(np.float32), frame)
        return moved > 0.5 if image.dtype == bool else moved

    def locate(self, points: np.ndarray, frame: int) -> np.ndarray:
        """Where points (n x 2 rows and columns, at rest) are in the frame."""
        return _applied(self.motion(frame), points)

    def at_rest(self, points: np.ndarray, frame: int) -> np.ndarray:
        """The inverse of ``locate``."""
        return _applied(np.linalg.inv(self.motion(frame)), points)

    def track(self, points: np.ndarray, frame: int) -> np.ndarray:
        """Points of one frame, followed through every frame: frames x n x 2."""
        resting = self.at_rest(points, frame)
        return np.stack([self.locate(resting, other) for other in range(self.frames)])

    def lesion(self, frame: int, scale: float = 1.0) -> np.ndarray:
        return self.in_frame(self._radius <= scale, frame)

    def scribbles(self, frame: int) -> np.ndarray:
        """A ring of 1 inside the lesion and a ring of 2 around it."""
        inside, outside = (self.lesion(frame, scale + 0.08) & ~self.lesion(frame, scale) for scale in (0.5, 1.45))
        return (inside + 2 * outside).astype(np.uint8)

    def normal_tissue(self, frame: int) -> np.ndarray:
        return self.lesion(frame, 1.7) & ~self.lesion(frame, 1.3)

    def hot_spot(self, frame: int) -> tuple[float, float]:
        """Row and column."""
        row, column = self.locate(self._hot_spot[None], frame)[0]
        return row, column

    def field(self, stream: int, sigma_px: float, sigma_x_px: float = 0) -> np.ndarray:
        """Smooth noise of unit variance."""
        noise = np.random.default_rng([self.seed, stream]).standard_normal(self.shape, np.float32)
        smooth = cv2.GaussianBlur(noise, (0, 0), sigmaX=sigma_x_px or sigma_px, sigmaY=sigma_px)
        return (smooth - smooth.mean()) / smooth.std()

    def _breath_phase(self, frame: int) -> float:
        return 2 * np.pi * frame / self.fps / BREATH_S

    def _moved(self, image: np.ndarray, frame: int) -> np.ndarray:
        return cv2.warpAffine(image, self.motion(frame)[:2], self.shape[::-1], borderMode=cv2.BORDER_REFLECT)

    def _lobes(self, angle: np.ndarray) -> np.ndarray:
        return np.sin(5 * angle + 3 * self._traits.five_lobes) + 0.7 * np.sin(3 * angle + 3 * self._traits.three_lobes)

    def _distance_px(self, point: np.ndarray) -> np.ndarray:
        rows, columns = np.indices(self.shape)
        return np.hypot(columns - point[1], rows - point[0])

    @cached_property
    def _traits(self) -> Traits:
        return Traits(*np.random.default_rng([self.seed, 0]).uniform(-1, 1, len(Traits._fields)))

    @cached_property
    def _radius(self) -> np.ndarray:
        """0 at the lesion's centre and 1 on its edge. A malignant lesion is rounder, and lobed."""
        traits = self._traits
        size_px = min(self.shape) * (self._LESION_RADIUS + 0.02 * traits.size)
        flattening = (1.05 if self.malignant else 1.2) + 0.1 * traits.flattening
        rows, columns = np.indices(self.shape)
        x = (columns - self.shape[1] / 2) / flattening
        y = (rows - self.shape[0] / 2) * flattening
        lobes = self._lobes(np.arctan2(y, x))
        return np.hypot(x, y) / size_px / (1 + (0.09 if self.malignant else 0.02) * lobes)

    @cached_property
    def _soft_lesion(self) -> np.ndarray:
        return cv2.GaussianBlur((self._radius <= 1).astype(np.float32), (0, 0), 1)

    @cached_property
    def _hot_spot(self) -> np.ndarray:
        angle = np.pi * self._traits.hot_spot_angle
        direction = np.array([np.sin(angle), np.cos(angle)])
        return np.array(self.shape) / 2 + self._HOT_SPOT_OFFSET * min(self.shape) * direction


def _applied(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The matrix works on (x, y); points are rows and columns."""
    xy = np.asarray(points, float)[:, ::-1]
    return (xy @ matrix[:2, :2].T + matrix[:2, 2])[:, ::-1]

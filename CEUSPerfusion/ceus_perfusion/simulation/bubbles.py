"""Single microbubbles, and their echoes. An echo is rows x columns x 2: its real and its imaginary part."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

_FWHM_PER_SIGMA = 2.355
_BATCHES_ALIVE = 4  # bubbles enter in batches, and this many overlap
_MEAN_FADE = 0.5  # of sin² over a lifetime, and of any set of overlapping batches


@dataclass(frozen=True)
class Bubbles:
    """Bubbles that enter the plane, drift, and fade from it.

    Candidates fill the pane evenly at ``most_per_px``. Each has a rank from 0 to that, and shows while the density
    around it exceeds its rank. So the mean echo power follows the density exactly, with no lag from the lingering.
    """

    shape: tuple[int, int]
    size_px: tuple[float, float]  # an echo's full height and width at half its amplitude
    linger_s: float  # how long an echo stays above half its power, which is half its life
    most_per_px: float
    seed: int

    def at(self, time_s: float, density_per_px: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows and columns of the bubbles that show, and their complex amplitudes, of mean power 1."""
        batches = time_s / (2 * self.linger_s) * _BATCHES_ALIVE + _BATCHES_ALIVE
        alive = range(int(batches) - _BATCHES_ALIVE + 1, int(batches) + 1)
        shown = [self._batch(batch, (batches - batch) / _BATCHES_ALIVE, density_per_px) for batch in alive]
        points, amplitudes = zip(*shown, strict=True)
        return np.concatenate(points), np.concatenate(amplitudes)

    def echo(self, points: np.ndarray, amplitudes: np.ndarray) -> np.ndarray:
        """The echoes added with their phases. Points beyond the pane enter from its other side."""
        rows, columns = (points.round().astype(int) % self.shape).T
        scatterers = np.zeros(self.shape, np.complex64)
        np.add.at(scatterers, (rows, columns), amplitudes.astype(np.complex64))
        parts = scatterers.view(np.float32).reshape(*self.shape, 2)
        down, across = self._spread
        return cv2.sepFilter2D(parts, -1, across, down, borderType=cv2.BORDER_CONSTANT)

    @property
    def echo_area_px(self) -> float:
        """The mean power where there is one bubble per pixel."""
        down, across = self._spread
        return float((down**2).sum() * (across**2).sum())

    @cached_property
    def _spread(self) -> list[np.ndarray]:
        """The Gaussian point spread function along each axis, 1 at its centre."""
        kernels = []
        for size_px in self.size_px:
            sigma_px = size_px / _FWHM_PER_SIGMA
            reach = np.ceil(3.5 * sigma_px)
            kernels.append(np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma_px) ** 2))
        return kernels

    def _batch(self, batch: int, age: float, density_per_px: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The age runs from 0 to 1 over the batch's life."""
        random = np.random.default_rng([self.seed, 7, batch])
        count = random.poisson(self.most_per_px * density_per_px.size / (_BATCHES_ALIVE * _MEAN_FADE))
        row, column, rank, heading, phase, turns, strength = random.random((7, count), np.float32)
        drift_px = self.size_px[1] * age
        row = (row * self.shape[0] + drift_px * np.sin(2 * np.pi * heading)).astype(int) % self.shape[0]
        column = (column * self.shape[1] + drift_px * np.cos(2 * np.pi * heading)).astype(int) % self.shape[1]
        shows = rank * self.most_per_px < density_per_px[row, column]
        power = (0.4 + 1.2 * strength[shows]) * np.sin(np.pi * age) ** 2
        angle = 2 * np.pi * (phase[shows] + 3 * turns[shows] * age)  # it turns as the bubble moves along the beam
        return np.column_stack([row[shows], column[shows]]), np.sqrt(power) * np.exp(1j * angle)

"""Gives a curve that was pooled far, for its shape, the height of the same curve pooled nearby."""

from typing import NamedTuple

import numpy as np

_MOST_CORRELATION = 0.8


class Heights(NamedTuple):
    """Sums over time for each cell, so that the samples can come a few at a time. ``beyond`` is near less far."""

    samples: np.ndarray
    far: np.ndarray
    beyond: np.ndarray
    far_squares: np.ndarray
    beyond_squares: np.ndarray
    products: np.ndarray
    step_squares: np.ndarray  # of ``beyond``, from one sample to the next
    steps: np.ndarray
    rest_count: np.ndarray
    far_at_rest: np.ndarray
    beyond_at_rest: np.ndarray

    @classmethod
    def of(cls, near: np.ndarray, far: np.ndarray, at_rest: np.ndarray) -> "Heights":
        """Of cells by samples."""
        present = np.isfinite(far)
        beyond = np.where(present, near - far, 0).astype(float)
        far = np.where(present, far, 0).astype(float)
        paired = present[:, 1:] & present[:, :-1]
        steps = np.diff(beyond) * paired
        return cls(
            samples=present.sum(axis=1),
            far=far.sum(axis=1),
            beyond=beyond.sum(axis=1),
            far_squares=np.vecdot(far, far),
            beyond_squares=np.vecdot(beyond, beyond),
            products=np.vecdot(far, beyond),
            step_squares=np.vecdot(steps, steps),
            steps=paired.sum(axis=1),
            rest_count=present[:, at_rest].sum(axis=1),
            far_at_rest=far[:, at_rest].sum(axis=1),
            beyond_at_rest=beyond[:, at_rest].sum(axis=1),
        )

    def fit(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each cell's gain, an offset that keeps its near level at rest, and the gain's relative standard error."""
        with np.errstate(invalid="ignore", divide="ignore"):
            spread = self.far_squares - self.far**2 / self.samples
            shared = self.products - self.far * self.beyond / self.samples
            slope = np.where(spread > 1e-10 * self.far_squares, shared / spread, 0)
            gain = np.maximum(1 + slope, 0)
            offset = np.nan_to_num((self.beyond_at_rest + (1 - gain) * self.far_at_rest) / self.rest_count)

            # The Durbin-Watson statistic tells how much noise neighbouring samples share.
            scatter = self.beyond_squares - self.beyond**2 / self.samples - slope * shared
            variance = np.maximum(scatter, 0) / (self.samples - 2)
            correlations = 1 - self.step_squares / self.steps / (2 * variance)
            known = correlations[np.isfinite(correlations)]
            correlation = np.clip(np.median(known), 0, _MOST_CORRELATION) if known.size else 0.0
            error = np.sqrt(variance / spread * (1 + correlation) / (1 - correlation)) / gain
        return gain.astype(np.float32), offset.astype(np.float32), np.nan_to_num(error, posinf=1e3).astype(np.float32)

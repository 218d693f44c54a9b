"""Gives a curve that was pooled far, for its shape, the height of the same curve pooled nearby."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_MOST_CORRELATION = 0.8
_SD_PER_MAD = 1.4826
_LEAST_CELLS = 100
_MOST_ERROR = 0.5  # of a gain that is worth comparing


class Heights(NamedTuple):
    """Sums over time for each cell, so that the samples can come a few at a time. ``beyond`` is near less far."""

    count: np.ndarray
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
            *(each.sum(axis=1) for each in (present, far, beyond)),
            *(np.vecdot(*pair) for pair in ((far, far), (beyond, beyond), (far, beyond), (steps, steps))),
            paired.sum(axis=1),
            *(each[:, at_rest].sum(axis=1) for each in (present, far, beyond)),
        )

    @classmethod
    def total(cls, parts: Sequence["Heights"]) -> "Heights":
        return cls(*(np.sum(field, axis=0) for field in zip(*parts, strict=True)))

    def fit(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each cell's gain, an offset that keeps its near level at rest, and the gain's relative standard error."""
        with np.errstate(invalid="ignore", divide="ignore"):
            spread = self.far_squares - self.far**2 / self.count
            shared = self.products - self.far * self.beyond / self.count
            slope = np.where(spread > 1e-10 * self.far_squares, shared / spread, 0)
            gain = np.maximum(1 + slope, 0)
            offset = np.nan_to_num((self.beyond_at_rest + (1 - gain) * self.far_at_rest) / self.rest_count)

            # The Durbin-Watson statistic tells how much noise neighbouring samples share.
            scatter = self.beyond_squares - self.beyond**2 / self.count - slope * shared
            variance = np.maximum(scatter, 0) / (self.count - 2)
            correlations = 1 - self.step_squares / self.steps / (2 * variance)
            known = correlations[np.isfinite(correlations)]
            correlation = np.clip(np.median(known), 0, _MOST_CORRELATION) if known.size else 0.0
            error = np.sqrt(variance / spread * (1 + correlation) / (1 - correlation)) / gain
        return gain.astype(np.float32), offset.astype(np.float32), np.nan_to_num(error, posinf=1e3).astype(np.float32)


def texture(rising: Heights, falling: Heights) -> float:
    """The standard deviation of the true gains, from fits before the peak and after it.

    The two share the tissue and no noise, so their covariance is the tissue's variance. It is taken robustly, from the
    spread of their sum and of their difference (Gnanadesikan and Kettenring 1972, doi:10.2307/2528963).
    """
    before, _, before_error = rising.fit()
    after, _, after_error = falling.fit()
    known = (np.minimum(before_error, after_error) > 0) & (np.maximum(before_error, after_error) < _MOST_ERROR)
    if known.sum() < _LEAST_CELLS:
        return 0.0
    together = _SD_PER_MAD * np.median(np.abs(before + after - 2)[known])
    apart = _SD_PER_MAD * np.median(np.abs(before - after)[known])
    return float(np.sqrt(max(together**2 - apart**2, 0)) / 2)

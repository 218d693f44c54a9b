"""Refilling after a flash (Wei et al. 1998, doi:10.1161/01.CIR.97.5.473)."""

import numpy as np

from .model import Clock, ClosedForm
from .shapes import Landmarks


class Replenishment(ClosedForm):
    """Refilling after a flash that ends at time zero. theta: log beta."""

    name = "replenishment"
    title = "mono-exponential replenishment"
    washes_out = False
    counts_from_zero = True
    cell = (0.2,)

    def shape(self, times_s: np.ndarray, theta: np.ndarray) -> np.ndarray:
        return 1 - np.exp(-np.clip(times_s * np.exp(theta[0]), 0, 20))

    def area(self, times_s: np.ndarray, theta: np.ndarray) -> np.ndarray:
        return np.maximum(times_s, 0) - self.shape(times_s, theta) * np.exp(-theta[0])

    def landmarks(self, theta: np.ndarray) -> Landmarks:
        zero = np.zeros_like(theta[0])
        never = zero + np.nan
        half_rise_s = np.log(2) * np.exp(-theta[0])
        return Landmarks(half_rise_s, zero, peak=zero + np.inf, steepest_fall=never, half_fall=never, centroid=never)

    def own_markers(self, theta: np.ndarray, amplitude: np.ndarray) -> dict[str, np.ndarray]:
        beta = np.exp(theta[0])
        return {"volume": amplitude, "velocity": beta, "flow": amplitude * beta, "model_mtt": 1 / beta}

    def bounds(self, clock: Clock) -> np.ndarray:
        return np.log([[0.2 / clock.span_s], [2 / clock.step_s]])[..., None]

    def starts(self, clock: Clock, narrow: bool) -> np.ndarray:
        low, high = self.bounds(clock).ravel()
        return np.linspace(low, high, 0 if narrow else 48)[None]

    def units(self, theta: np.ndarray) -> np.ndarray:
        return np.ones_like(theta)

"""The gamma variate as the voxel paper fits it."""

import numpy as np
from scipy import special

from .bolus import after_onset
from .model import Clock, ClosedForm, grid
from .shapes import Landmarks


class PublishedGammaVariate(ClosedForm):
    """A t^a exp(-t / b), with no arrival time. theta: log(a b), log a."""

    name = "gamma-variate"
    title = "gamma variate from time zero"
    counts_from_zero = True
    cell = (0.05, 0.1)

    def shape(self, times_s: np.ndarray, theta: np.ndarray) -> np.ndarray:
        x = after_onset(times_s * np.exp(-theta[0]))
        logs = np.where(times_s > 0, np.exp(theta[1]) * (np.log(x) + 1 - x), -np.inf)
        return np.exp(np.maximum(logs, -20))

    def area(self, times_s: np.ndarray, theta: np.ndarray) -> np.ndarray:
        peak_s, a = np.exp(theta.astype(float))
        whole = peak_s * np.exp(a + special.gammaln(a + 1) - (a + 1) * np.log(a))
        return whole * special.gammainc(a + 1, np.maximum(times_s, 0) * a / peak_s)

    def landmarks(self, theta: np.ndarray) -> Landmarks:
        peak_s, a = np.exp(theta)
        rise_s, fall_s = (-peak_s * special.lambertw(-(0.5 ** (1 / a)) / np.e, branch).real for branch in (0, -1))
        steepest_s = peak_s * np.maximum(1 - a**-0.5, 0.01)
        return Landmarks(rise_s, steepest_s, peak_s, peak_s * (1 + a**-0.5), fall_s, peak_s * (1 + 1 / a))

    def bounds(self, clock: Clock) -> np.ndarray:
        return np.log([[clock.step_s / 2, 0.05], [4 * max(clock.last_s, clock.span_s), 400]])[..., None]

    def starts(self, clock: Clock, narrow: bool) -> np.ndarray:
        peaks_s = np.geomspace(0.03, 1.5, 30) * max(clock.last_s, clock.span_s)
        return np.log(grid(peaks_s, (40, 150) if narrow else (0.3, 1, 3, 10)))

    def units(self, theta: np.ndarray) -> np.ndarray:
        return np.ones_like(theta)

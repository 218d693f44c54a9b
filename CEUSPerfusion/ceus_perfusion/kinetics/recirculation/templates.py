"""Fits many curves through a few: each is a template that is scaled, delayed, stretched and tilted a little.

This is a shape-invariant model (Lawton, Sylvestre and Maggio 1972). Curves of a
like shape share their fine structure, which none of them shows above its own noise, and each costs one linear fit.
"""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from ..curves import Solution
from ..problem import Family
from ..shapes import FineClock, SampledShapes, interpolated, slopes
from .flexible import Fitted

# How far a curve may lie from its template: a delay in widths of the rise, a stretch, and a tilt of the wash-out.
REACH = np.array([0.6, 0.25, 0.4])
_GROUP_SIDES = np.array([0.25, 0.12, 0.45])  # in an EMG's delay in widths, log of the width, and k
_FINEST_NOISE = 0.025  # of the peak; with more, a curve's group grows in proportion
_COARSEST = 8
_LEVEL_K = 5.0  # from here on an EMG is a plateau
_MOST_TEMPLATES = 64
_GROUPED_SHARE = 0.95


class _Sampled(Family):
    @abstractmethod
    def shapes(self, state: np.ndarray) -> SampledShapes: ...

    def values(self, times_s: np.ndarray, state: np.ndarray) -> np.ndarray:
        shapes = self.shapes(state)
        return interpolated(shapes.values, shapes.clock.index_at(times_s[:, None])).T


@dataclass(frozen=True, eq=False)
class Drawn(_Sampled):
    """Curves fitted one by one. A state is the amplitude, four more numbers as below, and the values."""

    span_s: tuple[float, float]

    @staticmethod
    def state_of(fitted: Fitted) -> np.ndarray:
        amplitude = heights(fitted)
        clock = fitted.clock
        numbers = [amplitude, clock.centre_s, clock.scale_s, fitted.centroid_s, fitted.freedom]
        return np.vstack([*numbers, fitted.values.T / amplitude])

    def shapes(self, state: np.ndarray) -> SampledShapes:
        _, centre_s, scale_s, centroid_s = state[:4]
        values = state[5:].T
        return SampledShapes(FineClock(centre_s, scale_s, self.span_s, values.shape[1]), values, centroid_s)

    def parameters(self, state: np.ndarray) -> dict[str, np.ndarray]:
        return {"amplitude": state[0], "effective_parameters": state[4]}


@dataclass(frozen=True, eq=False)
class Templates(_Sampled):
    """A state is the amplitude, the template's number, and the delay, stretch and tilt."""

    clock: FineClock
    basis: np.ndarray  # by template, function and fine point: its shape of height 1, and how each change moves it
    centroids_s: np.ndarray  # by template and function

    @classmethod
    def of(cls, fitted: Fitted) -> "Templates":
        clock = fitted.clock
        shape = fitted.values / heights(fitted)[:, None]
        slope = slopes(shape, clock.times_s)
        width_s = clock.scale_s / 3
        since_s = clock.times_s - clock.centre_s[:, None]
        warped = np.arcsinh(since_s / clock.scale_s[:, None])
        past_peak = np.maximum(warped - np.take_along_axis(warped, shape.argmax(axis=1)[:, None], axis=1), 0)
        tilt = shape * past_peak**2 / (1 + past_peak)  # it starts level, and so leaves the peak alone
        basis = np.stack([shape, -slope * width_s[:, None], -slope * since_s, tilt], axis=1)
        moves_s = [fitted.centroid_s, width_s, fitted.centroid_s - clock.centre_s, np.zeros_like(width_s)]
        return cls(clock, basis, np.transpose(moves_s))

    def parameters(self, state: np.ndarray) -> dict[str, np.ndarray]:
        return {"amplitude": state[0]}

    @property
    def width_s(self) -> np.ndarray:
        """Of each template's rise."""
        return self.centroids_s[:, 1]

    def shapes(self, state: np.ndarray) -> SampledShapes:
        which = np.nan_to_num(state[1]).astype(np.intp)
        mixture = np.vstack([np.ones_like(state[0]), state[2:]]).T
        values = np.vecmat(mixture, self.basis[which])
        return SampledShapes(self.clock.part(which), values, np.vecdot(mixture, self.centroids_s[which]))


def heights(fitted: Fitted) -> np.ndarray:
    return np.abs(fitted.values).max(axis=1) + 1e-30


def group_means(curves: np.ndarray, rises: Solution, evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each group of curves whose EMGs are alike, and its summed evidence.

    The groups are as small as their number allows. Those of noisy curves are larger, or they would sort only noise.
    """
    half_rise_s, log_width, k = rises.theta
    noisiness = np.sqrt(rises.error) / rises.amplitude / _FINEST_NOISE
    doublings = np.rint(np.log2(np.clip(noisiness, 1, _COARSEST)))
    sides = _GROUP_SIDES[:, None] * 2**doublings
    while True:
        width_step = np.rint(log_width / sides[1])
        delay_step = np.rint(half_rise_s / (sides[0] * np.exp(width_step * sides[1])))
        k_step = np.rint(np.minimum(k, _LEVEL_K) / sides[2])
        keys = ((delay_step * 1000 + width_step) * 100 + k_step) * 10 + doublings
        groups = np.unique(keys, return_inverse=True)[1]
        worth = np.bincount(groups, evidence)
        kept = np.argsort(-worth, kind="stable")[:_MOST_TEMPLATES]
        if worth[kept].sum() >= _GROUPED_SHARE * worth.sum():
            break
        sides = sides * 1.25
    members = (groups == kept[:, None]).astype(curves.dtype)
    return members @ curves / members.sum(axis=1, keepdims=True), worth[kept]

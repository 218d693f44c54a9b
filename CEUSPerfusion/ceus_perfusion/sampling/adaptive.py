"""Adaptive weights: each cell is averaged with ever farther cells, as long as they differ from it only by noise.

This is propagation and separation (Polzehl and Spokoiny 2006, doi:10.1007/s00440-005-0464-1), in steps of doubling
stride so that it is quick in any dimension. No noise is modelled: the controls go through the same averages as the
signal, and show how much is left at each step.
"""

from typing import TYPE_CHECKING

import numpy as np

from .components import Components
from .neighbours import Neighbours

if TYPE_CHECKING:
    from scipy import sparse

QUIET = 40.0  # a curve's signal over its noise, beyond which it is not pooled: its amplitude is known to a few percent
_FAINTEST = 0.15  # of the bright tissue's signal; no cell is pooled for the sake of less
_STRIDES = (1, 1, 2, 4, 8, 1)  # the last smooths the seams of the long ones
# The chi-square of four components at which a neighbour's weight has fallen to 1 / e. Noise exceeds it in under 1%.
_TOLERANCE = 14.0


def adaptive_averages(components: Components, valid: np.ndarray) -> list["sparse.csr_array"]:
    """Matrices that are applied to the cells one after another."""
    signal, controls = (each.reshape(valid.size, -1) for each in components)
    around = {stride: Neighbours(valid, stride) for stride in {*_STRIDES, *(2 * each for each in _STRIDES)}}

    # A first round finds the tissues. Its early steps are too noisy to see every edge, and leak across some.
    guide = signal
    left = controls
    needs = []
    for stride in _STRIDES:
        noisiness = QUIET / signal_to_noise(guide, left, around[2 * stride])
        needs.append(np.clip(noisiness**2 - 1, 0, 1)[:, None])
        average = _average(around[stride], guide, left, needs[-1])
        guide = average @ guide
        left = average @ left

    # The second starts again from the cells as they were measured, and knows the edges from its first step.
    left = controls
    averages = []
    for stride, need in zip(_STRIDES, needs, strict=True):
        if need.any():
            averages.append(_average(around[stride], guide, left, need))
            left = averages[-1] @ left
    return averages


def signal_to_noise(signal: np.ndarray, controls: np.ndarray, neighbours: Neighbours) -> np.ndarray:
    """Of each cell. Noise that a cell shares with its neighbours does not count, since no pooling removes it."""
    energy = np.einsum("ck,ck->c", signal, signal)
    energy = np.maximum(energy, _FAINTEST**2 * np.percentile(energy, 95))
    noise_variance = neighbours.mean(neighbours.squared_distances(controls)) / (2 * controls.shape[1])
    return np.sqrt((energy + 1e-20) / (noise_variance + 1e-30))


def _average(neighbours: Neighbours, guide: np.ndarray, controls: np.ndarray, need: np.ndarray) -> "sparse.csr_array":
    of_pair = neighbours.squared_distances(controls) / controls.shape[1]
    nearby = neighbours.mean(of_pair)
    # The pair's own noise is sharp at an edge, and that of its surroundings is steadier.
    noise_variance = (of_pair + (nearby[:, None] + nearby[neighbours.cells]) / 2) / 2
    chi_square = neighbours.squared_distances(guide) / (noise_variance + 1e-20)
    return neighbours.averaging(need * np.exp(-(np.minimum(chi_square / _TOLERANCE, 5) ** 2)))

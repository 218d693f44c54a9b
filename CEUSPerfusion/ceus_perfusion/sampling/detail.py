"""Gives back the detail that pooling erased, as far as it stands out from the noise.

Real tissue has no even patches: small vessels make it mottled at every size. What pooling took from the heights is
split into bands of one size each. Each is given back in the share that is tissue and not noise: a Wiener filter.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .adaptive import FAINTEST, averaged
from .neighbours import Neighbours

_STRIDES = (1, 1, 2, 4, 8, 13)
_OTHER_TISSUE = 0.7  # the logarithm of a ratio of heights
_MARGIN = 1.3  # how far a band's noise may be misjudged, in variance
_CAUTION = 3.0  # noise counts this many times, since a false speck misleads more than a missing one
_MOST_SLOW = 2.0  # the noise's variance over the controls'; what is more is taken for tissue
_OVERLAP = 0.5  # the correlation between bands, as one speck or streak has a part in several
_CELLS_FOR_TEXTURE = 4000


class Detail(NamedTuple):
    """Of each cell, in the units of its height."""

    restored: np.ndarray
    error_variance: np.ndarray  # of the noise with that detail, and of the detail that was not given back


def detail_in(erased: np.ndarray, pooling: Sequence[Any], height: np.ndarray, trust: np.ndarray) -> Detail:
    """``erased`` is by cell: its measured height less its pooled one, and then controls of the same noise.

    ``height`` and ``trust`` are pictures of the cells. ``pooling`` is the averages that gave those heights.
    """
    state = averaged(erased, pooling)
    left = erased - state
    state[:, 0] = 0
    steps = _blurs(height, trust)
    height = height.ravel()
    trust = trust.ravel()
    bands = []
    for step in steps:
        smoother = step @ left
        bands.append(left - smoother)
        left = smoother

    squares = [band[:, 0] ** 2 for band in bands] + [_mean_square(band[:, 1:]) for band in bands]
    variances, noises = np.split(averaged(np.column_stack(squares), steps).T + 1e-30, 2)
    typical = np.flatnonzero((height >= FAINTEST * np.percentile(height, 95)) & (trust >= np.median(trust)))
    typical = typical[:: len(typical) // _CELLS_FOR_TEXTURE + 1]

    def texture(excess: np.ndarray) -> np.ndarray:
        """A variance that is everywhere the same share of the squared height. Edges are too few to move it."""
        relative = np.median(excess[typical] / height[typical].astype(float) ** 2) if typical.size else 0
        return np.float32(max(relative, 0)) * height**2

    # The controls miss noise that outlasts them, such as a bubble that sticks. The finest band has little else.
    slow = np.clip(np.median(variances[0, typical] / noises[0, typical]), 1, _MOST_SLOW) if typical.size else 1
    lost = []
    for band, variance, noise in zip(bands, variances, noises * np.float32(slow), strict=True):
        certain = texture(variance - _MARGIN * noise)
        share = trust * certain / (certain + _CAUTION * noise)
        state += share[:, None] * band
        lost.append((1 - share) * np.sqrt(texture(variance - noise)))
    lost_variance = _OVERLAP * np.sum(lost, axis=0) ** 2 + (1 - _OVERLAP) * np.sum(np.square(lost), axis=0)
    noise_variance = averaged(_mean_square(state[:, 1:]), steps)
    return Detail(state[:, 0], np.float32(slow) * noise_variance + lost_variance)


def _blurs(height: np.ndarray, trust: np.ndarray) -> list[Any]:
    """Ever wider averages. Unlike pooling's, they stop only where another tissue begins."""
    log_height = np.log(height.ravel())
    blurs = []
    for stride in _STRIDES:
        neighbours = Neighbours(height > 1e-9, stride)
        step = (log_height[neighbours.cells] - log_height[:, None]) / _OTHER_TISSUE
        relative_trust = trust.ravel()[neighbours.cells] / trust.reshape(-1, 1)
        blurs.append(neighbours.averaging(relative_trust * np.exp(-np.minimum(step**2, 25))))
    return blurs


def _mean_square(controls: np.ndarray) -> np.ndarray:
    return np.einsum("ck,ck->c", controls, controls) / controls.shape[1]

"""Finds a region's tissue anywhere within reach, by correlating coarse textures at every shift."""

import math
from typing import NamedTuple

import numpy as np

from ..core import Region
from .view import taper

_REACH = 0.25  # of the pane's longest side
_FIRST_SD = 1 / 3  # of the reach
_LEAST_SD = 0.5  # in the textures' pixels
_UNUSUAL_SHARE = 0.01  # of frames may lie anywhere, as after a cough
_REVERSED_Z = 1.0  # what a match with dark and bright reversed must exceed a plain one by


class Place(NamedTuple):
    shift_px: np.ndarray
    log_odds: float  # that the match there is more than chance


class Placer:
    def __init__(self, shape: tuple[int, ...], step_px: int, region: Region) -> None:
        """``shape`` is that of the textures, whose pixels lie ``step_px`` apart."""
        ndim = len(shape)
        reach = math.ceil(_REACH * max(shape))
        offsets = np.arange(-reach, reach + 1)
        self.weights = weights_of(region, shape, step_px)
        self._step_px = step_px
        self._size = [16 * math.ceil((side + reach) / 16) for side in shape]  # room to shift, and a quick FFT
        self._axes = tuple(range(1, ndim + 1))
        self._within_reach: tuple = (slice(None), *np.ix_(*(offsets % side for side in self._size)))
        self._shifts_px = step_px * np.stack(np.meshgrid(*[offsets] * ndim, indexing="ij"), -1).reshape(-1, ndim)
        self.first_prior = self._gaussian(np.zeros(ndim), (_FIRST_SD * reach * step_px) ** 2 * np.eye(ndim))

    def spectra(self, images: np.ndarray) -> np.ndarray:
        return np.fft.rfftn(images, self._size, self._axes)

    def template_spectra(self, images: np.ndarray) -> np.ndarray:
        return self.spectra(images * self.weights).conj()

    def place(
        self, spectra: np.ndarray, template_spectra: np.ndarray, log_prior: np.ndarray, may_reverse: bool = False
    ) -> Place:
        """The likeliest shift. A lesion's contrast ``may_reverse``, from brighter than its surroundings to darker."""
        matches = np.fft.irfftn(spectra * template_spectra, self._size, self._axes)[self._within_reach]
        matches = matches.reshape(len(matches), -1)
        # Each match, in standard deviations of what chance gives.
        z_scores = matches / (matches.std(axis=1, keepdims=True) + 1e-3)
        if may_reverse:
            z_scores = np.maximum(z_scores, -z_scores - _REVERSED_Z)
        logs = (np.maximum(z_scores, 0) ** 2).sum(axis=0) / 2 + log_prior
        best = logs.argmax()
        near = np.abs(self._shifts_px - self._shifts_px[best]).max(axis=1) <= 2 * self._step_px
        chances = np.exp(logs[near] - logs[best])
        return Place(chances @ self._shifts_px[near] / chances.sum(), float(logs[best]))

    def prior_from(self, shifts_px: np.ndarray, unusual_share: float = _UNUSUAL_SHARE) -> np.ndarray:
        """Breathing keeps to a line and a still probe to a point, so a match far from either counts for little."""
        least = (_LEAST_SD * self._step_px) ** 2 * np.eye(shifts_px.shape[1])
        usual = self._gaussian(shifts_px.mean(axis=0), covariance_of(shifts_px) + least)
        return np.logaddexp(usual, self.first_prior + math.log(unusual_share))

    def _gaussian(self, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
        offsets = self._shifts_px - centre
        logs = -0.5 * ((offsets @ np.linalg.inv(spread)) * offsets).sum(axis=1)
        return logs - np.logaddexp.reduce(logs)


def covariance_of(rows: np.ndarray) -> np.ndarray:
    """Unlike NumPy's, it is zero for a single row."""
    centred = rows - rows.mean(axis=0)
    return centred.T @ centred / len(rows)


def weights_of(region: Region, shape: tuple[int, ...], step_px: int) -> np.ndarray:
    """How much each pixel of a texture belongs to the region."""
    box = Region.between(np.divide(region.start, step_px), np.divide(region.stop, step_px), shape)
    weights = np.zeros(shape, np.float32)
    weights[box.slices] = 1 if box.shape == shape else taper(box.shape)
    return weights

"""Each pixel's curve in a region of the reference frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from ..core import Region, StoredSeries
from .cells import Cells
from .signal import Signal

_PATCHES = 64
_PIXELS_PER_PATCH = 250


@dataclass(frozen=True, eq=False)
class Samples:
    """One picture for each interval of time. A missing value is NaN."""

    times_s: np.ndarray
    counts: np.ndarray  # of the frames in each sample
    span_s: tuple[float, float]  # from the first frame to the last
    pictures: StoredSeries
    rows: np.ndarray  # of the samples among those pictures

    def between(self, start_s: float, end_s: float) -> Self:
        kept = (self.times_s >= start_s) & (self.times_s <= end_s)
        span_s = max(start_s, self.span_s[0]), min(end_s, self.span_s[1])
        return replace(self, times_s=self.times_s[kept], counts=self.counts[kept], rows=self.rows[kept], span_s=span_s)

    def picture(self, sample: int) -> np.ndarray:
        return self.pictures[self.rows[sample]]

    def curves(self, mask: np.ndarray) -> "Curves":
        """The mask has the pictures' shape."""
        return Curves(self, np.flatnonzero(mask))


@dataclass(frozen=True, eq=False)
class Series(Samples):
    """The pixels as they were measured, never pooled."""

    region: Region
    saturation: np.ndarray  # the share of frames in which each pixel was saturated
    shadowed: np.ndarray  # and in which a shadow hid it
    brightest: np.ndarray  # each pixel's highest signal in any one frame; NaN where it was never seen

    def accumulation(self, signal: Signal, pane_shape: tuple[int, ...]) -> np.ndarray:
        """The maximum over the corrected frames, in the screen's grey levels. NaN outside the region."""
        signals, luminances = np.unique(signal.of_luminance, return_index=True)
        image = np.full(pane_shape, np.nan, np.float32)
        self.region.crop(image)[:] = np.interp(self.brightest, signals, luminances)
        return image

    def means(self, masks: Sequence[np.ndarray]) -> np.ndarray:
        """Each pane-sized mask's mean curve."""
        weights = np.stack([self.region.crop(mask).ravel() for mask in masks]).astype(np.float32)
        totals, counts = self._sums(weights, weights)
        with np.errstate(invalid="ignore", divide="ignore"):
            means = totals / counts
            if not self.shadowed.any():
                return means
            # As bright tissue slides under a shadow the mean would fall. Weigh what is seen by its usual brightness.
            usual = weights * self._relative_levels(np.nansum(totals, axis=0) / np.sum(counts, axis=0))
            totals, usual_seen = self._sums(weights, usual)
            ever_seen = np.count_nonzero(usual, axis=1)
            return totals / usual_seen * (usual.sum(axis=1) / ever_seen)[:, None]

    def patches(self) -> np.ndarray:
        """The mean curves of a coarse grid over the region, each from a few hundred of its pixels."""
        shape = np.array(self.region.shape)
        across = round(_PATCHES ** (1 / len(shape)))
        stride = math.ceil((self.region.size / (_PATCHES * _PIXELS_PER_PATCH)) ** (1 / len(shape)))
        some = (slice(None, None, stride),) * len(shape)
        pictures = np.stack([self.picture(sample)[some].copy() for sample in range(len(self.rows))], axis=-1)
        sides = (*(math.ceil(length / across) for length in pictures.shape[:-1]), 1)
        return Cells(pictures.shape, sides).average(pictures).reshape(-1, len(self.rows))

    def _sums(self, weights: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By mask and sample, over the pixels that are present: the weighted values, and the sizes."""
        totals = np.empty((len(weights), len(self.rows)))
        present = np.empty_like(totals)
        whole = sizes.sum(axis=1, dtype=float)
        for sample in range(len(self.rows)):
            values = self.picture(sample).ravel()
            missing = np.flatnonzero(np.isnan(values))
            values[missing] = 0
            totals[:, sample] = weights @ values
            present[:, sample] = whole - sizes[:, missing].sum(axis=1, dtype=float)
        return totals, np.where(present > 1e-6 * whole[:, None], present, 0)

    def _relative_levels(self, overall: np.ndarray) -> np.ndarray:
        """Each pixel's level over the overall curve's, in the samples that show it."""
        own, expected = np.zeros((2, self.region.size), np.float32)
        for sample in np.flatnonzero(np.isfinite(overall)).tolist():
            values = self.picture(sample).ravel()
            own += np.nan_to_num(values)
            expected += np.isfinite(values) * np.float32(overall[sample])
        return np.nan_to_num(own / expected)


class Curves:
    """Stands in for an array of curves by samples, and reads only the slice that is asked for."""

    def __init__(self, samples: Samples, places: np.ndarray) -> None:
        self._samples = samples
        self._places = places
        self.shape = len(places), len(samples.rows)

    def __getitem__(self, block: slice) -> np.ndarray:
        places = self._places[block]
        first = int(places[0])
        stop = int(places[-1]) + 1
        offsets = places - first
        by_sample = np.empty((self.shape[1], len(places)), np.float32)
        for row, values in zip(self._samples.rows, by_sample, strict=True):
            self._samples.pictures.pixels(row, first, stop).take(offsets, out=values, mode="clip")
        return cv2.transpose(by_sample)

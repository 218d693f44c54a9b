"""Each pixel's curve: frames linearised, aligned and averaged over intervals, in one pass."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..core import Region
from ..motion import Alignment
from ..progress import Progress
from ..spool import Spool
from ..threads import in_threads
from .signal import Signal

_FWHM_PER_SIGMA = 2.355
_NO_TISSUE = -1e30
_MIN_COVERAGE = 0.3  # of an interval's frames; with less, the sample is missing


@dataclass(frozen=True, eq=False)
class Series:
    """Of the pixels in a box of the reference frame's contrast pane. A missing sample is NaN."""

    region: Region
    times_s: np.ndarray
    counts: np.ndarray  # of the frames in each sample
    span_s: tuple[float, float]  # from the first frame to the last
    saturation: np.ndarray  # the share of frames in which each pixel was saturated
    rows: np.ndarray  # of the samples in the spools
    plain: Spool
    pooled: Spool  # smoothed over neighbours; the plain one itself without smoothing

    def between(self, start_s: float, end_s: float) -> "Series":
        kept = (self.times_s >= start_s) & (self.times_s <= end_s)
        span_s = max(start_s, self.span_s[0]), min(end_s, self.span_s[1])
        return replace(self, times_s=self.times_s[kept], counts=self.counts[kept], rows=self.rows[kept], span_s=span_s)

    def picture(self, sample: int, pooled: bool = False) -> np.ndarray:
        return (self.pooled if pooled else self.plain).read(self.rows[sample]).reshape(self.region.shape)

    def means(self, masks: Sequence[np.ndarray]) -> np.ndarray:
        """Each pane-sized mask's mean curve, never smoothed."""
        weights = np.stack([self.region.crop(mask).ravel() for mask in masks]).astype(np.float32)
        means, sizes = np.full((len(masks), len(self.rows)), np.nan), np.count_nonzero(weights, axis=1)
        for sample, row in enumerate(self.rows):
            values = self.plain.read(row)
            missing = np.flatnonzero(np.isnan(values))
            values[missing] = 0
            counts = sizes - weights[:, missing].sum(axis=1)
            np.divide(weights @ values, counts, out=means[:, sample], where=counts > 0)
        return means

    def pixels(self, mask: np.ndarray) -> "PixelCurves":
        return PixelCurves(self, np.flatnonzero(self.region.crop(mask)))


class PixelCurves:
    """Stands in for an array of pixels by samples, and reads only the slice that is asked for."""

    def __init__(self, series: Series, places: np.ndarray) -> None:
        self._series, self._places = series, places
        self.shape = len(places), len(series.rows)

    def __getitem__(self, block: slice) -> np.ndarray:
        places = self._places[block]
        first, stop = int(places[0]), int(places[-1]) + 1
        curves, offsets = np.empty((self.shape[1], len(places)), np.float32), places - first
        for row, values in zip(self._series.rows, curves, strict=True):
            self._series.pooled.read(row, first, stop).take(offsets, out=values, mode="clip")
        return cv2.transpose(curves)


def intervals(times_s: np.ndarray, used: np.ndarray, interval_s: float) -> list[np.ndarray]:
    """The frames of each sample. Intervals start at the first frame, and an empty one vanishes."""
    frames = np.flatnonzero(used)
    numbers = np.floor((times_s[frames] - times_s[0]) / interval_s + 1e-6) if interval_s else frames
    return np.split(frames, np.flatnonzero(np.diff(numbers)) + 1)


def sample(
    aligned: Alignment,
    region: Region,
    groups: list[np.ndarray],
    signal: Signal,
    smooth_px: tuple[float, float] | None,
    progress: Progress,
) -> Series:
    """``smooth_px`` is the width along rows and columns."""
    box, usable, times_s, transforms = (
        region,
        aligned.motion.acquisition.valid,
        aligned.times_s,
        aligned.motion.transforms,
    )
    plain = Spool(box.size, np.float32)
    pooled = Spool(box.size, np.float32) if smooth_px else plain
    saturated_above, signals = signal.saturated_luminance - 1, signal.of_luminance
    # Whatever is interpolated from a pixel without tissue turns hugely negative, so one warp also gives the mask.
    no_tissue = np.where(_rimmed(usable.astype(np.uint8)), np.float32(0), np.float32(_NO_TISSUE))

    def average(samples: range) -> np.ndarray:
        saturated = np.zeros(box.shape, np.float32)
        for index in samples:
            total, coverage = np.zeros((2, *box.shape), np.float32)
            for frame in groups[index]:
                low, high = transforms[frame].reach(box)
                part = Region.between(
                    np.minimum(low - 1, np.array(usable.shape) - 1), np.maximum(high + 3, 1), no_tissue.shape
                )
                window, origin = part.slices, np.subtract(part.start, 1)
                pane = _rimmed(aligned.contrast(frame))[window]
                values = cv2.LUT(pane, signals)
                values = transforms[frame].resample(cv2.add(values, no_tissue[window], values), box, _NO_TISSUE, origin)
                seen = cv2.compare(values, 0, cv2.CMP_GE)
                cv2.accumulate(values, total, seen)
                cv2.accumulate(seen, coverage)
                if pane.max() > saturated_above:
                    cv2.accumulate(
                        transforms[frame].resample(cv2.compare(pane, saturated_above, cv2.CMP_GT), box, 0, origin),
                        saturated,
                    )
            missing = coverage < _MIN_COVERAGE * 255 * len(groups[index])
            plain.write(index, _mean(total, coverage, missing))
            if smooth_px:
                sigma_y, sigma_x = np.divide(smooth_px, _FWHM_PER_SIGMA)
                total, coverage = (
                    cv2.GaussianBlur(each, (0, 0), sigma_x, sigmaY=sigma_y) for each in (total, coverage)
                )
                pooled.write(index, _mean(total, coverage, missing))
        return saturated

    size = -(-len(groups) // 16)
    tasks = [range(start, min(start + size, len(groups))) for start in range(0, len(groups), size)]
    saturated = np.sum(in_threads(average, tasks, None, progress, "Averaging frames"), axis=0)
    counts = np.array([len(group) for group in groups])
    span_s = float(times_s[groups[0][0]]), float(times_s[groups[-1][-1]])
    sample_times_s = np.array([times_s[group].mean() for group in groups])
    return Series(
        box, sample_times_s, counts, span_s, saturated / 255 / counts.sum(), np.arange(len(groups)), plain, pooled
    )


def _rimmed(pane: np.ndarray) -> np.ndarray:
    """With its edge repeated once, or the least shift would take the outermost pixels off the pane."""
    return cv2.copyMakeBorder(pane, 1, 1, 1, 1, cv2.BORDER_REPLICATE)


def _mean(total: np.ndarray, coverage: np.ndarray, missing: np.ndarray) -> np.ndarray:
    mean = cv2.divide(total, coverage, scale=255)
    mean[missing] = np.nan
    return mean

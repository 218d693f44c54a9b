"""A bolus model made from one density with one shape parameter k; all else is derived from that formula.

theta is (the time of half rise, the log of the rise's width, k). In the standard time z = (t - theta[0]) / width
all models look alike, so one table per model serves every cine, and every model costs the same.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from .model import Clock, ClosedForm, grid
from .shapes import Landmarks

type OfShape = Callable[[np.ndarray], np.ndarray]

_SHAPES = 161
_COLUMNS_PER_LOG = 72.0  # columns are even in sign(z) log(1 + |z|), since tails are long
_ZERO_COLUMN = 168.0
_COLUMNS = 912
_GAUSSIAN_RISE = 1.687  # from 10% to 90% of the peak, in standard deviations


def after_onset(x: np.ndarray) -> np.ndarray:
    """Just above 0 before the onset, so that logarithms stay finite."""
    return np.maximum(x, 1e-12)


class _Tables(NamedTuple):
    value: np.ndarray
    slope: np.ndarray
    by_shape: np.ndarray
    area: np.ndarray


@dataclass(frozen=True, eq=False)
class Bolus(ClosedForm):
    name: str
    title: str
    log_density: Callable[[np.ndarray, np.ndarray], np.ndarray]  # of x and k, up to a constant
    mean: OfShape  # the first moment, in x
    x_range: tuple[float, float]  # holds the rise and the peak
    k_range: tuple[float, float]
    k_starts: tuple[float, ...]
    cell: tuple[float, ...]
    own: Callable[[np.ndarray, np.ndarray], dict[str, np.ndarray]] = lambda seconds_per_x, k: {}
    earliest_slope: OfShape = lambda k: k - np.inf  # in x

    def shape(self, times_s: np.ndarray, theta: np.ndarray) -> np.ndarray:
        half_rise_x, log_width_x, log_peak = self._at(self._standard, theta[2])
        x = half_rise_x + (times_s - theta[0]) * np.exp(log_width_x - theta[1])
        return np.exp(self.log_density(x, theta[2]) - log_peak)

    def rows(self, times_s: np.ndarray, theta: np.ndarray) -> np.ndarray:
        if theta.dtype == np.float64:
            return super().rows(times_s, theta)
        minus_z, place = self._locate(times_s, theta[..., None])
        rows = np.empty((4, *minus_z.shape), np.float32)
        for row, table in zip((0, 1, 3), self._tables[:3], strict=True):
            _look_up(table, place, rows[row])
        np.multiply(rows[1], minus_z, out=rows[2])
        np.negative(rows[1], out=rows[1])
        return rows

    def values(self, times_s: np.ndarray, theta: np.ndarray) -> np.ndarray:
        return _look_up(self._tables.value, self._locate(times_s, theta[..., None])[1])

    def value_and_slope(self, times_s: np.ndarray, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        place = self._locate(times_s, theta)[1]
        return _look_up(self._tables.value, place), _look_up(self._tables.slope, place) * np.exp(-theta[1])

    def area(self, times_s: np.ndarray, theta: np.ndarray) -> np.ndarray:
        return _look_up(self._tables.area, self._locate(times_s, theta)[1]) * np.exp(theta[1])

    def landmarks(self, theta: np.ndarray) -> Landmarks:
        return Landmarks(theta[0], *(theta[0] + np.exp(theta[1]) * self._at(self._landmarks_z, theta[2])))

    def own_markers(self, theta: np.ndarray, amplitude: np.ndarray) -> dict[str, np.ndarray]:
        return self.own(np.exp(theta[1] - self._at(self._standard[1:2], theta[2])[0]), theta[2])

    def bounds(self, clock: Clock) -> np.ndarray:
        half_rise_s = clock.first_s - 0.5 * clock.span_s, clock.last_s + 0.25 * clock.span_s
        return np.transpose([half_rise_s, np.log([0.25 * clock.step_s, clock.span_s]), self.k_range])[..., None]

    def starts(self, clock: Clock, narrow: bool) -> np.ndarray:
        starts = [np.empty((3, 0))]
        for k in self.k_starts:
            breadth = self._at(self._landmarks_z, np.array(k))[3]  # at half maximum, in widths
            width_s = clock.span_s / 5
            while width_s > max(0.25 * clock.step_s, clock.recorded_s / 2000):
                is_narrow = width_s * breadth < clock.recorded_s / 9 or width_s < clock.recorded_s / 60
                if is_narrow == narrow:
                    stride_s = width_s * min(0.6 * breadth, 2.5)
                    starts.append(grid(_half_rises_s(clock, stride_s, narrow), (np.log(width_s),), (k,)))
                width_s /= 2.5
        return np.hstack(starts)

    def parameters(self, theta: np.ndarray, amplitude: np.ndarray) -> dict[str, np.ndarray]:
        return {"amplitude": amplitude, "half_rise_s": theta[0], "rise_width_s": np.exp(theta[1]), "k": theta[2]}

    def _row(self, k: np.ndarray) -> np.ndarray:
        """Of the tables, between whole rows."""
        return (k - self.k_range[0]) * ((_SHAPES - 1) / (self.k_range[1] - self.k_range[0]))

    def _at(self, by_shape: np.ndarray, k: np.ndarray) -> np.ndarray:
        """Rows that hold one value for each tabled k, interpolated at these."""
        row = self._row(k)
        below = np.clip(row.astype(np.intp), 0, _SHAPES - 2)
        by_shape = by_shape.astype(row.dtype)
        share = row - below.astype(row.dtype)
        return by_shape.take(below, axis=1) + share * np.diff(by_shape).take(below, axis=1)

    def _locate(self, times_s: np.ndarray, theta: np.ndarray) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]:
        """Minus the standard time, and its column and row in the tables. In place, since this is the inner loop."""
        minus_z = (theta[0] - times_s).astype(np.float32, copy=False)
        minus_z *= np.exp(-theta[1])
        column = np.abs(minus_z)
        column += 1
        np.copysign(np.log(column, out=column), minus_z, out=column)
        column *= -_COLUMNS_PER_LOG
        column += _ZERO_COLUMN
        row = np.empty_like(column)
        row[...] = self._row(theta[2])
        return minus_z, (column, row)

    @cached_property
    def _ks(self) -> np.ndarray:
        return np.linspace(*self.k_range, _SHAPES)

    @cached_property
    def _standard(self) -> np.ndarray:
        """For each k: x at half rise, the log of the rise's width in x, and the log density at the peak."""
        low, high = (np.full(_SHAPES, end, float) for end in self.x_range)
        peak = _bisect(lambda x: self.log_density(x + 1e-7, self._ks) > self.log_density(x, self._ks), low, high)
        log_peak = self.log_density(peak, self._ks)
        levels = log_peak + np.log([[0.1], [0.5], [0.9]])
        foot, half, shoulder = _bisect(lambda x: self.log_density(x, self._ks) < levels, low, peak)
        return np.stack([half, np.log((shoulder - foot) / _GAUSSIAN_RISE), log_peak])

    def _profile(self, z: np.ndarray) -> np.ndarray:
        half_rise_x, log_width_x, log_peak = self._standard
        return np.exp(self.log_density(half_rise_x + z * np.exp(log_width_x), self._ks) - log_peak)

    @cached_property
    def _landmarks_z(self) -> np.ndarray:
        def convex(z: np.ndarray) -> np.ndarray:
            return self._profile(z - 2e-3) + self._profile(z + 2e-3) >= 2 * self._profile(z)

        zero = np.zeros(_SHAPES)
        peak = _bisect(lambda z: self._profile(z + 1e-6) > self._profile(z), zero, zero + 8)
        half_fall = np.exp(_bisect(lambda log_z: self._profile(np.exp(log_z)) > 0.5, np.log(peak), zero + 10))
        earliest, centroid = (
            np.array([self.earliest_slope(self._ks), self.mean(self._ks)]) - self._standard[0]
        ) / np.exp(self._standard[1])
        rise = _bisect(convex, np.maximum(earliest, -2), peak)
        fall = _bisect(lambda z: ~convex(z), peak, peak + 10)
        return np.stack([rise, peak, fall, half_fall, centroid])

    @cached_property
    def _tables(self) -> _Tables:
        logs = (np.arange(_COLUMNS) - _ZERO_COLUMN) / _COLUMNS_PER_LOG
        z = np.sign(logs) * np.expm1(np.abs(logs))
        value = np.ascontiguousarray(self._profile(z[:, None]).T)
        value[value < 1e-9] = 0  # products of tinier values are subnormal in float32, and slow
        area = np.cumulative_sum((value[:, 1:] + value[:, :-1]) * (np.diff(z) / 2), axis=1, include_initial=True)
        by_shape, slope = np.gradient(value, self._ks[1] - self._ks[0], z)
        return _Tables(*(table.astype(np.float32) for table in (value, slope, by_shape, area)))


def _half_rises_s(clock: Clock, stride_s: float, narrow: bool) -> np.ndarray:
    if narrow or clock.recorded_s < clock.span_s:  # only a rise that some sample sees matters
        return stride_s * np.unique(np.floor(clock.times_s / stride_s))
    return np.arange(clock.first_s - stride_s / 2, clock.last_s, stride_s)


def _look_up(table: np.ndarray, place: tuple[np.ndarray, np.ndarray], out: np.ndarray | None = None) -> np.ndarray:
    return cv2.remap(table, *place, cv2.INTER_LINEAR, out, cv2.BORDER_REPLICATE)


def _bisect(is_below: Callable[[np.ndarray], np.ndarray], low: np.ndarray, high: np.ndarray) -> np.ndarray:
    for _ in range(26):
        middle = (low + high) / 2
        below = is_below(middle)
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return high

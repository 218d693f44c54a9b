"""The parametric part: a first pass, and a tail that is its running integral, slowly cleared."""

from dataclasses import dataclass

import numpy as np

from ..bolus import Bolus
from ..model import Clock, Model
from ..shapes import Shapes, running_area

_HIGHEST_TAIL = 3.0  # over the first pass's peak
_FASTEST_CLEARANCE = 0.8  # per ten widths of the rise; any faster, the tail would be part of the first pass
_NUDGE = 0.02  # far enough that the first pass's tables are smooth over it


@dataclass(frozen=True, eq=False)
class Recirculation:
    first_passes: dict[Bolus, float]  # each with its largest k, beyond which it would be a tail itself

    name = "recirculation"
    title = "first pass and recirculation"
    washes_out = True
    counts_from_zero = False
    own_quantities = ()

    def free_parameters(self, fixed_baseline: bool) -> int:
        """Those of the first pass. The tail and the departures are fitted only as far as the data support them."""
        return 4 if fixed_baseline else 5


@dataclass(frozen=True, eq=False)
class WithTail(Model):
    """theta: the first pass's three, the tail's height over the first pass's, and its clearance."""

    first_pass: Bolus
    largest_k: float

    @property
    def cell(self) -> tuple[float, ...]:  # type: ignore[override]
        return (*self.first_pass.cell, 0.1, 0.05)

    def shape(self, times_s: np.ndarray, theta: np.ndarray) -> np.ndarray:
        """From the tables, and so a little rough."""
        first = self.first_pass.value_and_slope(times_s, theta[:3])[0]
        passed = self.first_pass.area(times_s, theta[:3]) / self._whole_area(theta)
        return first + theta[3] * passed * _remaining(times_s, theta)

    def parts(self, times_s: np.ndarray, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first pass and a tail of height 1, smoothly, on each curve's own fine times."""
        theta = theta[..., None]
        first = self.first_pass.shape(times_s, theta[:3])
        before = self.first_pass.area(times_s[:, :1], theta[:3].astype(np.float32))
        passed = (before + running_area(first, times_s)) / self._whole_area(theta)
        return first, passed * _remaining(times_s, theta)

    def rows(self, times_s: np.ndarray, theta: np.ndarray) -> np.ndarray:
        count = len(theta)
        nudges = _NUDGE * np.eye(count, count + 1, k=1, dtype=theta.dtype)[..., None] * self.units(theta)[:, None]
        nudged = (theta[:, None] + nudges).reshape(count, -1)
        rows = self.values(times_s, nudged).reshape(count + 1, theta.shape[1], -1)
        rows[1:] = (rows[1:] - rows[0]) / _NUDGE
        return rows

    def shapes(self, theta: np.ndarray) -> Shapes:
        """Of the first pass alone."""
        return self.first_pass.shapes(theta[:3])

    def bounds(self, clock: Clock) -> np.ndarray:
        first = self.first_pass.bounds(clock)
        first[1, 2] = self.largest_k
        tail = np.array([[0, 0], [_HIGHEST_TAIL, _FASTEST_CLEARANCE]])[..., None]
        return np.concatenate([first, tail], axis=1)

    def starts(self, clock: Clock, narrow: bool) -> np.ndarray:
        """Of k, the tail's height and its clearance. The rise is taken from a fit without a tail."""
        return np.array([(k, height, 0.1) for k, height in zip(self.first_pass.k_starts, (0.6, 0.2), strict=False)]).T

    def _whole_area(self, theta: np.ndarray) -> np.ndarray:
        return self.first_pass.area(np.array(1e9, np.float32), theta[:3].astype(np.float32))


def _remaining(times_s: np.ndarray, theta: np.ndarray) -> np.ndarray:
    widths_since = np.maximum(times_s - theta[0], 0) * np.exp(-theta[1])
    return np.exp(-np.minimum(theta[4] * widths_since / 10, 20))

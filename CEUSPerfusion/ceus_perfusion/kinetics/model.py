"""What the fitter needs to know of a curve model: baseline + amplitude x shape(t, theta).

``theta`` has one row per parameter and one column per curve. Times broadcast against a row of it.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core import Quantity
from .shapes import Landmarks, Shapes


class Clock:
    """The samples' times, in ascending order."""

    def __init__(self, times_s: np.ndarray) -> None:
        self.times_s = times_s
        self.first_s = float(times_s[0])
        self.last_s = float(times_s[-1])
        self.span_s = self.last_s - self.first_s
        self.step_s = float(np.median(np.diff(np.unique(times_s))))
        steps_s = np.diff(times_s)
        gaps_s = steps_s[steps_s > 20 * self.step_s]  # such as the minutes before a late clip
        self.recorded_s = self.span_s - float(gaps_s.sum())


class Model(ABC):
    name: str
    title: str
    cell: tuple[float, ...]  # a change of each parameter, in its units, over which the shape is nearly linear
    washes_out = True
    counts_from_zero = False  # its formula reads the time since time zero, not since a fitted arrival
    peaks_at_maximum = False  # theta[0] is not fitted but set to the time of the largest sample
    own_quantities: tuple[Quantity, ...] = ()  # those of its own markers that markers.py does not describe

    @abstractmethod
    def shape(self, times_s: np.ndarray, theta: np.ndarray) -> np.ndarray:
        """The formula, scaled to a maximum near 1."""

    @abstractmethod
    def shapes(self, theta: np.ndarray) -> Shapes:
        """The curves of amplitude 1, for reading markers."""

    @abstractmethod
    def bounds(self, clock: Clock) -> np.ndarray:
        """The lowest and the highest theta, shaped (2, parameters, 1)."""

    @abstractmethod
    def starts(self, clock: Clock, narrow: bool) -> np.ndarray:
        """Thetas to start from: those as broad as a bolus, or the narrow ones that noisy curves need too."""

    def __str__(self) -> str:
        return self.name

    def on(self, clock: Clock) -> "Model":
        """The model as it is fitted to samples at these times."""
        return self

    def kinds(self, theta: np.ndarray) -> np.ndarray:
        """A label for each start. Starts of different kinds lead to different minima."""
        return theta[-1] if len(theta) > 1 else np.zeros(theta.shape[1])

    def free_parameters(self, fixed_baseline: bool) -> int:
        linear = 1 if fixed_baseline else 2
        return linear + len(self.cell) - self.peaks_at_maximum

    def parameters(self, theta: np.ndarray, amplitude: np.ndarray) -> dict[str, np.ndarray]:
        """What users call the fitted values."""
        return {"amplitude": amplitude}

    def own_markers(self, theta: np.ndarray, amplitude: np.ndarray) -> dict[str, np.ndarray]:
        return {}

    def units(self, theta: np.ndarray) -> np.ndarray:
        """The natural size of a step in each parameter: theta[0] is a time, and theta[1] the log of a width."""
        units = np.ones_like(theta)
        units[0] = np.exp(theta[1])
        return units

    def values(self, times_s: np.ndarray, theta: np.ndarray) -> np.ndarray:
        """The shape by curve and time, as quickly as the model can give it."""
        return self.shape(times_s, theta[..., None])

    def rows(self, times_s: np.ndarray, theta: np.ndarray) -> np.ndarray:
        """The shape and its derivatives per unit of each parameter, shaped (1 + parameters, curves, times)."""
        nudge = 1e-6 if theta.dtype == np.float64 else 3e-3
        rows = np.empty((1 + len(theta), theta.shape[1], len(times_s)), theta.dtype)
        rows[0] = self.shape(times_s, theta[..., None])
        for index, unit in enumerate(self.units(theta)):
            nudged = theta.copy()
            nudged[index] += nudge * unit
            rows[1 + index] = (self.shape(times_s, nudged[..., None]) - rows[0]) / nudge
        return rows


class ClosedForm(Model):
    """A model that knows its own landmarks and area, so that its markers need no sampling."""

    @abstractmethod
    def area(self, times_s: np.ndarray, theta: np.ndarray) -> np.ndarray:
        """An antiderivative of the shape."""

    @abstractmethod
    def landmarks(self, theta: np.ndarray) -> Landmarks: ...

    def shapes(self, theta: np.ndarray) -> Shapes:
        return _ClosedFormShapes(self, theta)

    def value_and_slope(self, times_s: np.ndarray, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        nudge_s = 1e-6
        times_s = times_s.astype(float)
        theta = theta.astype(float)
        value = self.shape(times_s, theta)
        return value, (self.shape(times_s + nudge_s, theta) - value) / nudge_s


@dataclass(frozen=True, eq=False)
class _ClosedFormShapes:
    model: ClosedForm
    theta: np.ndarray

    @cached_property
    def landmarks(self) -> Landmarks:
        return self.model.landmarks(self.theta)

    def value_and_slope(self, times_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.model.value_and_slope(times_s, self.theta)

    def area(self, times_s: np.ndarray) -> np.ndarray:
        return self.model.area(times_s, self.theta)


def grid(*axes: np.ndarray | tuple[float, ...]) -> np.ndarray:
    """Every combination of the axes' values, as columns."""
    return np.stack(np.meshgrid(*axes, indexing="ij")).reshape(len(axes), -1)

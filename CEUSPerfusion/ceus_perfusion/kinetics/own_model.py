"""A model from a plain formula: a user's own, or a built-in one that needs no special speed."""

import copy
import math
from collections.abc import Callable, Mapping

import numpy as np

from ..core import Quantity
from ..errors import InputError
from .model import Clock, Model
from .shapes import FineClock, SampledShapes, Shapes

_STARTS_PER_PARAMETER = 250
_KINDS = 6  # of starts; a mean curve is solved from the best of each
_FINE_POINTS = 400
_STEPS_ACROSS_BOUNDS = 10  # a parameter's unit is this share of its range


class CurveModel(Model):
    """A curve model of your own: baseline + amplitude x ``shape(t, **parameters)``.

    Give it as ``model`` to `fit_curves`, `fit_table` or `perfusion_maps`. It gets every marker, and each parameter
    becomes one too, with its standard error and its map.

    Parameters
    ----------
    name : str
        Recorded with the results.
    shape : callable
        Of the times in s since time zero, and of each parameter by name. All are NumPy arrays that broadcast.
    bounds : dict of str to (float, float)
        Each parameter's lowest and highest value. The fit is sought over all of that range.
    units : dict of str to str, optional
        Each parameter's unit. Default: s for a name that ends in ``_s``, and otherwise none.

    Examples
    --------
    >>> def ramp_and_decay(t, start_s, decay_s):
    ...     since_s = np.maximum(t - start_s, 0)
    ...     return since_s * np.exp(-since_s / decay_s)
    >>> own = CurveModel("own", ramp_and_decay, bounds={"start_s": (0, 30), "decay_s": (1, 40)})
    """

    counts_from_zero = True

    def __init__(
        self,
        name: str,
        shape: Callable[..., np.ndarray],
        bounds: Mapping[str, tuple[float, float]],
        units: Mapping[str, str] | None = None,
    ) -> None:
        if not bounds:
            raise InputError(f"The model {name!r} has no parameters. Give each one's range in bounds.")
        for key, ends in bounds.items():
            if not key.isidentifier():
                raise InputError(f"The model {name!r} has a parameter {key!r}. Give it the name of an argument.")
            if np.shape(ends) != (2,) or not -math.inf < ends[0] < ends[1] < math.inf:
                raise InputError(f"The bounds of {key} are {ends}. Give two finite numbers, the lower first.")
        self.name = name
        self.title = name
        self.cell = (0.1,) * len(bounds)
        self._formula = shape
        self._keys = tuple(bounds)
        self._low, self._high = np.array(list(bounds.values()), float).T[..., None]
        self._clock = Clock(np.arange(2.0))
        given = {key: "s" if key.endswith("_s") else "1" for key in bounds} | dict(units or {})
        self.own_quantities = tuple(Quantity(key, f"Parameter {key}", given[key]) for key in bounds)

    def on(self, clock: Clock) -> "CurveModel":
        bound = copy.copy(self)
        bound._clock = clock
        try:
            trial = bound._evaluate(clock.times_s, bound.starts(clock, narrow=False)[:, :20, None])
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The model {self.name!r} cannot be evaluated: {error}. Its shape takes t and "
                f"{', '.join(self._keys)}, all as NumPy arrays."
            ) from error
        if not trial.any():
            raise InputError(f"The model {self.name!r} is 0 or no number at these times. Check its formula and bounds.")
        return bound

    def shape(self, times_s: np.ndarray, theta: np.ndarray) -> np.ndarray:
        values = self._evaluate(times_s, theta)
        at_samples = np.shape(times_s) == self._clock.times_s.shape and np.allclose(times_s, self._clock.times_s)
        if at_samples:  # as in every step of the fit: the formula need not be evaluated again
            return values / _height(values)[..., None]
        return values / self._heights(theta)

    def shapes(self, theta: np.ndarray) -> Shapes:
        times_s = self._clock.times_s
        slopes = np.diff(self.shape(times_s, theta[..., None])) / np.maximum(np.diff(times_s), 1e-9)
        rise_s = 1 / np.maximum(slopes.max(axis=1), 1 / self._clock.span_s)
        span_s = (self._clock.first_s, self._clock.last_s)
        fine = FineClock(times_s[slopes.argmax(axis=1)], 2 * rise_s, span_s, _FINE_POINTS)
        return SampledShapes(fine, self.shape(fine.times_s, theta[..., None]))

    def bounds(self, clock: Clock) -> np.ndarray:
        return np.array([0.0, _STEPS_ACROSS_BOUNDS])[:, None, None] * np.ones_like(self._low)

    def starts(self, clock: Clock, narrow: bool) -> np.ndarray:
        """A Latin hypercube: each parameter takes evenly spaced values, in an order of its own."""
        count = 0 if narrow else _STARTS_PER_PARAMETER * len(self._keys)
        evenly = (np.arange(count) + 0.5) * (_STEPS_ACROSS_BOUNDS / max(count, 1))
        return np.random.default_rng(0).permuted(np.tile(evenly, (len(self._keys), 1)), axis=1)

    def kinds(self, theta: np.ndarray) -> np.ndarray:
        return np.arange(theta.shape[1]) % _KINDS

    def units(self, theta: np.ndarray) -> np.ndarray:
        return np.ones_like(theta)

    def parameters(self, theta: np.ndarray, amplitude: np.ndarray) -> dict[str, np.ndarray]:
        return self._named(theta) | {"amplitude": amplitude / self._heights(theta)}

    def own_markers(self, theta: np.ndarray, amplitude: np.ndarray) -> dict[str, np.ndarray]:
        return self._named(theta)

    def _named(self, theta: np.ndarray) -> dict[str, np.ndarray]:
        per_step = (self._high - self._low)[:, 0] / _STEPS_ACROSS_BOUNDS
        rows = zip(self._keys, self._low[:, 0], per_step, theta, strict=True)
        return {key: low + size * steps.astype(float) for key, low, size, steps in rows}

    def _evaluate(self, times_s: np.ndarray, theta: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):  # a formula may overflow, or be undefined before its onset
            values = self._formula(np.asarray(times_s, float), **self._named(theta))
        values = np.broadcast_to(values, np.broadcast_shapes(np.shape(times_s), theta.shape[1:]))
        return np.where(np.isfinite(values), values, 0.0)

    def _heights(self, theta: np.ndarray) -> np.ndarray:
        return _height(self._evaluate(self._clock.times_s, theta[..., None]))


def _height(values: np.ndarray) -> np.ndarray:
    """The fitter wants shapes of height 1, and a formula may have any."""
    return np.maximum(np.abs(values).max(axis=-1), 1e-300)

"""``fit_curves``: one batched fitter for every model."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..progress import Progress, silent
from ..threads import in_threads
from .least_squares import LeastSquares
from .markers import MARKERS, OWN_TIMES, needs_of
from .model import Model
from .models import model_of
from .problem import UNKNOWN_START, Answer, Baseline, Family, Problem, Start
from .recirculation.batch import BatchFitter
from .recirculation.model import Recirculation
from .recirculation.single import SingleFitter
from .shapes import Shapes
from .status import judge
from .streaks import find_streaks

FEW_CURVES = 32  # up to this many are solved to convergence, from several starts
SPIKE_WIDTH_S = 3.0  # a single bubble lingers for less
# Keys beside a block's markers, which no marker can have:
_STATE = "the state"
_SHOWS_BASELINE = "shows its baseline"
_VALUES_PER_BLOCK = 2_100_000
_LEAST_PER_BLOCK = 3_000  # curves
_MOST_PER_BLOCK = 24_000  # OpenCV's look-ups take under 32,767


@dataclass(frozen=True, eq=False)
class Fit:
    """What `fit_curves` returns.

    Attributes
    ----------
    markers : dict of str to ndarray
        Each has the curves' shape less the time axis. Times count from time zero. NaN is no value.
    parameters : dict of str to ndarray
        The fitted ``amplitude`` and ``baseline``, and the model's own parameters by name.
    status : ndarray of uint8
        0 where the fit is good. The manual lists the other codes.
    """

    model: Model | Recirculation
    markers: dict[str, np.ndarray]
    free_parameters: int
    origin_s: float  # the family's times count from here
    family: Family
    state: np.ndarray  # of each curve, after a first axis
    shows_baseline: np.ndarray  # False where a baseline was to be measured, but the clip starts after the arrival

    @property
    def status(self) -> np.ndarray:
        return self.markers["status"]

    @property
    def amplitude(self) -> np.ndarray:
        return self.state[0, ...]

    @property
    def shapes(self) -> Shapes:
        """The curves in a flat list, of amplitude 1 and with times from ``origin_s``."""
        return self.family.shapes(self.state.reshape(len(self.state), -1))

    @cached_property
    def parameters(self) -> dict[str, np.ndarray]:
        named = self.family.parameters(self.state.reshape(len(self.state), -1))
        shaped = {name: values.reshape(self.state.shape[1:]) for name, values in named.items()}
        return shaped | {"baseline": self.markers["baseline"]}

    def part(self, which: Any) -> "Fit":
        markers = {name: values[which] for name, values in self.markers.items()}
        return replace(self, markers=markers, state=self.state[:, which], shows_baseline=self.shows_baseline[which])

    def predict(self, times_s: ArrayLike, which: Any = ...) -> np.ndarray:
        """The fitted curves, baseline included.

        Parameters
        ----------
        times_s : array_like
            On the clock that was fitted.
        which : index, optional
            Of the curves. Default: all.

        Returns
        -------
        ndarray
            With time on the last axis.
        """
        state = np.moveaxis(np.moveaxis(self.state, 0, -1)[..., None, :][which][..., 0, :], -1, 0)
        times_s = np.atleast_1d(np.asarray(times_s, float)) - self.origin_s
        with np.errstate(all="ignore"):
            shapes = self.family.values(times_s, state.reshape(len(state), -1)).reshape(*state.shape[1:], len(times_s))
        return self.markers["baseline"][..., None][which] + state[0, ..., None] * shapes


def fit_curves(
    times_s: ArrayLike,
    curves: Any,
    model: str | Model = "emg",
    threads: int | None = None,
    *,
    weights: ArrayLike | None = None,
    baseline: Baseline = None,
    time_zero_s: float | None = None,
    span_s: tuple[float, float] | None = None,
    errors: bool = False,
    skip_streaks: bool = False,
    saturated: ArrayLike = False,
    narrowest_s: float = 0.0,
    start: Start = UNKNOWN_START,
    as_published: bool = False,
    thorough: bool | None = None,
    progress: Progress = silent,
) -> Fit:
    """Fit baseline + amplitude x a model's shape to any number of curves.

    Parameters
    ----------
    times_s : array_like, shape (samples,)
    curves : array_like, shape (..., samples)
        NaN marks a missing sample.
    model : str or CurveModel
        A built-in model's name, such as "recirculation", or your own.
    threads : int, optional
        Default: one per core.
    weights : array_like, shape (samples,), optional
    baseline : float or "auto", optional
        A level holds it there, and "auto" measures it before each curve's arrival. Default: it is fitted.
    time_zero_s : float, optional
        What times count from. Default: the clock's zero. For replenishment it is the end of the flash, and by default
        the first time.
    span_s : (float, float), optional
        What markers are read over. Default: the span of the times.
    errors : bool
        Add a ``NAME_se`` to each marker.
    skip_streaks : bool
        Leave out single samples that lie far above both their neighbours.
    saturated : array_like of bool, optional
        Curves to be given that status.
    narrowest_s : float
        A peak under this width is a spike. One that a single sample shows always is.
    start : Start, optional
        What the picture that the curves come from tells about those that show no baseline.
    as_published : bool
        Use the papers' forms of their models.
    thorough : bool, optional
        Solve each curve by itself, to convergence. Default: for up to 32 curves.
    progress : callable, optional
        Called as ``progress(stage, fraction)``. It may raise to cancel.

    Returns
    -------
    Fit
    """
    chosen = model_of(model, as_published)
    if taken := [quantity.key for quantity in chosen.own_quantities if quantity.key in {*MARKERS, "amplitude"}]:
        raise InputError(f"The model {chosen.name!r} has a parameter {taken[0]}, the name of a marker. Rename it.")
    if hasattr(curves, "iloc") or not hasattr(curves, "shape"):  # else it is an array, or stands in for one
        curves = np.asarray(curves, float)
    baseline = _checked_baseline(baseline)
    parameters = chosen.free_parameters(fixed_baseline=isinstance(baseline, float))
    times_s, weights, order = _checked(times_s, weights, curves.shape, parameters, chosen.name)
    flat = curves if len(curves.shape) == 2 else curves.reshape(-1, curves.shape[-1])
    count = flat.shape[0]

    zero_s = time_zero_s
    if zero_s is None:
        zero_s = 0.0 if chosen.washes_out else float(times_s[0])
    origin_s = zero_s if chosen.counts_from_zero else float(times_s[0])
    start_s, end_s = span_s or (times_s[0], times_s[-1])
    if as_published:
        narrowest_s = min(SPIKE_WIDTH_S, (end_s - start_s) / 10)
    if thorough is None:
        thorough = count <= FEW_CURVES
    problem = Problem(
        times_s - origin_s,
        weights,
        (float(start_s - origin_s), float(end_s - origin_s)),
        (min(start_s, times_s[0]) - origin_s, max(end_s, times_s[-1]) - origin_s),
        baseline,
        errors,
        thorough,
        as_published,
        narrowest_s,
        start,
    )
    fitter = _fitter(chosen, problem)
    flags = np.broadcast_to(saturated, curves.shape[:-1]).reshape(-1) if count else np.zeros(1, bool)

    def read(block: slice) -> np.ndarray:
        values = flat[block][:, order] if count else np.full((1, len(times_s)), np.nan)
        values = values.astype(np.float64 if thorough else np.float32, copy=False)
        if skip_streaks and (streaks := find_streaks(times_s, values)).any():
            values = np.where(streaks, np.nan, values)
        return values

    def fit_block(block: slice) -> dict[str, np.ndarray]:
        with np.errstate(all="ignore"):  # flat and empty curves divide by zero; their status says so
            values = read(block)
            answer = fitter.answer(values)
            markers = _supported(chosen, problem, answer, values, flags[block], parameters)
        for name in markers.keys() & OWN_TIMES:
            markers[name] = markers[name].astype(float) + (origin_s - zero_s)
        return markers | {_STATE: answer.state, _SHOWS_BASELINE: answer.shows_baseline}

    if not thorough and not isinstance(fitter, SingleFitter):
        with np.errstate(all="ignore"):
            fitter.learn(read(slice(None, None, _stride(count, fitter.sample_size))))
    found = in_threads(fit_block, _blocks(count, len(times_s)), threads, progress, "Fitting curves")
    joined = {}
    for name in list(found[0]):
        values = np.concatenate([block.pop(name) for block in found], axis=-1)[..., :count]
        joined[name] = values.reshape(values.shape[:-1] + curves.shape[:-1])
    state = joined.pop(_STATE)
    shows_baseline = joined.pop(_SHOWS_BASELINE)
    return Fit(chosen, joined, parameters, origin_s, fitter.family, state, shows_baseline)


def _fitter(model: Model | Recirculation, problem: Problem) -> LeastSquares | SingleFitter | BatchFitter:
    if not isinstance(model, Recirculation):
        return LeastSquares(model, problem)
    return SingleFitter(model, problem) if problem.thorough else BatchFitter(model, problem)


def _supported(
    model: Model | Recirculation,
    problem: Problem,
    answer: Answer,
    curves: np.ndarray,
    saturated: np.ndarray,
    parameters: int,
) -> dict[str, np.ndarray]:
    """The markers with their status and errors, less those that would be numbers from noise or from extrapolation."""
    status, lacking = judge(problem, answer, curves, saturated, parameters, model.washes_out)
    markers = answer.markers | {"adj_r2": _adjusted_r2(answer, parameters)}
    errors = {}
    for name, values in markers.items():
        lacks = [where for need, where in lacking.items() if need in needs_of(name)]
        markers[name] = np.where(np.logical_or.reduce(lacks) | np.isinf(values), np.nan, values)
        if name in answer.errors:
            errors[f"{name}_se"] = np.where(np.isnan(markers[name]), np.nan, answer.errors[name])
    if "ttp_se" in errors:  # a peak that is held at the span's end does not move, and is not known for that
        errors["ttp_se"] = np.where(errors["ttp_se"] > 0, errors["ttp_se"], np.nan)
    return markers | errors | {"status": status}


def _adjusted_r2(answer: Answer, parameters: int) -> np.ndarray:
    varies = answer.variance > 1e-10 * answer.markers["baseline"] ** 2
    unexplained = np.where(varies, answer.error / answer.variance, 1)
    adjusted = 1 - unexplained * (answer.samples - 1) / (answer.samples - parameters - 1)
    return adjusted.astype(answer.state.dtype)


def _stride(count: int, wanted: int) -> int:
    """An odd one, so that a picture's rows are not all sampled at the same columns."""
    return max(count // wanted, 1) | 1


def _blocks(count: int, samples: int) -> list[slice]:
    most = min(_MOST_PER_BLOCK, _VALUES_PER_BLOCK // samples + 1)
    pairs = count // (2 * most) + 1  # an even number of equal blocks keeps two cores busy to the end
    size = max(math.ceil(count / (2 * pairs)), min(_LEAST_PER_BLOCK, most))
    return [slice(start, start + size) for start in range(0, max(count, 1), size)]


def _checked_baseline(baseline: Any) -> Baseline:
    if baseline is None or baseline == "fit":
        return None
    if baseline == "auto":
        return "auto"
    if isinstance(baseline, str) or not np.isfinite(baseline):
        raise InputError(f"baseline is {baseline!r}. Give a level, 'auto' or 'fit'.")
    return float(baseline)


def _checked(
    times_s: Any, weights: Any, shape: tuple[int, ...], parameters: int, model: str
) -> tuple[np.ndarray, np.ndarray, Any]:
    """Times and weights in ascending order of time, and the index that puts samples in that order."""
    times_s = np.asarray(times_s, float)
    weights = np.ones_like(times_s) if weights is None else np.asarray(weights, float)
    if times_s.ndim != 1 or times_s.shape != shape[-1:] or weights.shape != times_s.shape:
        raise InputError(f"Curves of shape {shape} need one time and weight per sample; the times are {times_s.shape}.")
    if not (np.isfinite(times_s).all() and np.isfinite(weights).all() and (weights >= 0).all()):
        raise InputError("Times must be finite, and weights finite and not negative. Mark a missing sample by NaN.")
    order: Any = np.flatnonzero(weights)[np.argsort(times_s[weights > 0], kind="stable")]
    if (samples := len(np.unique(times_s[order]))) < parameters + 2:
        raise InputError(
            f"Too few samples: the {model} model needs {parameters + 2} and there are {samples}. "
            "Give a longer recording or a shorter --interval."
        )
    if np.array_equal(order, np.arange(len(times_s))):
        order = slice(None)
    return times_s[order], weights[order], order

"""Fits named curves as the settings ask. ``maps`` uses it for the ROIs' means, and ``fit`` for a table's columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.columns import Columns, as_columns
from ..core.runs import runs
from ..kinetics import Fit, Status, fit_curves
from ..kinetics.arrival import Arrival
from ..kinetics.models import MODELS
from ..settings import Settings

_MEANINGS = {
    Status.TOO_FEW_SAMPLES: "has too few samples to be fitted",
    Status.SATURATED: "is saturated, so its amplitudes are too low. Lower the scanner's gain",
    Status.NO_ENHANCEMENT: "does not enhance, so it has no times",
    Status.SPIKE: "is best fitted by a spike, not by a bolus, so it has no times",
    Status.POOR_FIT: "does not follow the model, so its markers should not be used",
    Status.PEAK_AT_EDGE: "peaks at the edge of the span, so its peak may lie outside it",
    Status.NO_BASELINE: "shows no baseline, so its arrival is extrapolated or unknown",
    Status.UNFINISHED_WASH_OUT: "has not fallen to half its peak, so the markers that need the wash-out are empty",
}


@dataclass(frozen=True)
class Episode:
    """A stretch that is fitted by itself: the one bolus, or the refilling after one flash."""

    start_s: float
    end_s: float
    zero_s: float
    flash: int = 0  # counted from 1

    def fits(self, times_s: np.ndarray) -> np.ndarray:
        """Which samples are fitted. What comes before a bolus is its baseline."""
        return ((times_s >= self.start_s) | (not self.flash)) & (times_s <= self.end_s)

    @property
    def words(self) -> str:
        return f" after flash {self.flash}" if self.flash else ""

    @property
    def prefix(self) -> str:
        return f"flash{self.flash}_" if self.flash > 1 else ""


@dataclass(frozen=True, eq=False)
class Fitted:
    """Named curves on one clock, and their fits."""

    times_s: np.ndarray
    curves: Mapping[str, np.ndarray]
    episodes: Sequence[Episode]
    fits: Mapping[str, Sequence[Fit]]  # one for each episode

    @property
    def zero_s(self) -> float:
        """Where the time axis of tables and plots starts. Flashes keep the recording's clock."""
        return 0.0 if self.episodes[0].flash else self.episodes[0].zero_s

    def only(self, names: Sequence[str]) -> "Fitted":
        return replace(
            self, curves={name: self.curves[name] for name in names}, fits={name: self.fits[name] for name in names}
        )

    def predict(self, name: str, times_s: np.ndarray) -> np.ndarray:
        return predict_episodes(self.episodes, self.fits[name], times_s)

    def enhancement(self, name: str) -> np.ndarray:
        return self.curves[name] - self.fits[name][0].markers["baseline"]

    def markers(self, name: str) -> dict[str, Any]:
        return {
            episode.prefix + marker: value.item() if marker == "status" else np.float32(value)
            for episode, fit in zip(self.episodes, self.fits[name], strict=True)
            for marker, value in fit.markers.items()
        }

    def marker_rows(self) -> list[dict[str, Any]]:
        return [{"curve": name} | self.markers(name) for name in self.curves]

    def curve_table(self) -> dict[str, Any]:
        columns = {"time_s": (self.times_s - self.zero_s).round(6)}
        for name, curve in self.curves.items():
            columns |= {f"{name}_mean": np.float32(curve), f"{name}_fit": np.float32(self.predict(name, self.times_s))}
        return columns

    def warnings(self) -> list[str]:
        return [
            f"The curve of {name}{episode.words} {_MEANINGS[Status(int(fit.status))]}."
            for name, fits in self.fits.items()
            for episode, fit in zip(self.episodes, fits, strict=True)
            if fit.status
        ]


def predict_episodes(
    episodes: Sequence[Episode], fits: Sequence[Fit], times_s: np.ndarray, which: Any = ...
) -> np.ndarray:
    predicted = np.full(len(times_s), np.nan)
    for episode, fit in zip(episodes, fits, strict=True):
        within = episode.fits(times_s)
        predicted[within] = fit.predict(times_s[within], which)
    return predicted


def episodes_of(
    times_s: np.ndarray, flash: np.ndarray, span_s: tuple[float, float], settings: Settings
) -> list[Episode]:
    """For replenishment, none where there is neither a flash nor a time zero."""
    if settings.model != "replenishment":
        zero_s = span_s[0] if settings.as_published else 0.0
        return [Episode(*span_s, zero_s if settings.time_zero is None else settings.time_zero)]
    bursts = [(start, stop) for start, stop in runs(flash) if stop < len(times_s)]
    zeros_s = [float(times_s[stop]) for _, stop in bursts] if settings.time_zero is None else [settings.time_zero]
    last_frames_s = [float(times_s[start - 1]) for start, _ in runs(flash) if start]
    spans = [(zero_s, min([end_s for end_s in last_frames_s if end_s > zero_s] + [span_s[1]])) for zero_s in zeros_s]
    spans = [span for span in spans if ((times_s >= max(span[0], span_s[0])) & (times_s <= span[1])).sum() >= 5]
    return [Episode(zero_s, end_s, zero_s, number) for number, (zero_s, end_s) in enumerate(spans, 1)]


def held_baseline(settings: Settings, arrival: Arrival) -> float | None:
    """The level at which the baseline is held; None where it is fitted."""
    if not isinstance(settings.baseline, str):
        return settings.baseline
    if settings.baseline == "fit" or settings.model == "replenishment":
        return None
    if settings.as_published:  # only Ceusia's curve has a baseline term
        return None if settings.model == "piecewise" else 0.0
    return None if arrival.after_start else 0.0


def late_start_warning(settings: Settings, baseline: float | None, what: str) -> list[str]:
    if baseline is None or settings.baseline != "auto" or settings.as_published:
        return []
    return [f"{what} starts after the arrival, so its baseline is held at 0. Give --baseline if you know its level."]


def fit_episode(
    times_s: np.ndarray, curves: Any, episode: Episode, settings: Settings, baseline: float | None, **options: Any
) -> Fit:
    return fit_curves(
        times_s,
        curves,
        str(settings.model),
        baseline=baseline,
        time_zero_s=episode.zero_s,
        span_s=(episode.start_s, episode.end_s),
        as_published=settings.as_published,
        **options,
    )


def fit_named(
    times_s: np.ndarray,
    weights: np.ndarray,
    curves: Mapping[str, np.ndarray],
    baselines: Mapping[str, float | None],
    episodes: Sequence[Episode],
    settings: Settings,
    saturated: Mapping[str, bool] | None = None,
) -> Fitted:
    fits: dict[str, list[Fit]] = {name: [] for name in curves}
    for episode in episodes:
        within = weights * episode.fits(times_s)
        for baseline in set(baselines.values()):
            names = [name for name in curves if baselines[name] == baseline]
            flags = [bool(saturated and saturated[name]) for name in names]
            values = np.stack([curves[name] for name in names])
            fit = fit_episode(
                times_s,
                values,
                episode,
                settings,
                baseline,
                weights=within,
                errors=True,
                saturated=flags,
                thorough=True,
            )
            for index, name in enumerate(names):
                fits[name].append(fit.part(index))
    return Fitted(times_s, curves, episodes, fits)


def compare_models(
    fitted: Fitted, weights: np.ndarray, baselines: Mapping[str, float | None], settings: Settings
) -> Columns:
    """Every bolus model on the same curves. A lower AIC is better; a difference under 2 says nothing."""
    rows: dict[str, list[dict[str, Any]]] = {name: [] for name in fitted.curves}
    for model in [name for name, model in MODELS.items() if model.washes_out or name == settings.model]:
        other = fit_named(
            fitted.times_s, weights, fitted.curves, baselines, fitted.episodes[:1], settings.updated(model=model)
        )
        for name, curve in fitted.curves.items():
            squares, fit = (curve - other.predict(name, fitted.times_s)) ** 2, other.fits[name][0]
            present = np.isfinite(squares)
            error = np.average(squares[present], weights=weights[present]) if present.any() else np.nan
            aic = present.sum() * np.log(error + 1e-30) + 2 * fit.parameters
            every = other.markers(name)
            markers = {key: every[key] for key in ("adj_r2", "peak", "ttp", "wash_in", "auc", "mtt", "status")}
            rows[name].append({"curve": name, "model": model, "delta_aic": aic} | markers)
    return as_columns(
        [
            row | {"delta_aic": row["delta_aic"] - min(each["delta_aic"] for each in own)}
            for own in rows.values()
            for row in own
        ]
    )

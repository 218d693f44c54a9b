"""Fits the pooled curves under a mask, and lays their markers on the pixels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..kinetics import Fit, Status
from ..kinetics.fit import SPIKE_WIDTH_S
from ..kinetics.markers import needs_of
from ..kinetics.perfusion import unperfused
from ..kinetics.status_codes import Needs
from ..progress import Progress
from ..sampling.pooling import Pooled
from ..sampling.series import Curves, Series
from ..settings import Settings
from .fitting import SATURATED_SHARE, Episode, fit_episode
from .pooled_markers import allowing_for_pooling

_NARROWEST_SHARE = 1 / 3  # of the width of the ROI's own bolus; a pixel's peak that is narrower is a single bubble
_SHADOWED_SHARE = 0.25  # of the frames; a pixel that cannot be fitted for lack of them has the shadow to blame


@dataclass(frozen=True, eq=False)
class Pixels:
    """The pixels of a mask, and the cells that their values come from."""

    series: Series
    pooled: Pooled
    mask: np.ndarray  # of the series' region
    cells: np.ndarray  # a mask of the pooled pictures

    @classmethod
    def under(cls, mask: np.ndarray, series: Series, pooled: Pooled) -> "Pixels":
        """The mask is the size of the pane."""
        within = series.region.crop(mask)
        return cls(series, pooled, within, pooled.cells.reaching(within))

    def between(self, start_s: float, end_s: float) -> "Pixels":
        return replace(self, pooled=self.pooled.between(start_s, end_s))

    @property
    def curves(self) -> Curves:
        return self.pooled.curves(self.cells)

    def values(self, of_cells: np.ndarray) -> np.ndarray:
        """From one value for each curve to one for each pixel. A pixel has none where most of its cells have none."""
        if self.pooled.cells.are_pixels:
            return of_cells
        return self.pooled.cells.interpolated(self._picture(of_cells), self.cells)[self.mask]

    def classes(self, of_cells: np.ndarray) -> np.ndarray:
        if self.pooled.cells.are_pixels:
            return of_cells
        return self.pooled.cells.classes(self._picture(of_cells))[self.mask]

    def curve_at(self, index: tuple[int, ...]) -> int:
        """The number of the curve nearest to a pixel of the pane."""
        cell = np.subtract(index, self.series.region.start) // self.pooled.cells.sides
        return int(np.count_nonzero(self.cells.ravel()[: np.ravel_multi_index(tuple(cell), self.cells.shape)]))

    def fit(
        self, episode: Episode, settings: Settings, width_s: float, progress: Progress, errors: bool = True
    ) -> tuple[dict[str, np.ndarray], Fit]:
        """Each pixel's markers, and the curves' fit. ``width_s`` is that of the ROI's bolus, or NaN."""
        narrowest_s = np.fmin(min(SPIKE_WIDTH_S, (episode.end_s - episode.start_s) / 10), _NARROWEST_SHARE * width_s)
        options: dict[str, Any] = {
            "weights": self.pooled.counts,
            "errors": errors,
            "saturated": self._of_cells(self.series.saturation) > SATURATED_SHARE,
            "narrowest_s": float(narrowest_s),
            "thorough": False,
            "progress": progress,
        }
        fit = fit_episode(self.pooled.times_s, self.curves, episode, settings, **options)
        markers = dict(fit.markers)
        if not settings.as_published:
            self._mark_dead(markers, settings)
        if self.pooled.is_adaptive:
            markers |= allowing_for_pooling(markers, self.pooled, self.cells)
        kept = replace(fit, markers={"baseline": markers["baseline"]})  # all that predict needs
        return self._on_pixels(markers, settings), kept

    def _mark_dead(self, markers: dict[str, np.ndarray], settings: Settings) -> None:
        status = markers["status"]
        is_flat = self._picture(status) == Status.NO_ENHANCEMENT
        peak, baseline = (self._picture(markers[name]) for name in ("peak", "baseline"))
        if heights := self.pooled.heights:
            peak /= heights.detail  # a dark speck in mottled tissue is no dead core
        dead = unperfused(peak, baseline, is_flat, settings.scale == "linear")[self.cells]
        dead &= (status == Status.GOOD) | (status > Status.NO_ENHANCEMENT)
        markers["status"] = np.where(dead, Status.NO_ENHANCEMENT, status).astype(np.uint8)
        for name in _timed(markers):
            markers[name] = np.where(dead, np.nan, markers[name])

    def _on_pixels(self, markers: dict[str, np.ndarray], settings: Settings) -> dict[str, np.ndarray]:
        status = self.classes(markers.pop("status")).astype(np.uint8)
        unseen = status == Status.TOO_FEW_SAMPLES
        status[unseen & (self.series.shadowed[self.mask] > _SHADOWED_SHARE)] = Status.SHADOW
        laid = {name: self.values(markers.pop(name)) for name in list(markers)}
        if not self.pooled.cells.are_pixels:  # along their borders, a status and its values must agree
            untimed = np.flatnonzero((status == Status.NO_ENHANCEMENT) | (status == Status.SPIKE))
            for name in _timed(laid):
                laid[name][untimed] = np.nan
            for values in laid.values():
                values[unseen] = np.nan
        return laid | {"status": status}

    def _picture(self, of_cells: np.ndarray) -> np.ndarray:
        picture = np.full(self.cells.shape, np.nan, np.float32)
        picture[self.cells] = of_cells
        return picture

    def _of_cells(self, of_pixels: np.ndarray) -> np.ndarray:
        return self.pooled.cells.average(of_pixels)[self.cells]


def _timed(markers: dict[str, np.ndarray]) -> list[str]:
    """The markers that only a bolus has, and their errors."""
    names = [
        name for name in markers if name != "status" and not name.endswith("_se") and Needs.BOLUS in needs_of(name)
    ]
    return names + [f"{name}_se" for name in names if f"{name}_se" in markers]

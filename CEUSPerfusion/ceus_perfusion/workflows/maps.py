"""``maps``: correct motion, fit every pixel and every ROI's mean, and relate the regions to each other."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.columns import REFERENCE, Columns, as_columns
from ..errors import InputError, about
from ..kinetics import Fit, Status, regions
from ..kinetics.dispersion import dispersion
from ..kinetics.markers import describe
from ..motion import Alignment
from ..progress import Progress, silent
from ..sampling.series import Series
from ..settings import Settings
from ..threads import in_threads
from . import fitting
from .analysis import Analysis, arrival_in
from .fitting import Fitted

WHOLE_PANE = "pane"
SATURATED_SHARE = 0.03  # of a pixel's frames, or of an ROI's pixels and frames
MAIN_MARKERS = (
    "peak",
    "ttp",
    "tmsp",
    "wash_in",
    "wash_out",
    "auc",
    "msi",
    "rise_time",
    "mtt",
    "volume",
    "velocity",
    "flow",
)


@dataclass(frozen=True, eq=False)
class RoiCurves:
    """Everything up to the ROIs' mean curves: quick enough to follow the drawing."""

    analysis: Analysis
    settings: Settings
    rois: Mapping[str, np.ndarray]
    reference: np.ndarray | None
    aligned: Alignment
    series: Series
    baseline: float | None
    fitted: Fitted  # the ROIs, then the reference
    parts: Fitted  # the ROIs' rims and cores

    @property
    def unit(self) -> str:
        return self.analysis.signal(self.settings).unit

    @property
    def union(self) -> np.ndarray:
        return np.logical_or.reduce(list(self.rois.values()))

    def marker_table(self) -> Columns:
        rows = self.fitted.marker_rows()
        if self.reference is not None:
            normal = self.fitted.markers(REFERENCE)
            rows[:-1] = [row | _relations(row, normal) for row in rows[:-1]]
        return as_columns(rows)

    def curve_table(self) -> Columns:
        columns = self.fitted.curve_table()
        if self.reference is not None:
            normal = self.fitted.enhancement(REFERENCE)
            columns |= {f"{name}_difference": np.float32(self.fitted.enhancement(name) - normal) for name in self.rois}
        return columns

    def rim_core_table(self) -> Columns:
        rows = []
        for name in self.rois if self.parts.curves else ():
            rim, core = (self.parts.markers(f"{name} {part}") for part in ("rim", "core"))
            rows += [
                {"curve": name, "part": "rim"} | rim | _relations(rim, core),
                {"curve": name, "part": "core"} | core,
            ]
        return as_columns(rows)


@dataclass(frozen=True, eq=False)
class Maps:
    curves: RoiCurves
    maps: Mapping[str, np.ndarray]  # pane-sized, NaN where there is no value
    fitted_pixels: np.ndarray
    fits: list[Fit]  # of those pixels, one for each episode
    heterogeneity: Columns
    models: Columns
    warnings: list[str]

    def pixel(self, row: int, column: int) -> tuple[np.ndarray, np.ndarray] | None:
        """A pixel's samples and its fit at their times; None where no pixel was fitted."""
        shape, series = self.fitted_pixels.shape, self.curves.series
        if not (0 <= row < shape[0] and 0 <= column < shape[1] and self.fitted_pixels[row, column]):
            return None
        index = np.count_nonzero(self.fitted_pixels.ravel()[: row * shape[1] + column])
        fitted = fitting.predict_episodes(self.curves.fitted.episodes, self.fits, series.times_s, index)
        return series.pixels(self.fitted_pixels)[index : index + 1][0], fitted


def roi_curves(
    analysis: Analysis,
    rois: Mapping[str, np.ndarray],
    reference: np.ndarray | None,
    settings: Settings,
    progress: Progress = silent,
) -> RoiCurves:
    """Without ROIs, the whole pane is one."""
    settings, cine, masks = settings.for_maps(), analysis.cine, list(rois.values())
    analysis.smooth_px(settings)  # refuses before the long work
    rois = {f"{name} ROI" if name == REFERENCE and reference is not None else name: mask for name, mask in rois.items()}
    for name, mask in (rois | ({} if reference is None else {REFERENCE: reference})).items():
        if not (mask & analysis.usable).any():
            raise InputError(f"The ROI {name!r} is empty, or lies outside the scanned area. Draw it on the tissue.")
    aligned = analysis.aligned(masks, settings, progress)
    series = analysis.series(aligned, analysis.region_for(masks), settings, progress)
    episodes = fitting.episodes_of(aligned.times_s, aligned.motion.flash, series.span_s, settings)
    if not episodes:
        raise InputError(f"{cine.name} shows no flash with five frames after it. Give its end as --time-zero S.")
    baseline = fitting.held_baseline(settings, arrival_in(aligned))

    progress("Fitting the ROIs", 0.0)
    parts = {
        f"{name} {part}": mask
        for name, whole in rois.items()
        for part, mask in zip(("rim", "core"), regions.rim_and_core(whole, cine.contrast.spacing_mm), strict=True)
    }
    rois = rois or {WHOLE_PANE: np.ones_like(analysis.usable)}
    measured = [(series, parts | rois)]
    if reference is not None:
        measured.append(
            (analysis.series(aligned, analysis.region_for([reference]), settings, progress), {REFERENCE: reference})
        )
    curves, saturated = dict[str, np.ndarray](), dict[str, bool]()
    for each, named in measured:
        curves |= dict(zip(named, each.means(list(named.values())), strict=True))
        saturated |= {name: is_saturated(each, mask) for name, mask in named.items()}
    with about(cine.name):
        both = fitting.fit_named(
            series.times_s, series.counts, curves, dict.fromkeys(curves, baseline), episodes, settings, saturated
        )
    fitted, part_fits = (
        both.only([name for name in curves if name not in parts or name in rois]),
        both.only(list(parts)),
    )
    return RoiCurves(analysis, settings, rois, reference, aligned, series, baseline, fitted, part_fits)


def compute_maps(curves: RoiCurves, progress: Progress = silent) -> Maps:
    analysis, settings, series, pane = curves.analysis, curves.settings, curves.series, curves.analysis.cine.contrast
    inside = curves.union
    pixels = inside & pane.crop(analysis.cine.scanned)
    maps, fits = {}, []

    def paint(name: str, values: np.ndarray) -> None:
        maps[name] = np.full(pane.shape, np.nan, np.float32)
        maps[name][pixels] = values

    saturated = series.saturation[series.region.crop(pixels)] > SATURATED_SHARE
    for episode in curves.fitted.episodes:
        part = series.between(episode.start_s, episode.end_s)
        options = {"weights": part.counts, "errors": True, "saturated": saturated, "thorough": False}
        fit = fitting.fit_episode(
            part.times_s, part.pixels(pixels), episode, settings, curves.baseline, progress=progress, **options
        )
        for name in list(fit.markers):  # only the baseline is kept twice, as predict needs it
            paint(episode.prefix + name, fit.markers[name] if name == "baseline" else fit.markers.pop(name))
        maps[episode.prefix + "status"][inside & ~pixels] = Status.TOO_FEW_SAMPLES
        fits.append(fit)

    progress("Comparing regions", 0.0)
    if spacing_mm := pane.spacing_mm:  # meanwhile another core finds the digest that the summary needs
        jobs: list[Callable[[], Any]] = [lambda: dispersion(series, spacing_mm), lambda: analysis.digest]
        alike, _ = in_threads(operator.call, jobs)
        paint("dispersion", alike[series.region.crop(pixels)])
    if curves.reference is not None:
        normal = curves.fitted.enhancement(REFERENCE)
        paint(
            "pattern",
            regions.against_reference(series.times_s, series.pixels(pixels), maps["baseline"][pixels], normal),
        )
    spread = [
        {"curve": name, "marker": marker, "unit": describe(marker).unit(curves.unit)}
        | regions.heterogeneity(maps[marker][mask])
        for name, mask in curves.rois.items()
        for marker in (*MAIN_MARKERS, "dispersion", "adj_r2")
        if marker in maps
    ]
    models: Columns = {}
    if settings.compare_models:
        progress("Comparing models", 0.0)
        models = fitting.compare_models(
            curves.fitted, series.counts, dict.fromkeys(curves.fitted.curves, curves.baseline), settings
        )
    warnings = common_warnings(analysis, curves.aligned, settings, curves.baseline) + curves.fitted.warnings()
    return Maps(
        curves,
        maps,
        pixels,
        fits,
        as_columns(spread),
        models,
        warnings + _pixel_warnings(curves, maps["status"][pixels]),
    )


def is_saturated(series: Series, mask: np.ndarray) -> bool:
    return bool(series.saturation[series.region.crop(mask)].sum() > SATURATED_SHARE * mask.sum())


def common_warnings(analysis: Analysis, aligned: Alignment, settings: Settings, baseline: float | None) -> list[str]:
    warnings = [*analysis.cine.warnings, *analysis.tint(settings).warnings, *aligned.warnings()]
    return warnings + fitting.late_start_warning(settings, baseline, "The clip")


def _pixel_warnings(curves: RoiCurves, status: np.ndarray) -> list[str]:
    warnings = []
    if curves.analysis.cine.contrast.spacing_mm is None:
        warnings.append(
            "The pixel size is unknown: the maps are in pixels, and there is no dispersion map. Give --spacing MM."
        )
    for code, limit, words in (
        (Status.SATURATED, 0.01, "are saturated, so their amplitudes are too low"),
        (Status.SPIKE, 0.05, "show single bubbles (spikes), not a bolus. Pool more pixels with --smooth"),
    ):
        if (share := np.mean(status == code)) > limit:
            warnings.append(f"{share:.0%} of the pixels {words}.")
    return warnings


def _relations(markers: Mapping[str, Any], other: Mapping[str, Any]) -> dict[str, float]:
    """Amplitudes as ratios, which no gain changes, and times as differences."""
    related = {}
    for name in (*MAIN_MARKERS, "arrival", "perfusion_index"):
        if name in markers and describe(name).unit_pattern == "s":
            related[f"{name}_difference"] = markers[name] - other[name]
        elif name in markers:
            related[f"{name}_ratio"] = markers[name] / other[name] if other[name] else np.nan
    return related

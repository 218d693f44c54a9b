"""``lesion``: outline a lesion in both panes, and measure Ceusia's 86 features."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import InputError, about
from ..lesion.curve import CURVE_FEATURES, curve_features
from ..lesion.features import OVERLAP_FEATURES, PANE_FEATURES, overlap_features, pane_features
from ..lesion.hot_spot import HotSpot, find_hot_spot
from ..lesion.measured import Feature, Measured
from ..motion import Alignment
from ..progress import Progress, silent
from ..reading.cine import Cine, Pane
from ..reading.screen.twins import to_pane
from ..sampling.series import Series
from ..sampling.signal import on_scale
from ..settings import Settings
from . import fitting
from .analysis import Analysis, arrival_in
from .fitting import Episode, Fitted
from .maps import common_warnings, is_saturated
from .window import feature_window, made_with

HOT_SPOT = "hot spot"
_COMPARED_SIZES: tuple[float | str, ...] = (2.0, 3.0, 4.0, 5.0, "whole")
_HOT_SPOT_AVERAGE_S = 2.0  # either side of the reference frame: one frame's brightest square is mostly speckle
_GROUPS = {"bmode": PANE_FEATURES, "contrast": PANE_FEATURES, "overlap": OVERLAP_FEATURES, "tic": CURVE_FEATURES}
FEATURES: dict[str, Feature] = {f"{group}_{each.name}": each for group, table in _GROUPS.items() for each in table}


@dataclass(frozen=True, eq=False)
class Tracked:
    """The hot spot through time."""

    aligned: Alignment
    hot_spot: HotSpot
    window: Episode
    baseline: float | None
    fitted: Fitted
    features: Measured
    other_sizes: dict[str, float]


@dataclass(frozen=True, eq=False)
class Lesion:
    analysis: Analysis
    settings: Settings
    outlines: Mapping[str, np.ndarray]  # by the keys of ``lesion_panes``
    features: Measured
    tracked: Tracked | None
    warnings: list[str]

    def row(self) -> dict[str, Any]:
        how = {name: getattr(self.settings, name) for name in ("hot_spot", "model", "segmenter")}
        other_sizes = self.tracked.other_sizes if self.tracked else {}
        return self.features.values | other_sizes | made_with(self.analysis, self.settings) | how

    def unit(self, name: str) -> str:
        return FEATURES[name].unit.format(self.analysis.signal(self.settings).unit if self.tracked else "")


def lesion_panes(cine: Cine) -> dict[str, Pane]:
    """The panes to measure, by their features' prefix. The last is the one that ROIs and scribbles are drawn on."""
    if cine.is_still and cine.b_mode and not any(pane.role == "contrast" for pane in cine.panes):
        return {"bmode": cine.b_mode}
    return ({"bmode": cine.b_mode} if cine.b_mode else {}) | {"contrast": cine.contrast}


def measure_lesion(
    analysis: Analysis, outlines: Mapping[str, np.ndarray], settings: Settings, progress: Progress = silent
) -> Lesion:
    """A pane without an outline of its own takes the other's."""
    settings, cine, panes = settings.for_lesion(), analysis.cine, lesion_panes(analysis.cine)
    if any(pane.spacing_mm is None for pane in panes.values()):
        raise InputError(f"{cine.name} holds no pixel size, and a lesion is measured in mm. Give --spacing MM.")
    if settings.model == "replenishment":
        raise InputError("A lesion's curve features need a bolus. Give another --model, or use maps for replenishment.")
    drawn = next(key for key in reversed(panes) if key in outlines)
    shared = outlines.keys() != panes.keys()
    outlines = {
        key: outlines[key] if key in outlines else to_pane(outlines[drawn], panes[drawn], pane)
        for key, pane in panes.items()
    }
    progress("Measuring", 0.0)
    features, warnings = Measured(), list(cine.warnings)
    for key, pane in panes.items():
        if not (outlines[key] & pane.crop(cine.scanned)).any():
            raise InputError(
                f"The outline in the {pane.role} pane is empty, or outside the scanned area. Draw it again."
            )
        grey = cine.picture(pane, analysis.reference)
        grey = analysis.tint(settings).levels[grey] if key == "contrast" else grey.astype(np.float32)
        # Texture is measured on the displayed, logarithmic scale even where curves are linear.
        white = on_scale(np.array(255.0), scale := "grey" if settings.scale == "grey" else "db", settings.dynamic_range)
        levels = on_scale(grey, scale, settings.dynamic_range)
        features |= _prefixed(key, pane_features(levels, float(white), outlines[key], pane.spacing_mm))
    if len(panes) == 2 and not shared:
        b_mode = to_pane(outlines["bmode"], panes["bmode"], panes["contrast"])
        features |= _prefixed("overlap", overlap_features(b_mode, outlines["contrast"]))
    tracked = None
    if not cine.is_still:
        tracked = _track(analysis, outlines["contrast"], settings, progress)
        features |= _prefixed("tic", tracked.features)
        warnings = common_warnings(analysis, tracked.aligned, settings, tracked.baseline) + tracked.fitted.warnings()
        if not tracked.hot_spot.fits:
            warnings.append(
                f"No {settings.hot_spot} mm square fits in the lesion, so the hot spot is the part of one that does."
            )
    if "contrast" in panes:
        causes = {"bmode": "There is no B-mode pane.", "tic": "A still has no curve."}
        causes["overlap"] = "One outline serves both panes." if cine.b_mode else causes["bmode"]
        for name in FEATURES.keys() - features.values.keys():
            features = features.without([name], causes[name.split("_")[0]])
    ordered = Measured(
        {name: features.values[name] for name in FEATURES if name in features.values},
        dict(sorted(features.reasons.items())),
    )
    return Lesion(analysis, settings, outlines, ordered, tracked, warnings + _empty_warnings(ordered))


def _track(analysis: Analysis, lesion: np.ndarray, settings: Settings, progress: Progress) -> Tracked:
    aligned = analysis.aligned([lesion], settings, progress)
    series = analysis.series(aligned, analysis.region_for([lesion]), settings, progress)
    window = feature_window(analysis, aligned, series, lesion, settings)
    picture, spacing_mm = _enhanced_picture(analysis, series, settings), analysis.cine.contrast.spacing_mm
    sizes = {f"spot_{size if size == 'whole' else f'{size:g}mm'}": size for size in _COMPARED_SIZES} | {
        HOT_SPOT: settings.hot_spot
    }
    spots = {name: find_hot_spot(picture, lesion, size, spacing_mm) for name, size in sizes.items()}
    curves = dict(zip(spots, series.means([spot.mask for spot in spots.values()]), strict=True))
    saturated = {name: is_saturated(series, spot.mask) for name, spot in spots.items()}
    baseline = fitting.held_baseline(settings, arrival_in(aligned))

    def fitted_until(end_s: float) -> Fitted:
        episode, baselines = replace(window, end_s=end_s), dict.fromkeys(curves, baseline)
        with about(analysis.cine.name):
            return fitting.fit_named(series.times_s, series.counts, curves, baselines, [episode], settings, saturated)

    progress("Fitting the hot spot", 0.0)
    fitted = fitted_until(window.end_s)
    widths_s = {name: float(fits[0].markers["fwhm"]) for name, fits in fitted.fits.items()}
    if np.isnan(list(widths_s.values())).any() and series.times_s[-1] > window.end_s:
        # The width does not depend on the window, so the rest of the recording may supply it.
        longer = fitted_until(series.span_s[1])
        widths_s |= {name: float(longer.fits[name][0].markers["fwhm"]) for name in widths_s if np.isnan(widths_s[name])}
    measured = {
        name: curve_features(fits[0], window.start_s, window.end_s, widths_s[name], settings.as_published)
        for name, fits in fitted.fits.items()
    }
    features = measured.pop(HOT_SPOT)
    other_sizes = {f"{name}_tic_{key}": value for name, each in measured.items() for key, value in each.values.items()}
    return Tracked(aligned, spots[HOT_SPOT], window, baseline, fitted.only([HOT_SPOT]), features, other_sizes)


def _enhanced_picture(analysis: Analysis, series: Series, settings: Settings) -> np.ndarray:
    cine = analysis.cine
    picture = analysis.signal(settings).of_luminance[cine.picture(cine.contrast, analysis.reference)] * analysis.usable
    near = np.flatnonzero(np.abs(series.times_s - cine.require_times_s()[cine.reference_frame]) <= _HOT_SPOT_AVERAGE_S)
    if near.size and not settings.as_published:
        mean = np.mean([series.picture(sample) for sample in near.tolist()], axis=0)
        np.copyto(series.region.crop(picture), mean, where=np.isfinite(mean))
    return picture


def _prefixed(prefix: str, measured: Measured) -> Measured:
    return Measured(
        {f"{prefix}_{name}": value for name, value in measured.values.items()},
        {f"{prefix}_{name}": reason for name, reason in measured.reasons.items()},
    )


def _empty_warnings(features: Measured) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in features.reasons.items():
        by_reason.setdefault(reason, []).append(name)
    return [
        f"Left empty: {', '.join(names) if len(names) < 5 else f'{len(names)} features'}. {reason}"
        for reason, names in by_reason.items()
    ]

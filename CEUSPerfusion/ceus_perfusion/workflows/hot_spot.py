"""A lesion's hot spot: found, followed through the cine, and fitted."""

from dataclasses import dataclass, replace

import numpy as np

from ..errors import about
from ..lesion.curve import curve_features
from ..lesion.enhancement import AlignedFrames, hot_spot_picture
from ..lesion.hot_spot import HotSpot, find_hot_spot
from ..lesion.masks import one_lesion
from ..lesion.measured import Measured
from ..motion import Alignment
from ..progress import Progress
from ..sampling.series import Series
from ..settings import Settings
from . import fitting
from .analysis import Analysis
from .fitting import Episode, Fitted
from .roi_curves import cine_warnings, flag_of
from .window import feature_window

HOT_SPOT = "hot spot"
# Measured too, so that a cohort can show which size classifies best.
_OTHER_SIZES: dict[str, float | str] = {f"spot_{mm}mm": mm for mm in (2, 3, 4, 5)} | {"spot_whole": "whole"}


@dataclass(frozen=True, eq=False)
class Tracked:
    """The hot spot through time."""

    aligned: Alignment
    hot_spot: HotSpot
    window: Episode
    fitted: Fitted
    features: Measured
    other_sizes: dict[str, float]
    warnings: list[str]


def track_hot_spot(analysis: Analysis, outline: np.ndarray, settings: Settings, progress: Progress) -> Tracked:
    if not settings.as_published:
        outline = outline & one_lesion(outline)  # a second lesion must not move this one's arrival
    aligned = analysis.aligned([outline], settings, progress)
    series = analysis.series(aligned, analysis.region_for([outline]), settings, progress)
    window = feature_window(analysis, aligned, series, outline, settings)

    picture = _picture_to_search(analysis, series, outline, window, settings)
    sizes = _OTHER_SIZES | {HOT_SPOT: settings.hot_spot}
    spacing_mm = analysis.cine.contrast.spacing_mm
    spots = {name: find_hot_spot(picture, outline, size, spacing_mm) for name, size in sizes.items()}

    progress("Fitting the hot spot", 0.0)
    warnings = cine_warnings(analysis, aligned, settings)
    with about(analysis.cine.name):
        fitted, measured = _fit_spots(aligned, series, spots, window, settings)
    features = measured.pop(HOT_SPOT)
    other_sizes: dict[str, float] = {}
    for name, each in measured.items():
        other_sizes |= each.prefixed(f"{name}_tic").values

    fitted = fitted.only([HOT_SPOT])
    warnings += fitted.warnings(streaks_were_skipped=not settings.as_published)
    if not spots[HOT_SPOT].fits:
        warnings.append(
            f"No {settings.hot_spot} mm square fits in the lesion, so the hot spot is the part of one that does."
        )
    return Tracked(aligned, spots[HOT_SPOT], window, fitted, features, other_sizes, warnings)


def _fit_spots(
    aligned: Alignment, series: Series, spots: dict[str, HotSpot], window: Episode, settings: Settings
) -> tuple[Fitted, dict[str, Measured]]:
    curves = dict(zip(spots, series.means([spot.mask for spot in spots.values()]), strict=True))
    flags = {name: flag_of(aligned, series, spot.mask) for name, spot in spots.items()}

    def fitted_until(end_s: float) -> Fitted:
        episodes = [replace(window, end_s=end_s)]
        return fitting.fit_named(series.times_s, series.counts, curves, episodes, settings, flags)

    fitted = fitted_until(window.end_s)
    widths_s = {name: float(fits[0].markers["fwhm"]) for name, fits in fitted.fits.items()}
    unfinished = [name for name, width_s in widths_s.items() if np.isnan(width_s)]
    if unfinished and series.times_s[-1] > window.end_s:
        # The width does not depend on the window, so the rest of the recording may supply it.
        longer = fitted_until(series.span_s[1])
        widths_s |= {name: float(longer.fits[name][0].markers["fwhm"]) for name in unfinished}
    return fitted, {
        name: curve_features(fits[0], window.start_s, window.end_s, widths_s[name], settings.as_published)
        for name, fits in fitted.fits.items()
    }


def _picture_to_search(
    analysis: Analysis, series: Series, outline: np.ndarray, window: Episode, settings: Settings
) -> np.ndarray:
    cine = analysis.cine
    if settings.as_published:
        luminance = cine.picture(cine.contrast, analysis.reference)
        return analysis.signal(settings).of_luminance[luminance] * analysis.usable
    picture = np.zeros(outline.shape, np.float32)
    frames = AlignedFrames(series.times_s, series.picture)
    picture[series.region.slices] = hot_spot_picture(frames, series.region.crop(outline), window.end_s)
    return picture

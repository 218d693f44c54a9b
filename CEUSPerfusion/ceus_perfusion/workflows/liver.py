"""The ROIs read against the reference ROI: arterial enhancement, washout and pattern."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.columns import REFERENCE
from ..kinetics import Status
from ..kinetics.liver import (
    GREY_LEVELS_PER_STEP,
    QUANTITIES,
    Reference,
    SideBySide,
    samples_before_contrast,
)
from ..kinetics.liver_maps import liver_maps
from ..kinetics.streaks import find_streaks
from ..settings import Settings
from .fitting import Fitted

# No model is used here, so a reference that a model misfits still serves, as does one that has not peaked yet.
_NO_REFERENCE = (
    *(Status.TOO_FEW_SAMPLES, Status.SATURATED, Status.NO_ENHANCEMENT),
    *(Status.SPIKE, Status.SHADOW, Status.DISTURBED),
)
_COLUMNS = [quantity.key for quantity in QUANTITIES if quantity.key != "pattern"]
_SAMPLES_OF_NOISE = 5


@dataclass(frozen=True, eq=False)
class Liver:
    reference: Reference | None  # None where its curve cannot be believed
    is_bolus: bool  # an infusion has a pattern, but no phases
    pools_adaptively: bool
    features: Mapping[str, Mapping[str, float]]  # by ROI
    relative_db: Mapping[str, np.ndarray]  # by ROI, at the reference's times
    warnings: list[str]

    def markers(self, roi: str) -> dict[str, np.float32]:
        """An ROI's columns of markers.csv."""
        own = self.features.get(roi, {})
        return {name: np.float32(own.get(name, np.nan)) for name in _COLUMNS if self.is_bolus}

    def maps(self, curves: Any, cells: np.ndarray | None = None) -> dict[str, np.ndarray]:
        """One value for each measured curve of the mask ``cells``. What none has is left out, save the onset."""
        if self.reference is None or not curves.shape[0]:
            return {}
        found = liver_maps(self.reference, curves, cells if self.pools_adaptively else None)
        if not self.is_bolus:
            return {"pattern": found["pattern"]}
        return {name: values for name, values in found.items() if name == "washout_onset" or np.isfinite(values).any()}


def read_liver(fitted: Fitted, parts: Fitted, settings: Settings, picture: Callable[[int], np.ndarray]) -> Liver:
    """``parts`` are the ROIs' rims and cores. ``picture`` gives one sample's pixels around the ROIs, not pooled."""
    is_bolus = settings.model != "replenishment"
    pools_adaptively = settings.smooth is None and not settings.as_published
    status = fitted.status(REFERENCE)
    if status in _NO_REFERENCE:
        warning = f"The reference ROI's status is {status.words}, so no washout or pattern is read against it."
        return Liver(None, is_bolus, pools_adaptively, {}, {}, [warning])

    means = _without_streaks(fitted)
    part_means = _without_streaks(parts)
    reference = Reference(
        times_s=fitted.times_s - fitted.zero_s,
        curve=means[REFERENCE],
        scale=str(settings.scale),
        dynamic_range=settings.dynamic_range,
        washout_db=settings.washout_db,
    )
    quiet = samples_before_contrast(reference.power([*means.values(), *part_means.values()]))
    noise_floor = _noise_floor([reference.power(picture(sample)) for sample in range(min(quiet, _SAMPLES_OF_NOISE))])
    reference = replace(reference, quiet_samples=quiet, noise_floor=noise_floor)

    features = {}
    relative_db = {}
    for roi in means:
        if roi != REFERENCE:
            whole = SideBySide(reference, means[roi][None])
            relative_db[roi] = whole.relative_db[0]
            features[roi] = {name: values[0] for name, values in whole.features().items()}
            for part in ("rim", "core"):
                if f"{roi} {part}" in part_means:
                    of_part = SideBySide(reference, part_means[f"{roi} {part}"][None]).features()
                    features[roi][f"{part}_arterial_db"] = of_part["arterial_db"][0]
    warnings = _warnings(reference, features) if is_bolus else []
    return Liver(reference, is_bolus, pools_adaptively, features, relative_db, warnings)


def _without_streaks(fitted: Fitted) -> dict[str, np.ndarray]:
    return {
        name: np.where(find_streaks(fitted.times_s, curve[None])[0], np.nan, curve)
        for name, curve in fitted.curves.items()
    }


def _noise_floor(quiet_pictures: list[np.ndarray]) -> float:
    """The typical pixel before any contrast, as most have no echo of tissue."""
    if not quiet_pictures:
        return np.inf
    means = np.mean(quiet_pictures, axis=0)
    seen = means[np.isfinite(means)]
    return float(np.median(seen)) if seen.size else np.inf


def _warnings(reference: Reference, features: Mapping[str, Mapping[str, float]]) -> list[str]:
    warnings = []
    washes_out = any(np.isfinite(own["washout_onset"]) for own in features.values())
    if washes_out and not reference.knows_decibels:
        warnings.append(
            f"Without --dynamic-range, washout is {GREY_LEVELS_PER_STEP * reference.washout_db:g} grey levels under "
            "the reference, and its depth in dB is unknown."
        )
    if not reference.shows_arterial_phase:
        warnings.append("The recording starts after the arterial phase, so the pattern lacks its beginning.")
    return warnings

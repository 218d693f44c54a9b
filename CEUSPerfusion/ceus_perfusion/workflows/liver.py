"""The ROIs read against the reference ROI: arterial enhancement, washout and pattern."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.columns import REFERENCE
from ..kinetics import Status
from ..kinetics.liver import GREY_LEVELS_PER_STEP, QUANTITIES, Reference, SideBySide, read_against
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
    features: Mapping[str, Mapping[str, float]]  # by ROI
    relative_db: Mapping[str, np.ndarray]  # by ROI, at the reference's times
    warnings: list[str]

    def markers(self, roi: str) -> dict[str, float]:
        """An ROI's columns of markers.csv."""
        own = self.features.get(roi, {})
        return {name: np.float32(own.get(name, np.nan)) for name in _COLUMNS if self.is_bolus}

    def maps(self, curves: Any, baselines: np.ndarray) -> dict[str, np.ndarray]:
        """One value for each of the pixels' measured curves. What no pixel has is left out, save the onset."""
        if self.reference is None or not len(baselines):
            return {}
        found = read_against(self.reference, curves, baselines)
        if not self.is_bolus:
            return {"pattern": found["pattern"]}
        return {name: values for name, values in found.items() if name == "washout_onset" or np.isfinite(values).any()}


def read_liver(fitted: Fitted, parts: Fitted, settings: Settings, picture: Callable[[int], np.ndarray]) -> Liver:
    """``parts`` are the ROIs' rims and cores. ``picture`` gives one sample's pixels around the ROIs, not pooled."""
    is_bolus = settings.model != "replenishment"
    status = Status(fitted.markers(REFERENCE)["status"])
    if status in _NO_REFERENCE:
        warning = f"The reference ROI's status is {status.words}, so no washout or pattern is read against it."
        return Liver(None, is_bolus, {}, {}, [warning])

    reference = Reference(
        times_s=fitted.times_s - fitted.zero_s,
        curve=fitted.curves[REFERENCE],
        baseline=fitted.markers(REFERENCE)["baseline"],
        scale=str(settings.scale),
        dynamic_range=settings.dynamic_range,
        washout_db=settings.washout_db,
        noise_floor=_noise_floor(picture, len(fitted.times_s)),
    )
    features = {}
    relative_db = {}
    for roi in fitted.curves:
        if roi != REFERENCE:
            whole = _beside(reference, fitted, roi)
            relative_db[roi] = whole.relative_db[0]
            features[roi] = {name: values[0] for name, values in whole.features().items()}
            for part in ("rim", "core"):
                if f"{roi} {part}" in parts.curves:
                    of_part = _beside(reference, parts, f"{roi} {part}").features()
                    features[roi][f"{part}_arterial_db"] = of_part["arterial_db"][0]
    return Liver(reference, is_bolus, features, relative_db, _warnings(reference, features) if is_bolus else [])


def _beside(reference: Reference, fitted: Fitted, name: str) -> SideBySide:
    return SideBySide(reference, fitted.curves[name][None], np.array([fitted.markers(name)["baseline"]]))


def _noise_floor(picture: Callable[[int], np.ndarray], samples: int) -> float:
    """The typical pixel at the start: most have no echo of tissue. Contrast there only makes it count for nothing."""
    start = np.mean([picture(sample) for sample in range(min(_SAMPLES_OF_NOISE, samples))], axis=0)
    seen = start[np.isfinite(start)]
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

"""Which colour stands for which value of a map."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..core import Quantity
from ..core.quantity import SIGNAL_UNITS
from .ticks import ticks_around

# They are coloured as scanners colour the arrival. A clip that starts on the rise has only the second.
ARRIVALS = ("arrival", "tmsp")
_MOST_PIXELS = 20_000  # from which percentiles are taken
_FAR_OUT = 3  # interquartile ranges beyond a quartile, where a box plot calls a value far out
# A larger share of the pixels is a tissue, however far out it lies. Wild times are mostly late.
_KEPT_PERCENTILES = 5, 90
_LEAST_SPAN_IN_ERRORS = 4  # a scale narrower than a value's 95% interval would paint noise in every colour
_LEAST_SPAN = 0.01  # in any map's unit; less is rounding
_LEAST_SPAN_S = 1
_LEAST_SPAN_DB = 6
_USUAL_REACH_DB = 10  # to either side of the reference, so that the maps at the set times share one scale
_WIDEST_DB = 40
_LIMIT_STEPS = 10
_ONSETS = ("washout_onset", "washout_not_before")  # most pixels share one recorded time, and the rest are not wild


def _palette(code: int) -> np.ndarray:
    """256 RGB colours."""
    return cv2.applyColorMap(np.arange(256, dtype=np.uint8), code).reshape(256, 3)[:, ::-1].copy()


VIRIDIS = _palette(cv2.COLORMAP_VIRIDIS)
_PLASMA = _palette(cv2.COLORMAP_PLASMA)
_TURBO = _palette(cv2.COLORMAP_TURBO)[np.linspace(20, 235, 256).astype(int)]  # without its nearly black ends
# From blue through white to red, for tissue that is darker or brighter than the reference.
_WHITE = 247, 247, 247
_DIVERGING = np.vstack([np.linspace((20, 80, 190), _WHITE, 128), np.linspace(_WHITE, (200, 20, 30), 128)]).astype(
    np.uint8
)


@dataclass(frozen=True, eq=False)
class ColourScale:
    low: float
    high: float
    unit: str
    colours: np.ndarray  # 256 RGB colours, from low to high


def is_shown_in_db(quantity: Quantity, signal_unit: str) -> bool:
    """Echo power spans decades: on a linear scale one vessel would be all that shows."""
    return signal_unit == SIGNAL_UNITS["linear"] and quantity.is_amplitude


def as_shown(quantity: Quantity, values: np.ndarray, signal_unit: str) -> np.ndarray:
    if not is_shown_in_db(quantity, signal_unit):
        return values
    return decibels(-values if _is_fall(quantity) else values)


def decibels(power: np.ndarray) -> np.ndarray:
    """NaN where there is no power."""
    return 10 * np.log10(np.where(power > 0, power, np.nan))


def colour_scale(quantity: Quantity, limits: tuple[float, float], signal_unit: str) -> ColourScale:
    """Bright is always more, or sooner. Arrival runs from red to blue, as on scanners."""
    unit = quantity.unit(signal_unit)
    if is_shown_in_db(quantity, signal_unit):
        return ColourScale(*limits, f"dB re 1 {unit}", VIRIDIS)
    if quantity.key in ARRIVALS:
        colours = _TURBO[::-1]
    elif quantity.is_time and not quantity.key.endswith("_se"):
        colours = _PLASMA[::-1]
    elif _is_against_reference(quantity):
        reach_db = max(map(abs, limits))  # so that white is 0 dB, whatever the limits
        colours = _DIVERGING[np.interp(np.linspace(*limits, 256), (-reach_db, reach_db), (0, 255)).astype(int)]
    elif _is_fall(quantity):
        colours = VIRIDIS[::-1]
    else:
        colours = VIRIDIS
    return ColourScale(*limits, "" if unit == "1" else unit, colours)


def round_limits(
    quantity: Quantity, shown: np.ndarray, errors: np.ndarray | None, signal_unit: str
) -> tuple[float, float]:
    """For the bulk of the values as they are shown. ``errors`` are their standard errors, in the map's own unit."""
    finite = _some_finite(shown)
    if not finite.size:
        return 0.0, 1.0
    low, lower_quartile, upper_quartile, high = np.percentile(finite, [2, 25, 75, 98]).tolist()
    least_span = _LEAST_SPAN_S if quantity.is_time else _LEAST_SPAN
    if _is_against_reference(quantity):
        high = max(-low, high, _USUAL_REACH_DB)
        low = -high
    elif is_shown_in_db(quantity, signal_unit):
        least_span = _LEAST_SPAN_DB
        low = max(low, high - _WIDEST_DB)
    elif errors is not None and (known := _some_finite(errors)).size:
        least_span = max(least_span, _LEAST_SPAN_IN_ERRORS * float(np.median(known)))
    if quantity.is_time and quantity.key not in _ONSETS:  # faint pixels have wild times
        reach = max(_FAR_OUT * (upper_quartile - lower_quartile), least_span)
        earliest_kept, latest_kept = np.percentile(finite, _KEPT_PERCENTILES).tolist()
        low = max(low, min(lower_quartile - reach, earliest_kept))
        high = min(high, max(upper_quartile + reach, latest_kept))
    margin = max(least_span - (high - low), 0) / 2
    low -= margin
    high += margin
    if _is_fall(quantity) and not is_shown_in_db(quantity, signal_unit):
        high = min(high, 0)
    elif finite.min() >= 0:  # widening must not give a sign that no value has
        low = max(low, 0)
    ticks = ticks_around(low, high, _LIMIT_STEPS)
    return float(ticks[0]), float(ticks[-1])


def display_range(values: np.ndarray) -> tuple[float, float]:
    """A range that a few wild pixels do not stretch."""
    finite = _some_finite(values)
    low, high = np.percentile(finite, [2, 98]) if finite.size else (0, 1)
    return float(low), float(high if high > low else low + 1)


def _some_finite(values: np.ndarray) -> np.ndarray:
    finite = values[np.isfinite(values)]
    return finite[:: finite.size // _MOST_PIXELS + 1]


def _is_against_reference(quantity: Quantity) -> bool:
    return quantity.unit_pattern == "dB"


def _is_fall(quantity: Quantity) -> bool:
    """Its values are negative, and the lowest is the fastest."""
    return quantity.key == "wash_out"

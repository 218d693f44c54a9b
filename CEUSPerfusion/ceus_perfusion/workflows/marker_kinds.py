"""What a marker depends on besides the tissue, which decides when two visits' values can be compared."""

import re

from ..kinetics.markers import OWN_TIMES, describe
from ..lesion.texture import TEXTURE_FEATURES

AREAS = {"auc": "fit", "measured_auc": "mean"}  # they grow with the clip's length; each is under that curve of tic.csv
_MOMENTS = (*OWN_TIMES, "washout_onset", "washout_not_before", "tic_ttp")
_OF_THE_FIT = re.compile(r"(flash\d+_)?(status|baseline|adj_r2)|.+_se")
_AT_SET_TIME = re.compile(r"relative_db_\d+s")


def is_marker(name: str) -> bool:
    try:
        describe(name)
    except (KeyError, ValueError):
        return False
    return True


def describes_fit(name: str) -> bool:
    """Such a column says how good a measurement is, and nothing of the tissue."""
    return bool(_OF_THE_FIT.fullmatch(name))


def is_amplitude(name: str) -> bool:
    """It changes with the gain, the dose and the dynamic range."""
    return is_marker(name) and describe(name).is_amplitude


def is_ratio(name: str) -> bool:
    return name.endswith("_ratio") and is_amplitude(name.removesuffix("_ratio"))


def is_area(name: str) -> bool:
    return name.removesuffix("_ratio") in AREAS


def is_moment(name: str) -> bool:
    """A time on the clock, as opposed to a duration."""
    return name in _MOMENTS


def needs_time_zero(name: str) -> bool:
    return is_moment(name) or is_area(name) or bool(_AT_SET_TIME.fullmatch(name))


def has_true_zero(name: str) -> bool:
    """Whether a change can be told in percent. That of a moment, a difference or a level in dB cannot."""
    is_relative = is_marker(name) and name.endswith(("_difference", "_db"))
    return not (is_moment(name) or is_relative or _AT_SET_TIME.fullmatch(name))


def is_texture(feature: str) -> bool:
    return any(feature == f"{pane}_{each.name}" for pane in ("bmode", "contrast") for each in TEXTURE_FEATURES)

"""Our features' columns, in a reader's words and with their units."""

from typing import NamedTuple

from ..core.quantity import SIGNAL_UNITS
from ..kinetics.markers import MARKERS
from ..lesion.curve import CURVE_FEATURES
from ..lesion.features import OVERLAP_FEATURES, PANE_FEATURES


class _Words(NamedTuple):
    title: str
    unit_pattern: str  # {} stands for the signal's unit


def _described() -> dict[str, _Words]:
    words: dict[str, _Words] = {}
    for prefix, whose, features in (
        ("bmode", "B-mode", PANE_FEATURES),
        ("contrast", "Contrast", PANE_FEATURES),
        ("overlap", "Both outlines", OVERLAP_FEATURES),
        ("tic", "Hot spot", CURVE_FEATURES),
    ):
        words |= {f"{prefix}_{each.name}": _Words(f"{whose}: {each.title}", each.unit) for each in features}
    for prefix, whose in (("emg", "EMG fit"), ("gamma_variate", "Gamma-variate fit")):
        for name, marker in MARKERS.items():
            words[f"{prefix}_{name}"] = _Words(f"{whose}: {marker.title}", marker.unit_pattern)
    for name, title in {"mean": "Mean", "median": "Median", "max": "Maximum", "sd": "SD"}.items():
        words[f"curve_{name}"] = _Words(f"Measured curve: {title}", "{}")
    return words


_WORDS = _described()


def feature_title(name: str) -> str:
    """A user's own column keeps its name."""
    return _WORDS[name].title if name in _WORDS else name


def feature_unit(name: str, scale: str) -> str:
    """Only our own tables record a scale."""
    return _WORDS[name].unit_pattern.format(SIGNAL_UNITS[scale]) if name in _WORDS and scale in SIGNAL_UNITS else ""

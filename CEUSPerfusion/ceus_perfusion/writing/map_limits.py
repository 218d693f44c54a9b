"""The ends of each map's colour scale. The report, the figures and the panel share them."""

import numpy as np

from ..kinetics import Status
from ..workflows.maps import Maps
from .colour_scales import as_shown, round_limits

_MOST_PIXELS = 5000
_UNTRUSTED = (Status.NO_ENHANCEMENT, Status.SPIKE, Status.POOR_FIT)  # they do not set a scale's limits


class MapLimits:
    def __init__(self, maps: Maps) -> None:
        self._maps = maps
        mapped = np.flatnonzero(maps.fitted_pixels)
        is_trusted = ~np.isin(maps.maps["status"].take(mapped), _UNTRUSTED)
        self._trusted = _evenly_spread(mapped[is_trusted])
        self._mapped = _evenly_spread(mapped)

    def of(self, name: str) -> tuple[float, float]:
        """From the map's own values, in the unit that is shown."""
        maps = self._maps.maps
        curves = self._maps.curves
        quantity = curves.describe(name)
        values = maps[name]
        places = self._trusted if np.isfinite(values.take(self._trusted)).any() else self._mapped
        shown = as_shown(quantity, values.take(places), curves.unit)
        errors = maps[f"{name}_se"].take(places) if f"{name}_se" in maps else None
        return round_limits(quantity, shown, errors, curves.unit)


def _evenly_spread(places: np.ndarray) -> np.ndarray:
    return places[:: len(places) // _MOST_PIXELS + 1]

"""When contrast arrives in a mean curve, and how fast it rises."""

from typing import NamedTuple

import numpy as np

from .fit import fit_curves

_MAX_SAMPLES = 400
_LEAST_SAMPLES = 7


class Arrival(NamedTuple):
    time_s: float  # NaN if nothing enhances; the first sample's if the contrast was already there
    rise_width_s: float  # the standard deviation of a Gaussian that rises as fast; NaN likewise


def find_arrival(times_s: np.ndarray, curve: np.ndarray) -> Arrival:
    """The EMG serves for every model, as its foot is the steadiest."""
    present = np.isfinite(curve)
    if present.sum() < _LEAST_SAMPLES:
        return Arrival(np.nan, np.nan)
    bins = np.arange(0, present.sum(), present.sum() // _MAX_SAMPLES + 1)
    counts = np.diff(bins, append=present.sum())
    binned_s = np.add.reduceat(times_s[present], bins) / counts
    binned = np.add.reduceat(curve[present], bins) / counts
    fit = fit_curves(binned_s, binned, weights=counts, thorough=False)
    if np.isnan(fit.markers["ttp"]):
        return Arrival(np.nan, np.nan)
    arrival_s = np.nan_to_num(fit.markers["arrival"], nan=times_s[present][0])
    return Arrival(float(arrival_s), float(fit.parameters["rise_width_s"]))

"""Ceusia's eight features of the hot spot's curve (Kondo et al. 2023, doi:10.1186/s12880-023-01072-9)."""

import numpy as np

from ..kinetics import Fit, Status
from .measured import Feature, Measured

CURVE_FEATURES = (
    Feature("peak", "Peak intensity", "{}"),
    Feature("ttp", "Time to peak", "s"),
    Feature("auc_all", "Area under the curve", "{} s"),
    Feature("auc_in", "Area up to the peak", "{} s"),
    Feature("auc_out", "Area after the peak", "{} s"),
    Feature("wash_in_slope", "Wash-in slope", "{}/s"),
    Feature("wash_out_slope", "Wash-out slope", "{}/s"),
    Feature("fwhm", "Width at half maximum", "s"),
)
_SHORTEST_FALL_S = 0.01  # a peak nearer than this to the window's end is at it


def curve_features(fit: Fit, start_s: float, end_s: float, fwhm_s: float, with_baseline: bool) -> Measured:
    """Of one curve's fit, whose markers count from ``start_s``. ``with_baseline`` counts it into the areas."""
    markers = {name: float(value) for name, value in fit.markers.items()}
    peak_s = start_s + markers["ttp"]
    limits_s = np.array([start_s, np.nan_to_num(peak_s, nan=start_s), end_s])
    areas = fit.amplitude * np.diff(fit.shapes.area(limits_s[:, None] - fit.origin_s)[:, 0])
    if with_baseline:
        areas = areas + markers["baseline"] * np.diff(limits_s)
    area_in, area_out = areas if np.isfinite(peak_s) else (np.nan, np.nan)
    steepest_s = fit.origin_s + float(fit.shapes.landmarks.steepest_rise[0])  # the paper's a3
    rise_s = peak_s - steepest_s
    fall = float(fit.predict([end_s])[0]) - markers["baseline"] - markers["peak"]
    values = {
        "peak": markers["peak"],
        "ttp": markers["ttp"],
        "auc_all": areas.sum() if np.isfinite(markers["peak"]) else np.nan,
        "auc_in": area_in,
        "auc_out": area_out,
        "wash_in_slope": markers["peak"] / rise_s if rise_s > 0 else np.nan,
        "wash_out_slope": fall / (end_s - peak_s) if end_s - peak_s > _SHORTEST_FALL_S else np.nan,
        "fwhm": fwhm_s,
    }
    empty = [name for name, value in values.items() if not np.isfinite(value)]
    status = Status(int(markers["status"]))
    if np.isnan(peak_s) or status == Status.PEAK_AT_EDGE:
        cause = status.words
    else:
        cause = "too little of the wash-out was recorded"
    measured = Measured({name: float(value) for name, value in values.items()})
    return measured.without(empty, f"The hot spot's curve: {cause}.")

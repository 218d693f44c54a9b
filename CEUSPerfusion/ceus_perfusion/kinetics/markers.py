"""The markers: each described once, and all read off the fitted curve less its baseline."""

from dataclasses import dataclass

import numpy as np

from .model import Model


@dataclass(frozen=True)
class Marker:
    title: str
    unit_pattern: str  # {} stands for the signal's unit
    abbreviation: str = ""  # VueBox's, which holds on the linear scale only

    def unit(self, signal_unit: str) -> str:
        return self.unit_pattern.format(signal_unit)

    def ucum(self, signal_unit: str) -> str:
        signal = {"grey level": "{greylevel}", "a.u.": "[arb'U]"}.get(signal_unit, signal_unit)
        return {"code": "1", "1/s": "/s"}.get(self.unit_pattern, self.unit(signal).replace(" ", "."))

    @property
    def is_amplitude(self) -> bool:
        return "{}" in self.unit_pattern


MARKERS = {
    "peak": Marker("Peak enhancement", "{}", "PE"),
    "ttp": Marker("Time to peak", "s", "TTP"),
    "tmsp": Marker("Time to maximum slope", "s"),
    "wash_in": Marker("Wash-in rate", "{}/s", "WiR"),
    "wash_out": Marker("Wash-out rate", "{}/s", "WoR"),
    "auc": Marker("Area under the curve", "{} s"),
    "msi": Marker("Mean slope of increase", "{}/s"),
    "arrival": Marker("Arrival time", "s"),
    "departure": Marker("Departure time", "s"),
    "rise_time": Marker("Rise time", "s", "RT"),
    "fall_time": Marker("Fall time", "s", "FT"),
    "mtt": Marker("Mean transit time", "s", "mTTl"),
    "fwhm": Marker("Width at half maximum", "s"),
    "wash_in_auc": Marker("Wash-in area", "{} s", "WiAUC"),
    "wash_out_auc": Marker("Wash-out area", "{} s", "WoAUC"),
    "wash_in_out_auc": Marker("Wash-in and wash-out area", "{} s", "WiWoAUC"),
    "perfusion_index": Marker("Wash-in perfusion index", "{}", "WiPI"),
    "model_mtt": Marker("Model's mean transit time", "s"),
    "ldrw_kappa": Marker("LDRW dispersion parameter", "1/s"),
    "volume": Marker("Relative blood volume", "{}"),
    "velocity": Marker("Refilling rate", "1/s"),
    "flow": Marker("Relative blood flow", "{}/s"),
    "baseline": Marker("Baseline", "{}"),
    "adj_r2": Marker("Adjusted R\N{SUPERSCRIPT TWO}", "1"),
    "status": Marker("Fit status", "code"),
    "dispersion": Marker("Dispersion (ring correlation)", "1"),
    "pattern": Marker("Pattern against the reference", "code"),
    "malignancy": Marker("Probability of malignancy", "1"),
}
NEED_RISE = ("arrival", "rise_time", "msi", "wash_in_auc", "perfusion_index", "wash_in_out_auc", "mtt", "fwhm")
NEED_WASH_OUT = ("departure", "fall_time", "mtt", "model_mtt", "fwhm", "wash_out_auc", "wash_in_out_auc")
OWN_TIMES = ("ttp", "tmsp", "arrival", "departure")  # moments on the clock, as opposed to durations
_DERIVED = {"se": "standard error", "ratio": "ratio", "difference": "difference"}


def describe(name: str) -> Marker:
    """Also for ``NAME_se``, ``NAME_ratio``, ``NAME_difference``, and for a later flash's ``flash2_NAME``."""
    if name.startswith("flash"):
        flash, name = name.removeprefix("flash").split("_", 1)
        marker = describe(name)
        return Marker(f"{marker.title}, flash {flash}", marker.unit_pattern)
    stem, _, suffix = name.rpartition("_")
    if suffix in _DERIVED:
        return Marker(
            f"{describe(stem).title}, {_DERIVED[suffix]}", "1" if suffix == "ratio" else describe(stem).unit_pattern
        )
    return MARKERS[name]


def read_markers(
    model: Model, theta: np.ndarray, amplitude: np.ndarray, span_s: tuple[float, float]
) -> dict[str, np.ndarray]:
    """Every marker as the model gives it, whether or not the recording supports it. Extremes lie within the span."""
    marks = model.landmarks(theta)
    ends_s = np.full((2, len(amplitude)), np.array(span_s)[:, None], theta.dtype)
    extremes_s = np.clip(np.nan_to_num([marks.steepest_rise, marks.peak, marks.steepest_fall], nan=span_s[1]), *span_s)
    rise_s, peak_s, _ = extremes_s
    values, slopes = model.value_and_slope(extremes_s, theta)
    tangents_s = np.nan_to_num(extremes_s[::2] - values[::2] / slopes[::2], posinf=0, neginf=0)
    arrival_s, departure_s = tangents_s
    at_arrival = model.value_and_slope(tangents_s[:1], theta)[0][0]
    to_start, to_end, to_arrival, to_departure, to_peak = model.area(np.vstack([ends_s, tangents_s, peak_s]), theta)
    rise_time_s, wash_in_auc = peak_s - arrival_s, amplitude * (to_peak - to_arrival)
    return {
        "peak": amplitude * values[1],
        "ttp": peak_s,
        "tmsp": rise_s,
        "wash_in": amplitude * slopes[0],
        "wash_out": amplitude * slopes[2],
        "auc": amplitude * (to_end - to_start),
        "msi": amplitude * (values[1] - at_arrival) / rise_time_s,
        "arrival": arrival_s,
        "departure": departure_s,
        "rise_time": rise_time_s,
        "fall_time": departure_s - peak_s,
        "mtt": marks.centroid - arrival_s,
        "fwhm": marks.half_fall - marks.half_rise,
        "wash_in_auc": wash_in_auc,
        "wash_out_auc": amplitude * (to_departure - to_peak),
        "wash_in_out_auc": amplitude * (to_departure - to_arrival),
        "perfusion_index": wash_in_auc / rise_time_s,
    } | model.own_markers(theta, amplitude)

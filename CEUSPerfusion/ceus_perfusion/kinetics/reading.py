"""The few points of a fitted curve that all markers derive from."""

import numpy as np

from .shapes import Shapes


class Reading:
    """Of many curves less their baselines, whether or not the recording supports it. Extremes lie within the span."""

    def __init__(self, shapes: Shapes, amplitude: np.ndarray, span_s: tuple[float, float]) -> None:
        self.landmarks = marks = shapes.landmarks
        extremes_s = np.array([marks.steepest_rise, marks.peak, marks.steepest_fall])
        extremes_s = np.clip(np.nan_to_num(extremes_s, nan=span_s[1]), *span_s)
        self.steepest_rise_s, self.peak_s, _ = extremes_s
        values, slopes = shapes.value_and_slope(extremes_s)
        self.peak = amplitude * values[1]
        self.rising_slope = amplitude * slopes[0]
        self.falling_slope = amplitude * slopes[2]

        # Where the tangents at the steepest rise and fall meet the baseline.
        tangents_s = np.nan_to_num(extremes_s[::2] - values[::2] / slopes[::2], posinf=0, neginf=0)
        self.arrival_s, self.departure_s = tangents_s
        self.rise_s = self.peak_s - self.arrival_s
        end_s = np.full_like(self.peak_s, span_s[1])
        self.at_arrival, self.at_end = amplitude * shapes.value_and_slope(np.array([self.arrival_s, end_s]))[0]

        start_s = np.full_like(self.peak_s, span_s[0])
        times_s = np.array([start_s, self.arrival_s, self.peak_s, self.departure_s, end_s])
        to_start, to_arrival, to_peak, to_departure, to_end = shapes.area(times_s)
        self.area = amplitude * (to_end - to_start)
        self.rising_area = amplitude * (to_peak - to_arrival)
        self.falling_area = amplitude * (to_departure - to_peak)

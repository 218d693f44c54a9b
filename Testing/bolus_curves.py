"""Curves of no model of ours, with their markers read off a fine sampling."""

import numpy as np
from scipy import signal, special, stats


def of_unit_peak(curve):
    highest = curve(np.linspace(0, 120, 24_001)).max()
    return lambda times_s: curve(times_s) / highest


_SHARP = of_unit_peak(stats.exponnorm(2.5, 14, 2).pdf)
_GAMMA = of_unit_peak(stats.gamma(3.5, 7, 3).pdf)
_LOG_LOGISTIC = stats.fisk(2.8, 6, 10)
USUAL_S = np.arange(0, 80, 0.25)

CURVES = {
    "plateau": (of_unit_peak(lambda t: _SHARP(t) + 0.55 * special.expit((t - 18) / 3) * np.exp(-t / 300)), USUAL_S),
    "second pass": (
        of_unit_peak(lambda t: _GAMMA(t) + 0.45 * _GAMMA(t / 1.3 - 15) + 0.15 * (1 + np.tanh(t / 9 - 3))),
        USUAL_S,
    ),
    "fast": (of_unit_peak(stats.weibull_min(1.8, 4, 1.5).pdf), np.arange(0, 30, 1 / 15)),
    "late clip": (
        of_unit_peak(lambda t: _LOG_LOGISTIC.pdf(t) + 0.02 * _LOG_LOGISTIC.cdf(t - 5) * np.exp(-t / 220)),
        np.r_[np.arange(0, 60, 0.25), np.arange(540, 546, 0.25)],
    ),
}


def true_markers(curve, times_s):
    fine_s = np.linspace(times_s[0], times_s[-1], 100_001)
    values = curve(fine_s)
    slope = np.gradient(values, fine_s).max()
    return {"peak": values.max(), "ttp": fine_s[values.argmax()], "auc": np.trapezoid(values, fine_s), "wash_in": slope}


def lingering_noise(shape, correlation, seed=0):
    """Of unit variance, with that correlation from one sample to the next."""
    white = np.random.default_rng(seed).standard_normal((*shape[:-1], shape[-1] + 50))
    return signal.lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], white)[..., 50:]

"""Each curve feature against its definition, worked out on a finely sampled copy of Ceusia's curve."""

import numpy as np
import pytest

from ceus_perfusion import fit_curves
from ceus_perfusion.lesion.curve import CURVE_FEATURES, curve_features

BASELINE, HEIGHT, MIDDLE_S, PEAK_S = 12.0, 80.0, 15.0, 21.0
START_S, END_S = 8.0, 58.0
TIMES_S = np.arange(0, 60, 0.25)


def enhancement(times_s):
    rise = HEIGHT / (1 + np.exp(-0.6 * (np.minimum(times_s, PEAK_S) - MIDDLE_S)))
    return rise * np.exp(-((np.maximum(times_s - PEAK_S, 0) / 22) ** 1.3))


def measured(curve, with_baseline=False, end_s=END_S):
    fit = fit_curves(TIMES_S, curve, "piecewise", time_zero_s=START_S, span_s=(START_S, end_s))
    return curve_features(fit, START_S, end_s, float(fit.markers["fwhm"]), with_baseline)


@pytest.mark.parametrize("with_baseline", [False, True])
def test_every_feature_is_what_its_definition_gives(with_baseline):
    fine_s = np.linspace(START_S, END_S, 50_001)
    curve = enhancement(fine_s)
    under = curve + BASELINE if with_baseline else curve
    expected = {
        "peak": curve.max(),
        "ttp": PEAK_S - START_S,
        "auc_all": np.trapezoid(under, fine_s),
        "auc_in": np.trapezoid(under[fine_s <= PEAK_S], dx=0.001),
        "auc_out": np.trapezoid(under[fine_s >= PEAK_S], dx=0.001),
        "wash_in_slope": curve.max() / (PEAK_S - MIDDLE_S),
        "wash_out_slope": (curve[-1] - curve.max()) / (END_S - PEAK_S),
        "fwhm": np.ptp(fine_s[curve >= curve.max() / 2]),
    }
    assert list(expected) == [feature.name for feature in CURVE_FEATURES]
    assert measured(BASELINE + enhancement(TIMES_S), with_baseline).values == pytest.approx(expected, rel=0.01)


def test_a_curve_that_does_not_enhance_has_no_times_and_says_why():
    flat = measured(BASELINE + np.random.default_rng(0).normal(0, 1, TIMES_S.shape))
    for name in ("ttp", "auc_in", "auc_out", "wash_in_slope", "wash_out_slope", "fwhm"):
        assert np.isnan(flat.values[name]) and "enhancement" in flat.reasons[name]

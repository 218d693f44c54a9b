"""The default model, the measured baseline and the error bars, on curves that no formula of ours describes."""

import numpy as np
import pandas as pd
import pytest
from bolus_curves import CURVES, USUAL_S, lingering_noise, true_markers
from scipy import stats

import ceus_perfusion as ceus
from ceus_perfusion import Status, fit_curves
from ceus_perfusion.kinetics.streaks import find_streaks

EMG = stats.exponnorm(8, 14, 2).pdf


def fitted_table(folder, times_s, curves, **settings):
    pd.DataFrame({"time_s": times_s} | curves).to_csv(folder / "curves.csv", index=False)
    return ceus.fit_table(folder / "curves.csv", **settings)


@pytest.mark.parametrize("name", CURVES)
def test_a_mean_curve_is_followed_past_its_first_pass(name, tmp_path):
    curve, times_s = CURVES[name]
    noisy = 14 + 100 * curve(times_s) + lingering_noise(times_s.shape, 0.5)
    row = fitted_table(tmp_path, times_s, {"a": noisy}).markers.iloc[0]
    truth = true_markers(lambda t: 100 * curve(t), times_s)
    for kind in ("", "measured_"):
        assert row[f"{kind}peak"] == pytest.approx(truth["peak"], rel=0.05)
        assert row[f"{kind}ttp"] == pytest.approx(truth["ttp"], abs=0.15 if name == "fast" else 0.7)
    assert row.auc == pytest.approx(truth["auc"], rel=0.12 if name == "late clip" else 0.05)
    assert row.measured_auc == pytest.approx(np.trapezoid(100 * curve(times_s), times_s), rel=0.06)
    assert Status(row.status).is_usable


@pytest.mark.parametrize("name", ["plateau", "late clip"])
def test_pixels_of_several_delays_share_a_shape_that_none_shows_alone(name):
    curve, times_s = CURVES[name]
    times_s = times_s[::4]
    delays_s = np.linspace(0, 3, 1500)
    curves = 14 + 100 * curve(times_s - delays_s[:, None]) + 5 * lingering_noise((1500, len(times_s)), 0.3)
    markers = fit_curves(times_s, curves, "recirculation", baseline="auto").markers
    truth = true_markers(curve, times_s)
    assert np.median(np.abs(markers["ttp"] - truth["ttp"] - delays_s)) < 0.3
    assert np.median(markers["peak"]) == pytest.approx(100, rel=0.03)
    assert np.median(markers["auc"]) == pytest.approx(100 * truth["auc"], rel=0.08)


def test_every_model_counts_from_the_level_before_the_arrival_and_a_misfit_is_flagged(tmp_path):
    curve, times_s = CURVES["second pass"]
    row = fitted_table(tmp_path, times_s, {"a": 14 + 100 * curve(times_s)}, model="emg").markers.iloc[0]
    assert (row.baseline, row.status) == (pytest.approx(14, abs=0.5), Status.POOR_FIT)
    assert row.peak < 0.9 * row.measured_peak


@pytest.mark.parametrize("correlation", [0, 0.8])
@pytest.mark.parametrize(
    ("model", "thorough"), [("recirculation", True), ("recirculation", False), ("emg", True), ("emg", False)]
)
def test_intervals_cover_the_truth_when_noise_lingers(model, thorough, correlation):
    count = 80 if thorough else 800
    clean = 2200 * EMG(USUAL_S)
    curves = 14 + clean + (3 + 0.04 * clean) * lingering_noise((count, len(USUAL_S)), correlation)
    markers = fit_curves(USUAL_S, curves, model, baseline="auto", errors=True, thorough=thorough).markers
    truth = true_markers(lambda t: 2200 * EMG(t), USUAL_S) | {"baseline": 14}
    covered = [np.abs(markers[name] - true) < 1.96 * markers[f"{name}_se"] for name, true in truth.items()]
    assert 0.9 < np.mean(covered) < 0.98
    assert np.mean(covered, axis=1).min() > 0.83


def test_lingering_noise_alone_is_no_bolus():
    curves = 30 + 5 * lingering_noise((600, len(USUAL_S)), 0.8)
    for model in ("recirculation", "emg"):
        assert np.isnan(fit_curves(USUAL_S, curves, model, baseline="auto").markers["ttp"]).mean() > 0.95


@pytest.mark.parametrize("sample", [0, 3, 13, 17, 50, 79])
def test_a_streak_moves_no_marker_and_is_told_of(sample, tmp_path):
    times_s = np.arange(80.0)
    clean = 14 + 100 * CURVES["plateau"][0](times_s) + lingering_noise((80,), 0)
    result = fitted_table(tmp_path, times_s, {"clean": clean, "streaked": clean + 900 * (times_s == sample)})
    table = result.markers.set_index("curve")[["peak", "ttp", "auc", "measured_peak", "measured_auc", "status"]]
    np.testing.assert_allclose(table.loc["streaked"], table.loc["clean"], rtol=0.02)
    assert [f"streaked leaps for one sample at {sample} s" in warning for warning in result.warnings] == [True]


def test_the_top_of_a_bolus_two_samples_wide_is_no_streak():
    times_s = np.arange(40.0)
    curves = [stats.norm(20, 0.85).pdf(times_s), stats.expon(20, 2).pdf(times_s), stats.expon(0, 2).pdf(times_s)]
    assert not find_streaks(times_s, np.array(curves)).any()


def test_a_clip_of_the_wash_in_alone_has_no_wash_out():
    times_s = np.arange(0, 24, 0.5)
    curve = 6 + 140 * stats.norm(10, 2.5).cdf(times_s) + 4 * lingering_noise((200, len(times_s)), 0)
    for thorough in (True, False):
        markers = fit_curves(times_s, curve[: 20 if thorough else None], "recirculation", baseline="auto").markers
        assert np.isnan([markers[name] for name in ("wash_out", "fall_time", "mtt", "fwhm")]).mean() > 0.98
        assert np.median(markers["wash_in"]) == pytest.approx(22.3, rel=0.08)


def test_a_late_clip_leads_no_curve_astray_in_whatever_order():
    times_s = np.r_[np.arange(60.0), np.arange(600.0, 606)]
    arrivals_s = np.random.default_rng(0).uniform(10, 25, (3000, 1))
    curves = 10 + 2000 * stats.exponnorm(8, arrivals_s, 2).pdf(times_s) + 2 * lingering_noise((3000, len(times_s)), 0)
    forward, backward = (fit_curves(times_s, curves[::step]).markers for step in (1, -1))
    assert np.mean(np.abs(forward["ttp"] - arrivals_s[:, 0] - 3.4) < 1) > 0.995
    np.testing.assert_allclose(forward["auc"], backward["auc"][::-1], rtol=1e-3)


def test_the_real_thyroid_nodule_peaks_where_its_samples_do(real_data):
    path = real_data / "curves" / "thyroid_bolus.csv"
    nodule = ceus.fit_table(path).markers.set_index("curve").loc["nodule"]
    assert 7 < nodule.ttp < 8.5 and 7 < nodule.measured_ttp < 8.5 and nodule.status == Status.GOOD
    assert ceus.fit_table(path, model="emg").markers.set_index("curve").status["nodule"] == Status.POOR_FIT


def test_a_jagged_rise_is_not_taken_for_a_high_baseline_and_a_sudden_step():
    curve = np.array([1, 2, 8, 15, 45, 28, 40, 60, 240, 270, 125, 140, 420, 440, 480, 510, 420, 340, 360, 310, 420.0])
    fit = fit_curves(np.arange(len(curve)), curve, "recirculation", baseline="auto")
    assert fit.markers["baseline"] < 10

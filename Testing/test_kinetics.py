"""The fitter against curves from scipy.stats, which shares no code with it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import optimize, special, stats

from ceus_perfusion import InputError, fit_curves
from ceus_perfusion.kinetics import Status
from ceus_perfusion.kinetics.markers import MARKERS
from ceus_perfusion.settings import MODEL_NAMES

TIMES = np.arange(90.0)
FINE = np.linspace(0, 89, 89_001)


def ldrw(t, mu=20.0, shape=2.5):
    tau = np.maximum(t - 8, 1e-9)
    return np.sqrt(shape * mu / (2 * np.pi * tau)) / mu * np.exp(shape - shape / 2 * (mu / tau + tau / mu))


def piecewise(t):
    return special.expit(0.6 * (np.minimum(t, 22.4) - 16)) * np.exp(-0.03 * np.maximum(t - 22.4, 0) ** 1.2) / 25


BOLUSES = {
    "emg": stats.exponnorm(5, loc=15, scale=3).pdf,
    "gamma-variate": stats.gamma(3.5, loc=7, scale=5).pdf,
    "lognormal": stats.lognorm(0.6, loc=6, scale=17).pdf,
    "ldrw": ldrw,
    "piecewise": piecewise,
}


def noisy(model, count, noise, times_s=TIMES):
    curve = 2500 * BOLUSES[model](times_s)
    return 20 + curve + np.random.default_rng(0).normal(0, 1, (count, len(times_s))) * noise * (1 + curve / 50)


@pytest.mark.parametrize("thorough", [True, False])
@pytest.mark.parametrize("model", BOLUSES)
def test_every_marker_of_a_clean_curve_is_exact(model, thorough):
    fit = fit_curves(TIMES, noisy(model, 1, 0)[0], model, thorough=thorough)
    curve = 2500 * BOLUSES[model](FINE)
    slope, peak = np.gradient(curve, FINE), curve.argmax()
    arrival, departure = (FINE[at] - curve[at] / slope[at] for at in (slope.argmax(), slope.argmin()))
    whole = np.linspace(0, 600, 60_001)
    expected = {
        "peak": curve[peak],
        "ttp": FINE[peak],
        "tmsp": FINE[slope.argmax()],
        "wash_in": slope.max(),
        "wash_out": slope.min(),
        "auc": np.trapezoid(curve, FINE),
        "arrival": arrival,
        "departure": departure,
        "msi": (curve[peak] - np.interp(arrival, FINE, curve)) / (FINE[peak] - arrival),
        "fwhm": np.ptp(FINE[curve >= curve[peak] / 2]),
        "mtt": np.average(whole, weights=BOLUSES[model](whole)) - arrival,
        "wash_in_auc": curve[(arrival < FINE) & (FINE[peak] > FINE)].sum() / 1000,
        "wash_out_auc": curve[(departure > FINE) & (FINE[peak] < FINE)].sum() / 1000,
        "rise_time": FINE[peak] - arrival,
        "fall_time": departure - FINE[peak],
        "wash_in_out_auc": curve[(arrival < FINE) & (departure > FINE)].sum() / 1000,
        "baseline": 20,
        "adj_r2": 1,
    }
    expected["perfusion_index"] = expected["wash_in_auc"] / expected["rise_time"]
    assert {marker.key for marker in MARKERS.values() if marker.read} <= expected.keys()
    assert {name: float(fit.markers[name]) for name in expected} == pytest.approx(expected, rel=3e-3)
    assert fit.status == Status.GOOD
    np.testing.assert_allclose(fit.predict(FINE), 20 + curve, atol=0.1)


@pytest.mark.parametrize(("model", "mtt_s"), [("gamma-variate", 17.5), ("lognormal", 17 * np.exp(0.18)), ("ldrw", 20)])
def test_a_models_own_transit_time_counts_from_its_onset(model, mtt_s):
    assert fit_curves(TIMES, noisy(model, 1, 0)[0], model).markers["model_mtt"] == pytest.approx(mtt_s, rel=3e-3)


@pytest.mark.parametrize("model", ["emg", "gamma-variate", "lognormal"])
def test_a_batch_is_within_one_percent_of_scipy_started_at_the_truth(model):
    family, start = {
        "emg": (stats.exponnorm, (5, 15, 3)),
        "gamma-variate": (stats.gamma, (3.5, 7, 5)),
        "lognormal": (stats.lognorm, (0.6, 6, 17)),
    }[model]
    curves = noisy(model, 60, 3)
    theirs = [
        2
        * optimize.least_squares(
            lambda p, y=curve: p[0] + p[1] * family.pdf(TIMES, *p[2:]) - y, (20, 2500, *start)
        ).cost
        for curve in curves
    ]
    ours = ((fit_curves(TIMES, curves, model).predict(TIMES) - curves) ** 2).sum(axis=1)
    assert np.mean(ours < 1.01 * np.array(theirs)) > 0.95


@pytest.mark.parametrize("model", ["emg", "gamma-variate", "lognormal", "ldrw"])
def test_intervals_cover_the_truth_when_noise_grows_with_the_signal(model):
    truth, fit = (
        fit_curves(TIMES, noisy(model, 1, 0)[0], model),
        fit_curves(TIMES, noisy(model, 1500, 3), model, errors=True),
    )
    for name in ("peak", "ttp", "wash_in", "wash_out", "auc", "rise_time", "mtt", "baseline"):
        covered = np.abs(fit.markers[name] - truth.markers[name]) <= 1.96 * fit.markers[f"{name}_se"]
        assert 0.85 < covered.mean() < 0.995, name


def test_noise_has_amplitudes_but_no_times():
    markers = fit_curves(TIMES, np.random.default_rng(1).normal(30, 5, (3000, 90))).markers
    assert np.isnan(markers["ttp"]).mean() > 0.98
    assert np.isfinite([markers[name] for name in ("peak", "auc", "adj_r2")]).all()


@pytest.mark.parametrize(
    ("curve", "status", "empty"),
    [
        (np.full(90, 7.0), Status.NO_ENHANCEMENT, "ttp"),
        (np.full(90, np.nan), Status.TOO_FEW_SAMPLES, "peak"),
        (10 + 200 * (TIMES == 40), Status.SPIKE, "ttp"),
        (10 + 900 * stats.exponnorm(4, 87, 9).pdf(TIMES), Status.PEAK_AT_EDGE, "wash_out"),
        (10 + 9000 * stats.exponnorm(60, 20, 3).pdf(TIMES), Status.UNFINISHED_WASH_OUT, "mtt"),
    ],
)
def test_what_a_curve_cannot_tell_is_flagged_and_left_empty(curve, status, empty):
    fit = fit_curves(TIMES, curve)
    assert fit.status == status
    assert np.isnan(fit.markers[empty])


def test_steps_are_a_poor_fit():
    assert fit_curves(TIMES, 10 + 90 * ((TIMES > 10) & (TIMES < 50)) + 40 * (TIMES > 70)).status == Status.POOR_FIT


def test_a_pixel_that_was_bright_from_the_start_is_not_called_unenhanced():
    fit = fit_curves(TIMES, np.random.default_rng(3).normal([[150], [0]], 5, (2, 90)), baseline=0)
    assert fit.status.tolist() == [Status.NO_BASELINE, Status.NO_ENHANCEMENT]
    assert np.isnan(fit.markers["ttp"]).all()


def test_a_missing_sample_counts_for_nothing():
    curves, kept = noisy("emg", 50, 2), np.random.default_rng(2).random(90) > 0.3
    gappy, short = fit_curves(TIMES, np.where(kept, curves, np.nan)), fit_curves(TIMES[kept], curves[:, kept])
    np.testing.assert_allclose(gappy.markers["adj_r2"], short.markers["adj_r2"], atol=1e-3)
    np.testing.assert_allclose(gappy.markers["peak"], short.markers["peak"], rtol=0.01)


def test_a_weight_is_a_repeated_sample_and_order_does_not_matter():
    curve, weights = noisy("emg", 1, 5)[0], np.arange(90) % 3 + 1
    repeated = fit_curves(np.repeat(TIMES, weights)[::-1], np.repeat(curve, weights)[::-1])
    assert fit_curves(TIMES, curve, weights=weights).markers["ttp"] == pytest.approx(repeated.markers["ttp"], abs=0.01)


def test_results_depend_neither_on_threads_nor_on_other_curves():
    curves = noisy("emg", 7000, 4)
    one, two, part = (
        fit_curves(TIMES, each, threads=threads).markers["ttp"]
        for each, threads in ((curves, 1), (curves, 2), (curves[100:200], 1))
    )
    np.testing.assert_array_equal(one, two)
    np.testing.assert_allclose(one[100:200], part, atol=1e-3)


def test_long_curves_on_a_late_clock_keep_their_shape():
    times_s = np.arange(900) / 10
    fit = fit_curves(times_s + 5000, noisy("emg", 48, 1, times_s).reshape(6, 8, 900), time_zero_s=5000)
    assert fit.predict(times_s[:5]).shape == (6, 8, 5)
    np.testing.assert_allclose(fit.markers["ttp"], FINE[BOLUSES["emg"](FINE).argmax()], atol=0.15)


def test_replenishment_gives_volume_velocity_and_flow():
    times_s = 3 + np.arange(150) / 10
    markers = fit_curves(times_s, 5 + 80 * -np.expm1(-0.4 * (times_s - 3)), "replenishment").markers
    assert [markers[name] for name in ("volume", "velocity", "flow", "status")] == pytest.approx(
        [80, 0.4, 32, 0], rel=1e-3
    )


def test_a_clip_that_starts_after_the_arrival_is_known():
    curve = noisy("emg", 1, 0.5)[0]
    fits = [fit_curves(TIMES[start:], curve[start:], baseline="auto") for start in (0, 7, 14)]
    assert [fit.status for fit in fits] == [Status.GOOD, Status.GOOD, Status.NO_BASELINE]
    assert [fit.markers["baseline"] for fit in fits] == pytest.approx([20, 20, 0], abs=1.5)  # 3 noise SDs


def test_the_published_gamma_variate_has_no_arrival():
    fit = fit_curves(TIMES, 3 * TIMES**1.5 * np.exp(-TIMES / 12), "gamma-variate", baseline=0, as_published=True)
    assert (fit.free_parameters, fit.markers["ttp"]) == (3, pytest.approx(18, abs=0.01))


@pytest.mark.parametrize(
    ("times_s", "model", "cause"),
    [(TIMES[:5], "emg", "Too few samples"), (TIMES, "spline", "no model"), (TIMES * np.nan, "emg", "finite")],
)
def test_bad_arguments_are_refused(times_s, model, cause):
    with pytest.raises(InputError, match=cause):
        fit_curves(times_s, np.ones(len(times_s)), model)


@given(
    gaps_s=arrays(float, st.integers(9, 40), elements=st.floats(0.01, 30)),
    data=st.data(),
    model=st.sampled_from(MODEL_NAMES),
    thorough=st.booleans(),
    baseline=st.sampled_from([None, 0.0]),
)
def test_any_curves_give_a_status_and_no_worse_a_fit_than_a_flat_line(gaps_s, data, model, thorough, baseline):
    times_s = gaps_s.cumsum()
    curves = data.draw(arrays(float, (3, len(times_s)), elements=st.floats(0, 1e7, width=32) | st.just(np.nan)))
    fit = fit_curves(times_s, curves, model, thorough=thorough, baseline=baseline, errors=True)
    fitted = fit.status != Status.TOO_FEW_SAMPLES
    assert not any(np.isinf(values).any() for values in fit.markers.values())
    assert np.isfinite(fit.markers["peak"][fitted]).all()
    assert not (fit.markers["ttp"] > times_s[-1] + 1e-3).any()
    if model == "recirculation":  # which weighs its samples by their noise, and is no least-squares fit
        return
    for curve, predicted in zip(curves[fitted], fit.predict(times_s)[fitted], strict=True):
        flat = np.nanmean(curve) if baseline is None else baseline
        assert np.nansum((predicted - curve) ** 2) <= 1.05 * np.nansum((curve - flat) ** 2) + 1e-3 + 1e-8 * np.nansum(
            curve**2
        )

"""The Python API, a user's own model, and the caches behind both."""

import inspect
import json
import pydoc

import numpy as np
import pandas as pd
import pytest
from bolus_curves import lingering_noise
from results import contents

import ceus_perfusion as ceus
from ceus_perfusion.kinetics.regions import curve_statistics
from ceus_perfusion.workflows.analysis import Analysis

TIMES_S = np.arange(0, 70, 0.5)


def ramp_and_decay(t, start_s, decay_s):
    since_s = np.maximum(t - start_s, 0)
    return since_s * np.exp(-since_s / decay_s)


def two_boluses(t, first_s, first_width_s, second_s, second_width_s, x_ratio, skew):
    first = np.exp(-0.5 * ((t - first_s) / first_width_s) ** 2) * (1 + np.tanh(skew * (t - first_s)))
    return 1e-3 * (first + x_ratio * np.exp(-0.5 * ((t - second_s) / second_width_s) ** 2))


OWN = ceus.CurveModel("own", ramp_and_decay, bounds={"start_s": (0, 30), "decay_s": (1, 40)})


@pytest.fixture(scope="module")
def result(simulated):
    return ceus.perfusion_maps(ceus.read_cine(simulated().cine), roi=simulated().roi)


def test_every_public_name_is_documented_and_shows_in_help():
    page = pydoc.render_doc(ceus, renderer=pydoc.plaintext)
    for name in ceus.__all__:
        public = getattr(ceus, name)
        assert name in page and public.__doc__
        if inspect.isfunction(public):
            assert "Parameters\n" in public.__doc__ and "Returns\n" in public.__doc__, name


def test_a_result_saves_the_commands_own_files_and_holds_its_tables(simulated, result, tmp_path):
    result.save(str(tmp_path / "api"))
    command = simulated().maps(tmp_path / "command")
    assert contents(tmp_path / "api").keys() == contents(command.folder).keys()
    pd.testing.assert_frame_equal(result.markers, command.table("markers"), check_dtype=False)
    pd.testing.assert_frame_equal(result.curves, command.table("tic"), check_dtype=False)
    np.testing.assert_array_equal(result.maps["ttp"], command.map("ttp"))


def test_points_are_tracked_and_frames_are_laid_on_the_reference(simulated, result):
    case = simulated()
    points = np.array([[72.0, 80], [60, 95]])
    np.testing.assert_allclose(result.track(points), case.phantom.track(points, case.frame), atol=0.4)
    moved = int(np.linalg.norm(result.track(points)[:, 0] - points[0], axis=1)[case.frame :][:12].argmax()) + case.frame
    bright = result.corrected(moved) > 95
    assert np.argwhere(bright).mean(axis=0) == pytest.approx(np.argwhere(case.core).mean(axis=0), abs=1.5)


def test_an_roi_named_like_a_rim_is_an_roi_of_its_own(simulated):
    case = simulated()
    rois = {"tumor": case.phantom.lesion(case.frame), "tumor rim": case.phantom.normal_tissue(case.frame)}
    result = ceus.perfusion_maps(case.cine, rois)
    rim = result.computed.curves.rim_core_table()["peak"][0]
    assert result.markers.curve.tolist() == list(rois)
    assert rim > 1.5 * result.markers.peak[1]


def test_a_setting_of_reading_is_refused_once_the_cine_is_read(simulated):
    with pytest.raises(ceus.InputError, match="read_cine"):
        ceus.perfusion_maps(ceus.read_cine(simulated().cine), reference_frame=3)


@pytest.mark.parametrize("count", [1, 300])
def test_an_own_model_gets_its_parameters_markers_and_error_bars(count):
    curves = 12 + 30 * ramp_and_decay(TIMES_S, 9.3, 8) + 2 * lingering_noise((count, len(TIMES_S)), 0)
    fit = ceus.fit_curves(TIMES_S, curves, model=OWN, errors=True)
    parameters = {name: np.median(values) for name, values in fit.parameters.items()}
    assert parameters == pytest.approx({"start_s": 9.3, "decay_s": 8, "amplitude": 30, "baseline": 12}, rel=0.05)
    for name, true in {"ttp": 17.3, "peak": 240 / np.e, "decay_s": 8, "auc": 1912}.items():
        assert np.mean(np.abs(fit.markers[name] - true) < 2.5 * fit.markers[f"{name}_se"]) > 0.93, name
        assert np.median(fit.markers[f"{name}_se"]) < 0.03 * true
    np.testing.assert_allclose(
        fit.predict([3.21, 20.07])[0], 12 + 30 * ramp_and_decay(np.array([3.21, 20.07]), 9.3, 8), rtol=0.05
    )


def test_a_model_of_six_parameters_is_fitted_whatever_its_names_and_size():
    true = {"first_s": 15, "first_width_s": 4, "second_s": 42, "second_width_s": 6, "x_ratio": 0.5, "skew": 0.3}
    bounds = {name: (0.3 * value, 1.8 * value) for name, value in true.items()}
    curve = 5 + 8e4 * two_boluses(TIMES_S, **true) + 0.3 * lingering_noise(TIMES_S.shape, 0)
    fit = ceus.fit_curves(TIMES_S, curve, model=ceus.CurveModel("two", two_boluses, bounds), errors=True)
    assert {name: float(fit.parameters[name]) for name in true} == pytest.approx(true, rel=0.1)
    assert 0 < fit.markers["x_ratio_se"] < 0.05


def test_an_own_model_gets_maps_and_is_recorded_by_name(simulated, tmp_path):
    case = simulated()
    result = ceus.perfusion_maps(case.cine, case.roi, reference_roi=case.reference, model=OWN, compare_models=True)
    result.save(tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text("utf-8"))
    assert (summary["settings"]["model"], summary["units"]["decay_s"]) == ("own", "s")
    assert np.nanmedian(np.abs(result.maps["peak"] / case.truth["peak"] - 1)[case.core]) < 0.15
    assert (tmp_path / "maps" / "decay_s_se.nrrd").is_file()


@pytest.mark.parametrize(
    ("shape", "bounds", "cause"),
    [
        (ramp_and_decay, {"start_s": (30, 0)}, "the lower first"),
        (ramp_and_decay, {"start_s": (0, 30)}, "decay_s"),
        (lambda t, peak: t * peak, {"peak": (0, 1)}, "name of a marker"),
        (lambda t, a: 0 * t * a, {"a": (0, 1)}, "0 or no number"),
    ],
)
def test_a_faulty_model_is_refused_with_its_cause(shape, bounds, cause):
    with pytest.raises(ceus.InputError, match=cause):
        ceus.fit_curves(TIMES_S, np.ones(len(TIMES_S)), model=ceus.CurveModel("faulty", shape, bounds))


def test_every_cached_stage_gives_what_a_fresh_run_does(simulated):
    """Each change is made to the settings before it, so every stage meets one that it must not ignore."""
    case = simulated()
    cine = ceus.read_cine(case.cine)
    kept = Analysis(cine)
    changes = [
        {},
        {"motion": "none"},
        {"dynamic_range": 40},
        {"scale": "db"},
        {"dynamic_range": 50},
        {"exclude": "50-70"},
        {"end": 50},
        {"interval": 2},
        {"smooth": 1},
        {"smooth": 2},
        {"as_published": True},
    ]
    settings = {"model": "emg"}
    earlier = None
    for change in changes:
        settings |= change
        cached, fresh = (ceus.perfusion_maps(each, case.core, **settings).maps["auc"] for each in (kept, cine))
        np.testing.assert_array_equal(cached, fresh, str(change))
        assert not np.array_equal(cached, earlier, equal_nan=earlier is not None), change
        earlier = cached


def test_the_measured_curves_statistics_are_weighted_by_time():
    statistics = curve_statistics(np.array([0.0, 1, 2, 10]), np.array([[1, 9, 3, 5], [2, np.nan, 2, 2]], np.float32))
    mean = (0.5 * 1 + 1 * 9 + 4.5 * 3 + 4 * 5) / 10
    sd = np.sqrt((0.5 * 1 + 1 * 81 + 4.5 * 9 + 4 * 25) / 10 - mean**2)
    expected = {"mean": [mean, 2], "median": [3, 2], "max": [9, 2], "sd": [sd, 0]}
    assert {name: values.tolist() for name, values in statistics.items()} == {
        name: pytest.approx(values, abs=1e-5) for name, values in expected.items()
    }

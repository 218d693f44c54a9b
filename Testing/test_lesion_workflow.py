from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from results import SCANNER, contents, refusal, run, save_mask

from ceus_perfusion import InputError, measure_lesion, read_cine
from ceus_perfusion.api.lesion import outline_lesion
from ceus_perfusion.workflows.lesion import FEATURES


@pytest.mark.parametrize("options", [[], ["--dynamic-range", 50], ["--motion", "kcf", "--hot-spot", 3]])
def test_scribbles_give_both_outlines_the_hot_spot_and_86_features(simulated, tmp_path, options):
    case = simulated()
    result = run("lesion", case.cine, "--scribbles", case.scribbles, *options, out=tmp_path)
    true, row = case.phantom.lesion(case.frame), result.table("features").iloc[0]
    for outline in (result.image("bmode_mask"), result.image("contrast_mask")):
        assert 2 * (outline & true).sum() / (outline.sum() + true.sum()) > 0.93
    spot = result.summary["hot_spot"]
    assert 0.25 * np.hypot(*np.subtract((spot["row"], spot["column"]), case.phantom.hot_spot(case.frame))) < 1
    assert len(FEATURES) == 86 and np.isfinite(row[list(FEATURES)].astype(float)).all()
    peak = case.truth["peak"][result.image("hot_spot_mask") > 0].mean() * (
        50 / 255 if "--dynamic-range" in options else 1
    )
    assert row.tic_peak == pytest.approx(peak, rel=0.06)
    assert row.tic_auc_all == pytest.approx(row.tic_auc_in + row.tic_auc_out)


def test_curve_features_do_not_depend_on_when_the_clip_was_started(simulated, tmp_path):
    case = simulated()
    whole, later = (
        run("lesion", case.cine, "--roi", case.roi, "--start", start, out=tmp_path).table("features").iloc[0]
        for start in (0, 3)
    )
    assert (later.tic_ttp, later.tic_auc_all) == pytest.approx((whole.tic_ttp, whole.tic_auc_all), rel=0.03)
    assert np.isnan(whole.overlap_dice)


def test_as_published_measures_from_the_clips_start_with_the_baseline(simulated, tmp_path):
    case = simulated()
    arguments = "lesion", case.cine, "--reference-frame", case.frame, "--scribbles", case.scribbles
    ours, theirs = run(*arguments, out=tmp_path / "a"), run(*arguments, "--as-published", out=tmp_path / "b")
    assert [theirs.summary["settings"][name] for name in ("motion", "segmenter", "window")] == ["kcf", "grabcut", 60]
    assert theirs.table("features").tic_ttp[0] in (13, 14, 15)
    assert theirs.table("features").tic_auc_all[0] > ours.table("features").tic_auc_all[0] + 900


def test_a_single_pane_leaves_b_mode_features_empty_with_the_reason(simulated, tmp_path):
    case = simulated(replace(SCANNER, contrast_side="whole"))
    result = run("lesion", case.cine, "--roi", case.roi, out=tmp_path)
    assert result.table("features").filter(like="bmode_").isna().all(axis=None)
    assert result.summary["empty_features"]["bmode_area"] == "There is no B-mode pane."


def test_a_still_gives_38_features_once_it_has_a_pixel_size(simulated, tmp_path, capsys):
    case, cine = simulated(), read_cine(simulated().cine)
    Image.fromarray(cine.b_mode.crop(cine.grey(case.frame))).save(still := tmp_path / "still.png")
    assert "--spacing" in refusal(capsys, "lesion", still, "--roi", case.roi, out=tmp_path / "out")
    result = run("lesion", still, "--roi", case.roi, "--spacing", 0.25, out=tmp_path / "out")
    table = result.table("features")
    for name in ("segmenter", "motion", "window", "hot_spot"):  # none of them applied
        assert np.isnan(table[name][0]) and result.summary["settings"][name] is None
    assert [name for name in table if name in FEATURES] == list(FEATURES)[:38]
    assert table.bmode_area[0] == pytest.approx(case.phantom.lesion(case.frame).sum() / 16, rel=0.02)


def test_a_short_clip_and_a_missing_scribble_are_refused(simulated, tmp_path, capsys):
    case, out = simulated(), tmp_path / "out"
    assert "--window" in refusal(capsys, "lesion", case.cine, "--roi", case.roi, "--time-zero", 5, out=out)
    inside = save_mask(tmp_path / "inside.png", case.phantom.scribbles(case.frame) == 1)
    assert "no outside scribble" in refusal(capsys, "lesion", case.cine, "--scribbles", inside, out=out)


def test_a_clip_of_the_wash_out_alone_is_refused_or_counts_from_near_its_start(simulated):
    case = simulated()
    try:
        tracked = measure_lesion(case.cine, case.roi, start=25, window=20).computed.tracked
    except InputError as refused:
        assert "starts too long after the arrival" in str(refused)
    else:
        assert tracked.window.zero_s >= 15 and any("after the arrival" in warning for warning in tracked.warnings)


def test_arrays_give_what_the_command_writes(simulated, tmp_path):
    case = simulated()
    cine, labels = read_cine(case.cine), case.phantom.scribbles(case.frame)
    result = measure_lesion(cine, scribbles=labels, hot_spot=3)
    result.save(tmp_path / "api")
    written = run("lesion", case.cine, "--scribbles", case.scribbles, "--hot-spot", 3, out=tmp_path / "command")
    saved, by_command = contents(tmp_path / "api"), contents(tmp_path / "command")
    assert saved.keys() == by_command.keys() and saved["features.csv"] == by_command["features.csv"]
    assert result.features == pytest.approx(written.table("features").loc[0, list(FEATURES)].to_dict(), rel=1e-5)
    assert list(result.table) == list(written.table("features")) and list(result.curves) == list(written.table("tic"))
    assert (result.hot_spot.sum(), result.units["tic_auc_all"]) == (12 * 12, "grey level s")

    outlines = outline_lesion(cine, (labels == 1, labels == 2))
    again = measure_lesion(cine, outlines["contrast"], b_mode_roi=outlines["bmode"], from_scribbles=True, hot_spot=3)
    assert again.table.equals(result.table) and again.table.segmenter[0] == "learned"
    with pytest.raises(InputError, match="looks inverted"):
        measure_lesion(cine, ~outlines["contrast"])
    with pytest.raises(InputError, match="No lesion"):
        measure_lesion(cine)


@pytest.mark.parametrize(("settings", "bin_grey"), [({}, 16), ({"dynamic_range": 40}, 4 * 255 / 40)])
def test_each_pane_is_measured_inside_its_own_outline(simulated, settings, bin_grey):
    case = simulated()
    cine, wide, narrow = read_cine(case.cine), case.phantom.lesion(case.frame), case.phantom.lesion(case.frame, 0.6)
    features = measure_lesion(cine, wide, b_mode_roi=narrow, **settings).features
    for key, pane, mask in (("contrast", cine.contrast, wide), ("bmode", cine.b_mode, narrow)):
        mean_bin = pane.crop(cine.grey(case.frame))[mask].mean() / bin_grey + 0.5
        assert features[f"{key}_sum_average"] == pytest.approx(2 * mean_bin, rel=0.04)
        assert features[f"{key}_area"] == mask.sum() * 0.25**2
    assert features["overlap_jaccard"] == narrow.sum() / wide.sum()


def test_the_features_of_the_whole_lesion_are_those_of_its_true_curve_in_the_window(simulated, tmp_path):
    case = simulated()
    result = run("lesion", case.cine, "--roi", case.roi, "--time-zero", 4, "--window", 45, out=tmp_path)
    row, phantom = result.table("features").iloc[0], case.phantom
    frames = np.flatnonzero((phantom.times_s >= 4) & (phantom.times_s <= 49))
    at_rest = replace(phantom, breathing_px=0, rotation_deg=0).lesion(0)
    curve = np.array([phantom.enhancement(frame)[at_rest].mean() for frame in frames])
    ttp_s = curve.argmax() / phantom.fps
    expected = {
        "peak": curve.max(),
        "auc_all": np.trapezoid(curve, dx=1 / phantom.fps),
        "wash_out_slope": (curve[-1] - curve.max()) / (45 - ttp_s),
        "fwhm": (curve > curve.max() / 2).sum() / phantom.fps,
    }
    assert {name: row[f"spot_whole_tic_{name}"] for name in expected} == pytest.approx(expected, rel=0.05)
    assert row.spot_whole_tic_ttp == pytest.approx(ttp_s, abs=1.2)
    assert row.tic_peak == pytest.approx(row.spot_2mm_tic_peak)
    assert row.tic_peak > row.spot_3mm_tic_peak > row.spot_5mm_tic_peak > curve.max()


def test_the_window_is_forty_seconds_from_the_arrival_and_a_width_may_outlast_it(simulated):
    case = simulated()
    usual, short = (measure_lesion(case.cine, case.roi, **settings) for settings in ({}, {"window": 15}))
    at_rest = replace(case.phantom, breathing_px=0, rotation_deg=0).lesion(0)
    curve = np.array([case.phantom.enhancement(frame)[at_rest].mean() for frame in range(case.phantom.frames)])
    arrival_s = case.phantom.times_s[curve > 0.1 * curve.max()][0]
    window = usual.computed.tracked.window
    assert window.start_s == pytest.approx(arrival_s, abs=1) and window.end_s == pytest.approx(window.start_s + 40)
    assert short.features["tic_fwhm"] == pytest.approx(usual.features["tic_fwhm"], rel=0.1)


def test_a_tint_does_not_change_the_texture_in_decibels(simulated):
    plain, tinted = (
        measure_lesion(case.cine, case.roi, dynamic_range=50, reference_frame=56).features["contrast_sum_average"]
        for case in (simulated(), simulated(replace(SCANNER, tinted=True)))
    )
    assert tinted == pytest.approx(plain, rel=0.015)


def test_a_second_lesion_is_never_dropped_in_silence(simulated, tmp_path):
    case = simulated()
    lesion = case.phantom.lesion(case.frame)
    labels = lesion.astype(np.uint8)
    labels[5:30, 5:35] = 1
    alone, both = (measure_lesion(case.cine, roi) for roi in (lesion, labels))
    assert both.features == pytest.approx(alone.features, nan_ok=True)
    (warning,) = set(both.warnings) - set(alone.warnings)
    assert "2 pieces" in warning and f"{750 / (750 + lesion.sum()):.0%}" in warning
    labels[(labels == 1) & (np.arange(160) > 80)] = 3
    assert "holds 2 ROIs" in " ".join(measure_lesion(case.cine, save_mask(tmp_path / "three.png", labels)).warnings)

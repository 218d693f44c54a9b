import json
from dataclasses import replace

import numpy as np
import pydicom
import pytest
from PIL import Image
from results import SCANNER, contents, refusal, run, save_mask

from ceus_perfusion import read_cine
from ceus_perfusion.cli import main
from ceus_perfusion.kinetics import Status
from ceus_perfusion.settings import MODEL_NAMES


def with_phantom(**changes):
    return replace(SCANNER, phantom=replace(SCANNER.phantom, **changes))


def as_frames(case, folder, indices, gain=1):
    folder.mkdir()
    for number, frame in enumerate(read_cine(case.cine).frames.stream(indices)):
        Image.fromarray(np.minimum(frame * np.int16(gain), 255).astype(np.uint8)).save(
            folder / f"{number}.png", compress_level=1
        )
    return folder


@pytest.fixture(scope="module")
def mapped(simulated, tmp_path_factory):
    options = "--reference-roi", simulated().reference, "--compare-models", "--export", "dicom"
    return simulated().maps(tmp_path_factory.mktemp("maps"), *options)


def test_maps_match_the_truth_and_are_empty_outside_the_roi(simulated, mapped):
    case = simulated()
    coverage = {}
    for name, tolerance in {
        "peak": 0.035,
        "ttp": 0.025,
        "tmsp": 0.015,
        "wash_in": 0.12,
        "wash_out": 0.08,
        "auc": 0.035,
    }.items():
        assert case.error(mapped, name) < tolerance, name
        covered = np.abs(mapped.map(name) - case.truth[name]) < 1.96 * mapped.map(f"{name}_se")
        coverage[name] = np.mean(covered[case.core])
    assert min(coverage.values()) > 0.9 and np.mean(list(coverage.values())) < 0.99, coverage
    np.testing.assert_array_equal(np.isfinite(mapped.map("status")), case.phantom.lesion(case.frame))
    assert np.mean(mapped.map("status")[case.core] == Status.GOOD) > 0.98
    assert (mapped.summary["units"]["wash_in"], mapped.summary["settings"]["model"]) == (
        "grey level/s",
        "recirculation",
    )


def test_motion_is_that_of_the_tissue_right_down_and_clockwise(simulated, mapped):
    case, table = simulated(), mapped.table("motion")
    centroid = [*np.argwhere(case.phantom.lesion(case.frame)).mean(axis=0)[::-1], 1]
    moves = np.array(
        [case.phantom.motion(each) @ np.linalg.inv(case.phantom.motion(case.frame)) for each in range(240)]
    )
    np.testing.assert_allclose(table[["dx_px", "dy_px"]], (moves @ centroid - centroid)[:, :2], atol=0.25)
    assert np.corrcoef(table.rotation_deg, moves[:, 1, 0])[0, 1] > 0.9


def test_regions_are_related_to_the_reference_and_to_each_other(simulated, mapped):
    roi, reference = mapped.table("markers").itertuples()
    assert (roi.curve, reference.curve) == ("roi", "reference")
    assert (roi.peak_ratio, roi.ttp_difference) == pytest.approx(
        (roi.peak / reference.peak, roi.ttp - reference.ttp), rel=1e-4
    )
    assert roi.ttp_difference < -5
    # The lesion ends 3.6 grey levels under the reference, where 4 count as a washout.
    assert set(mapped.map("pattern")[simulated().core]) <= {1, 2}
    assert np.median(mapped.map("pattern")[simulated().core]) == 1
    assert mapped.table("tic").roi_difference.max() > 80
    assert 0.7 < mapped.table("rim_core").peak_ratio[0] < 0.97
    assert mapped.table("heterogeneity").query("marker == 'peak'")["median"].item() == pytest.approx(
        np.nanmedian(mapped.map("peak")), rel=1e-3
    )
    assert set(mapped.table("models").query("delta_aic < 10").model) <= {"emg", "recirculation"}
    dispersion = mapped.map("dispersion")
    assert (
        np.nanmean(dispersion[simulated().phantom.lesion(simulated().frame, 0.5)])
        > np.nanmean(dispersion[~simulated().core]) + 0.05
    )


def test_only_the_dicom_export_names_the_patient(mapped):
    for name, content in contents(mapped.folder).items():
        assert (b"JANE" in content.upper()) == name.startswith("dicom/") or name == "report.html", name
    assert "DOE^" not in (mapped.folder / "report.html").read_text("utf-8")


def test_a_dicom_export_holds_the_map_on_the_contrast_pane(simulated, mapped):
    exported = pydicom.dcmread(mapped.folder / "dicom" / "wash_in.dcm")
    pane = read_cine(simulated().cine).contrast
    np.testing.assert_array_equal(pane.crop(exported.pixel_array), mapped.map("wash_in"))


def test_a_tinted_log_compressed_cine_is_linearised(simulated, tmp_path):
    case = simulated(replace(with_phantom(dynamic_range=50, frames=400, fps=8), tinted=True))
    unpooled = case.maps(tmp_path / "a", "--dynamic-range", 50, "--model", "lognormal", "--smooth", 0)
    assert max(case.error(unpooled, "peak"), case.error(unpooled, "auc")) < 0.08
    assert np.median(np.abs(unpooled.map("ttp") - case.truth["ttp"])[case.core]) < 0.5
    pooled = case.maps(tmp_path / "b", "--dynamic-range", 50, "--model", "lognormal", "--smooth", 1.5)
    assert np.nanmedian(pooled.map("adj_r2")) > np.nanmedian(unpooled.map("adj_r2"))
    assert pooled.table("markers").peak[0] == unpooled.table("markers").peak[0]
    assert "(WiAUC)" in (pooled.folder / "report.html").read_text("utf-8")


def test_each_flash_is_found_and_fitted_by_itself(simulated, tmp_path):
    case = simulated(with_phantom(frames=320, fps=10, flashes_s=(4, 18)))
    result = case.maps(tmp_path, "--model", "replenishment")
    assert result.table("motion").query("used == 0").frame.tolist() == [37, 38, 39, 177, 178, 179]
    for prefix in ("", "flash2_"):
        assert np.median(result.map(f"{prefix}volume")[case.core] / case.truth["peak"][case.core]) == pytest.approx(
            1, abs=0.05
        )
        assert np.median(result.map(f"{prefix}velocity")[case.core]) == pytest.approx(0.58, rel=0.15)


@pytest.mark.parametrize(
    "options", [*(["--model", name] for name in MODEL_NAMES[1:6]), ["--interval", 0], ["--as-published"]]
)
def test_every_bolus_model_and_sampling_finds_the_peak(simulated, tmp_path, options):
    result = simulated().maps(tmp_path, "--reference-frame", simulated().frame, *options)
    assert simulated().error(result, "ttp") < 0.1


def test_time_zero_moves_times_and_nothing_else(simulated, mapped, tmp_path):
    result = simulated().maps(tmp_path, "--time-zero", "2,5")
    np.testing.assert_allclose(result.map("ttp"), mapped.map("ttp") - 2.5, atol=1e-4)
    np.testing.assert_array_equal(result.map("auc"), mapped.map("auc"))


def test_a_late_start_counts_from_the_tissue_that_has_not_filled_and_says_so(simulated, tmp_path):
    result = simulated().maps(tmp_path / "a", "--start", 10.5)
    assert "starts after the arrival" in result.warnings
    assert simulated().error(result, "peak") < 0.05
    assert simulated().error(simulated().maps(tmp_path / "b", "--start", 10.5, "--baseline", 18), "peak") < 0.05


def test_frames_in_a_folder_give_the_same_maps_even_when_each_is_repeated(simulated, mapped, tmp_path):
    folder = as_frames(simulated(), tmp_path / "frames", np.repeat(range(240), 2))
    options = "--fps", 8, "--spacing", 0.25, "--reference-frame", 2 * simulated().frame, "--roi", simulated().roi
    result = run("maps", folder, *options, out=tmp_path / "out")
    assert result.table("motion").used.tolist() == [1, 0] * 240
    assert np.nanmedian(np.abs(result.map("peak") / mapped.map("peak") - 1)) < 0.002


def test_a_whole_fan_has_no_value_beside_it(simulated, tmp_path):
    scanner = replace(SCANNER, fan=True)
    result = run("maps", simulated(scanner).cine, out=tmp_path)
    assert np.mean(result.map("status")[~scanner.scanned] == Status.TOO_FEW_SAMPLES) > 0.9
    assert np.isfinite(result.map("peak")[scanner.scanned]).mean() > 0.95


def test_too_much_gain_is_flagged(simulated, tmp_path):
    folder = as_frames(simulated(), tmp_path / "frames", range(0, 240, 4), gain=2)
    result = run("maps", folder, "--fps", 1, "--roi", simulated().roi, out=tmp_path / "out")
    assert np.mean(result.map("status")[simulated().core] == Status.SATURATED) > 0.6
    assert result.table("markers").status[0] == Status.SATURATED and "saturated" in result.warnings


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--end", 0.5], "oo few samples"),
        (["--start", 500], "oo few samples"),
        (["--scale", "linear"], "--dynamic-range"),
        (["--interval", "soon"], "--interval"),
        (["--exclude", "9999"], "frame 9999"),
        (["--model", "replenishment"], "no flash"),
    ],
)
def test_bad_settings_are_refused_and_leave_no_folder(simulated, tmp_path, capsys, options, cause):
    assert cause in refusal(capsys, "maps", simulated().cine, *options, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_bad_files_are_refused_by_name(simulated, tmp_path, capsys):
    cine, out = simulated().cine, tmp_path / "out"
    for name, content in {"empty.dcm": b"", "text.dcm": b"hello" * 99, "cut.dcm": cine.read_bytes()[:900_000]}.items():
        (tmp_path / name).write_bytes(content)
        assert name in refusal(capsys, "maps", tmp_path / name, out=out)
    assert "gone.dcm" in refusal(capsys, "maps", tmp_path / "gone.dcm", out=out)
    assert "--fps" in refusal(capsys, "maps", as_frames(simulated(), tmp_path / "frames", range(0, 240, 20)), out=out)
    assert "empty" in refusal(
        capsys, "maps", cine, "--roi", save_mask(tmp_path / "a.png", np.zeros((144, 160))), out=out
    )
    assert "9 x 9" in refusal(capsys, "maps", cine, "--roi", save_mask(tmp_path / "b.png", np.ones((9, 9))), out=out)


def test_info_tells_the_panes_and_saves_a_frame_without_the_name(simulated, tmp_path, capsys):
    assert main(["info", str(simulated().cine), "--json", "--save-reference", str(tmp_path / "frame.png")]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["frames"], facts["times_s"][4]) == (240, 1)
    assert facts["panes"][1] == {
        "role": "contrast",
        "x": 224,
        "y": 40,
        "width": 160,
        "height": 144,
        "spacing_mm": [0.25, 0.25],
    }
    saved = np.asarray(Image.open(tmp_path / "frame.png"))
    assert saved[:40].max() == 0 < saved[40:].max()


def test_visits_are_compared_as_ratios_and_never_across_scales(simulated, mapped, tmp_path):
    later = simulated(with_phantom(malignant=False))
    later.maps(tmp_path / "later", "--reference-roi", later.reference)
    table = (
        run("compare", mapped.folder, tmp_path / "later", out=tmp_path / "a").table("comparison").set_index("marker")
    )
    assert "peak" not in table.index and table.change["peak_ratio"] < -0.1 and table.change["ttp"] > 3
    later.maps(tmp_path / "later", "--dynamic-range", 40)
    mixed = run("compare", mapped.folder, tmp_path / "later", out=tmp_path / "b")
    assert "different scales" in mixed.warnings and set(mixed.table("comparison").unit) <= {"s", "1"}


def test_exported_curves_fit_again_to_the_same_markers(mapped, tmp_path):
    mapped.table("tic").rename(columns={"roi_mean": "=<b>a"})[["time_s", "=<b>a"]].to_csv(
        tmp_path / "curves.csv", index=False
    )
    result = run("fit", tmp_path / "curves.csv", "--compare-models", out=tmp_path / "out")
    assert result.table("markers").ttp[0] == pytest.approx(mapped.table("markers").ttp[0], abs=0.01)
    assert result.table("markers").curve[0] == "'=<b>a"
    assert "<b>" not in (result.folder / "report.html").read_text("utf-8")


def test_real_curves_fit_and_steps_are_flagged(real_data, tmp_path):
    def markers(name, *options):
        return run("fit", real_data / "curves" / name, *options, out=tmp_path).table("markers").set_index("curve")

    assert markers("thyroid_bolus.csv").loc["nodule"].pipe(lambda row: (row.adj_r2 > 0.85, row.status)) == (True, 0)
    assert markers("replenishment.csv", "--model", "replenishment").adj_r2["ROI 1"] > 0.9
    assert markers("not_a_bolus.csv").status.item() == Status.POOR_FIT


def test_a_real_bolus_is_mapped(real_data, tmp_path):
    result = run("maps", real_data / "breast-bolus-a", "--times", real_data / "breast-bolus-a.times.csv", out=tmp_path)
    assert np.nanmean(result.map("adj_r2")[110:190, 100:170]) > 0.5
    assert 21 < np.nanmedian(result.map("ttp")[110:190, 100:170]) < 28
    assert "pixel size is unknown" in result.warnings

"""What a cohort's tables hold, and what they never lose or leak."""

import errno
import shutil
from concurrent.futures import ThreadPoolExecutor

import nrrd
import numpy as np
import pandas as pd
import pydicom
import pytest
from PIL import Image
from results import Result, contents, refusal, run, save_mask

import ceus_perfusion as ceus
from ceus_perfusion.settings import DEFAULTS
from ceus_perfusion.simulation import Phantom, Scanner
from ceus_perfusion.workflows import case_files, cohort
from ceus_perfusion.workflows.cohort import run_cohort
from ceus_perfusion.writing.manifest import add_case

PHANTOMS = [Phantom(120, 2, (96, 96), 0.3, breathing_px=0, rotation_deg=0, seed=seed) for seed in (1, 2)]
HEADER = "case,patient,cine,roi"


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    for name, phantom in zip("ab", PHANTOMS, strict=True):
        Scanner(phantom).write_dicom(folder / f"{name}.dcm")
    save_mask(folder / "roi.png", PHANTOMS[0].lesion(0, 0.4))
    save_mask(folder / "normal.png", PHANTOMS[0].normal_tissue(0))
    return folder


@pytest.fixture
def manifest(inputs, tmp_path, monkeypatch):
    """``manifest(header, *rows)``, in a working folder with the cines a.dcm and b.dcm."""
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def write(*lines, name="manifest.csv"):
        (tmp_path / name).write_text("\n".join(lines), "utf-8")
        return tmp_path / name

    return write


def test_the_manifests_own_columns_reach_every_table(manifest, tmp_path):
    path = manifest(
        "case;patient;cine;roi;reference_roi;label;outcome;Record;shift;status",
        "x;007;a.dcm;roi.png;;HCC;=alive;0042;-1,5;treated",
        "y;008;b.dcm;roi.png;normal.png;FNH;dead;0043;2;control",
    )
    result = ceus.analyse_cohort(path, tmp_path / "out", motion="none")
    own = {"patient": "007", "label": "HCC", "outcome": "=alive", "Record": "0042", "shift": -1.5}
    for table in (result.markers, result.lesions, result.voxels):
        assert table.iloc[0][[*own, "manifest_status"]].tolist() == [*own.values(), "treated"]
    assert result.markers.curve.tolist() == ["lesion", "lesion", "reference"]
    of_case = Result(tmp_path / "out" / "cases" / "y" / "maps").table("markers")
    np.testing.assert_array_equal(result.markers[["peak", "peak_ratio"]][1:], of_case[["peak", "peak_ratio"]])
    assert Result(tmp_path / "out").table("markers")["shift"].tolist() == [-1.5, 2, 2], "a number for R too"
    assert not any(b".png" in content or b".dcm" in content for content in contents(tmp_path / "out").values())


def test_a_data_frame_needs_no_folder(manifest, tmp_path):
    frame = pd.DataFrame({"case": [1, 2], "patient": ["p", "q"], "cine": ["a.dcm", "lost.dcm"], "roi": "roi.png"})
    before = contents(tmp_path).keys()
    result = ceus.analyse_cohort(frame.assign(age=[61, 70]), motion="none")
    assert contents(tmp_path).keys() == before and result.failures.case.tolist() == ["2"]
    alone = ceus.perfusion_maps("a.dcm", "roi.png", motion="none").markers
    assert (result.markers.age.item(), result.markers.ttp.item()) == (61, alone.ttp.item())
    assert len(result.voxels) == PHANTOMS[0].lesion(0, 0.4).sum()
    result.save("saved")
    assert Result(tmp_path / "saved").table("lesions").tic_peak.item() == pytest.approx(result.lesions.tic_peak.item())


def test_each_roi_of_a_mask_has_its_own_rows(manifest):
    inner, outer = PHANTOMS[0].lesion(0, 0.4), PHANTOMS[0].normal_tissue(0) & (np.arange(96) < 30)
    save_mask("two.png", inner + 2 * outer)
    result = ceus.analyse_cohort(manifest(HEADER, "x,p,a.dcm,two.png"), "out", motion="none")
    assert result.markers.curve.tolist() == result.lesions.curve.tolist() == ["roi_1", "roi_2"]
    assert result.voxels.curve.value_counts().to_dict() == {"roi_1": inner.sum(), "roi_2": outer.sum()}
    assert result.lesions.tic_peak[0] > 1.5 * result.lesions.tic_peak[1]


def test_maps_alone_need_no_roi_and_no_long_clip(manifest):
    result = ceus.analyse_cohort(manifest(f"{HEADER},maps_only,end", "x,p,a.dcm,,yes,", "y,q,b.dcm,roi.png,,30"))
    assert result.markers.curve.tolist() == ["pane", "lesion"] and result.lesions.empty and result.failures.empty
    assert "In case y: It has maps and markers, but no features" in " ".join(result.warnings)
    labelled = manifest(f"{HEADER},label,end", "y,q,b.dcm,roi.png,M,30")
    assert "--window" in ceus.analyse_cohort(labelled, motion="none").failures.reason.item()


def test_curves_that_should_not_be_used_are_marked_and_counted(manifest, tmp_path):
    panes = [np.clip(3 * PHANTOMS[0].enhancement(frame) + 10, 0, 255) for frame in range(120)]
    nrrd.write("saturated.nrrd", np.uint8(panes), {"kinds": ["space", "space", "time"]}, index_order="C")
    rows = "x,p,saturated.nrrd,roi.png,2,0.3,whole", "y,q,b.dcm,roi.png,,,"
    path = manifest(f"{HEADER},fps,spacing,contrast_pane", *rows)
    result = run("cohort", path, "--motion", "none", out=tmp_path / "out")
    for name in ("markers", "lesions", "voxels"):
        assert result.table(name).groupby("case").usable.mean().tolist() == pytest.approx([0, 1], abs=0.05)
        assert f"In {name}.csv, {(result.table(name).usable == 0).sum():,} of" in result.warnings


def test_the_same_cine_under_two_patients_is_refused(manifest, tmp_path, capsys):
    shutil.copy("a.dcm", "copy.dcm")
    renamed = pydicom.dcmread("a.dcm")
    renamed.PatientName = "ANONYMISED^AGAIN"
    renamed.save_as("renamed.dcm")
    for other in ("a.dcm", "copy.dcm", "renamed.dcm"):
        path = manifest(f"{HEADER},motion", "x,p,a.dcm,roi.png,none", f"y,q,{other},roi.png,none")
        assert "same cine" in refusal(capsys, "cohort", path, "--maps-only", out=tmp_path / "out")
        assert (tmp_path / "out").exists() == (other == "renamed.dcm") and not (tmp_path / "out/markers.csv").exists()


def states(path, **settings):
    return ceus.analyse_cohort(path, "out", motion="none", **settings).cases.state.tolist()


def test_a_new_label_or_column_is_no_new_analysis_but_new_methods_are(manifest, tmp_path, monkeypatch):
    assert states(manifest(f"{HEADER},old", "x,p,a.dcm,roi.png,1")) == ["analysed"]
    before = Result(tmp_path / "out").table("voxels")
    path = manifest(f"{HEADER},label,age", "x,p,a.dcm,roi.png,M,61")
    assert states(path) == ["unchanged"]
    after = Result(tmp_path / "out").table("voxels")
    assert (after.label[0], after.age[0], "old" in after) == ("malignant", 61, False)
    pd.testing.assert_frame_equal(after.loc[:, "curve":], before.loc[:, "curve":])
    monkeypatch.setattr(case_files, "METHOD_VERSION", 99)
    assert states(path) == ["analysed"]


def test_new_pixels_behind_a_header_or_an_index_are_seen(manifest, tmp_path):
    path = manifest(f"{HEADER},fps,contrast_pane", "x,p,series.nhdr,roi.png,2,whole")
    peaks = []
    for gain in (1, 0.5):
        panes = np.uint8([gain * PHANTOMS[0].enhancement(frame) + 10 for frame in range(120)])
        nrrd.write("series.nhdr", panes, {"kinds": ["space", "space", "time"], "encoding": "raw"}, index_order="C")
        peaks.append(ceus.analyse_cohort(path, "out", motion="none", maps_only=True).markers.peak.item())
    assert peaks[1] == pytest.approx(peaks[0] / 2, rel=0.03)
    (tmp_path / "disc" / "IMAGES").mkdir(parents=True)
    files = [tmp_path / "disc" / name for name in ("DICOMDIR", "IMAGES/IM0001")]
    for file in files:
        file.touch()
    assert case_files.files_behind(files[0]) == files


def test_a_failed_run_leaves_the_earlier_tables(manifest, tmp_path, monkeypatch):
    path = manifest(HEADER, "x,p,a.dcm,roi.png", "y,q,b.dcm,roi.png")
    states(path, maps_only=True)
    before = (tmp_path / "out" / "markers.csv").read_bytes()
    run("cohort", manifest(HEADER, "x,p,lost.dcm,roi.png", name="lost.csv"), out=tmp_path / "out", status=1)
    write_case = cohort.write_case

    def fill_the_disk(analysed, folder, *others):
        if folder.name == "y":
            raise OSError(errno.ENOSPC, "No space left on device")
        write_case(analysed, folder, *others)

    monkeypatch.setattr(cohort, "write_case", fill_the_disk)
    assert states(path, maps_only=True, end=50) == ["analysed", "failed"]
    assert (tmp_path / "out" / "markers.csv").read_bytes() == before


def test_two_runs_into_one_folder_do_not_mix(manifest, tmp_path):
    paths = [manifest(HEADER, *(f"{case},p,{cine}.dcm,roi.png" for case in "xy"), name=f"{cine}.csv") for cine in "ab"]
    settings = DEFAULTS.updated(motion="none")
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda path: run_cohort(path, tmp_path / "out", settings, jobs=1, maps_only=True), paths))
    assert Result(tmp_path / "out").table("markers").peak.nunique() == 1


def test_no_failure_names_a_file(manifest, tmp_path):
    (tmp_path / "Roe Ann").mkdir()
    for name in ("Doe Jane", "Poe Ed"):
        for frame in range(3):
            Image.new("L", (96, 96), frame).save(tmp_path / "Roe Ann" / f"{name}_{frame}.png")
    (tmp_path / "Moe.nhdr").write_text(
        "NRRD0004\ntype: uint8\ndimension: 3\nsizes: 9 9 9\nencoding: raw\ndata file: Zoe Li\n"
    )
    rows = "x,p,Roe Ann,roi.png", "y,q,Moe.nhdr,roi.png", "z,r,a.dcm,Joe Bloggs.png"
    result = run("cohort", manifest(HEADER, *rows), "--fps", 1, out=tmp_path / "out", status=1)
    assert len(result.table("failures")) == 3
    written = b" ".join(contents(tmp_path / "out").values()).decode()
    assert [
        name for name in ("Roe", "Doe", "Jane", "Poe", "Moe", "Zoe", "Li.", "Joe", "Bloggs") if name in written
    ] == []


def test_adding_a_case_keeps_the_manifests_cells_as_they_stand(manifest, tmp_path):
    path = manifest("n,Case,patient,cine,scribbles,shift", "1,x,007,a.dcm,s.png,-1.50,a remark")
    ids = {"case": "y", "patient": "008", "label": "HCC", "arm": "drug"}
    add_case(path, ids, [tmp_path / "b.dcm"], ceus.read_cine("b.dcm"), {"roi": PHANTOMS[1].lesion(0)}, DEFAULTS)
    header, first, added = path.read_text().splitlines()
    assert header == "n,Case,patient,cine,scribbles,shift,,roi,label,arm,reference_frame"
    assert first == "1,x,007,a.dcm,s.png,-1.50,a remark,,,,"
    assert added.startswith(",y,008,b.dcm,,,,manifest-rois/y/roi.nrrd,HCC,drug,")


def test_an_added_cases_rois_keep_their_names(manifest, tmp_path):
    rois = {"tumour": PHANTOMS[0].lesion(0, 0.4), "Läsion 2": PHANTOMS[0].normal_tissue(0)}
    path, cine = tmp_path / "new.csv", ceus.read_cine("a.dcm")
    add_case(path, {"case": "x", "patient": "p"}, [tmp_path / "a.dcm"], cine, {"roi": rois}, DEFAULTS)
    markers = ceus.analyse_cohort(path, maps_only=True, motion="none").markers
    pd.testing.assert_frame_equal(
        markers[["curve", "peak"]], ceus.perfusion_maps(cine, rois, motion="none").markers[["curve", "peak"]]
    )

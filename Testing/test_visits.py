"""``compare``: what is the same in the tissue comes out the same, whatever else differs between the visits."""

import shutil
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from results import refusal, run

import ceus_perfusion as ceus
from ceus_perfusion.kinetics import Status
from ceus_perfusion.simulation import Phantom, Scanner
from ceus_perfusion.workflows.compare import compare
from ceus_perfusion.writing.stored_visit import read_visit

PHANTOM = Phantom(frames=160, fps=2, shape=(96, 96), spacing_mm=0.3, breathing_px=0, rotation_deg=0)


@pytest.fixture(scope="module")
def mapped(tmp_path_factory):
    """``mapped(**settings)``: the maps of one and the same cine."""
    cine = ceus.read_cine(Scanner(PHANTOM).write_dicom(tmp_path_factory.mktemp("visit") / "doe_jane.dcm"))

    def maps(reference=False, **settings):
        normal = PHANTOM.normal_tissue(0) if reference else None
        return ceus.perfusion_maps(cine, PHANTOM.lesion(0, 0.4), reference_roi=normal, motion="none", **settings)

    return maps


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """Two simulated visits that version 0.1.0 mapped, measured and compared. Only their reports were removed."""
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).parent / "released" / "visits.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def by_marker(results):
    compared = ceus.compare_visits(results)
    return compared.changes.set_index("marker"), " ".join(compared.warnings)


@pytest.mark.parametrize("kind", ["", "-lesion"])
def test_the_first_versions_folders_compare_as_they_did(released, tmp_path, kind):
    result = run("compare", released / f"first{kind}", released / f"second{kind}", out=tmp_path)
    then = pd.read_csv(released / f"compared{kind}" / "comparison.csv").query("marker != 'adj_r2'")
    now = result.table("comparison")[then.columns]
    pd.testing.assert_frame_equal(now, then.reset_index(drop=True), rtol=1e-4)
    assert "versions of our methods" not in result.warnings


def test_old_and_new_methods_are_not_compared_in_silence(released, mapped):
    assert "different versions of our methods (1; 2)" in by_marker([released / "first", mapped(reference=True)])[1]


def test_any_number_of_visits_compare_alike_from_memory_and_from_folders(mapped, tmp_path):
    visits = [mapped(time_zero=zero_s) for zero_s in (0, 1, 3)]
    for number, visit in enumerate(visits):
        visit.save(tmp_path / f"doe_{number}")
    result = run("compare", *sorted(tmp_path.iterdir()), out=tmp_path / "out")
    stored = result.table("comparison")
    assert stored.query("marker == 'ttp'").change.tolist() == pytest.approx([-1, -3], abs=0.01)
    in_memory = ceus.compare_visits(dict(zip(("before", "week 2", "week 6"), visits, strict=True))).changes
    assert in_memory.visit.unique().tolist() == ["week 2", "week 6"]
    np.testing.assert_allclose(in_memory.change, stored.change, rtol=1e-3, atol=1e-2)
    assert not any(b"doe_" in path.read_bytes() for path in result.folder.glob("*.*"))


@pytest.mark.parametrize(("reference", "marker"), [(False, "auc"), (True, "auc_ratio")])
def test_a_shorter_clip_is_no_smaller_area(mapped, reference, marker):
    whole, short = mapped(reference, time_zero=0), mapped(reference, time_zero=0, end=40)
    assert short.markers.auc[0] < 0.9 * whole.markers.auc[0]
    changes, warnings = by_marker([whole, short])
    assert abs(changes.relative_change[marker]) < 0.02 and "span that they share" in warnings


def test_times_on_different_clocks_are_not_compared(mapped):
    changes, warnings = by_marker([mapped(True), mapped(True, time_zero=5)])
    assert "time zero" in warnings and not {"ttp", "arrival", "auc_ratio"} & set(changes.index)
    assert changes.change[["ttp_difference", "rise_time"]].abs().max() < 0.01


def test_amplitudes_at_two_dynamic_ranges_are_only_ratios(mapped):
    for reference in (False, True):
        changes, warnings = by_marker([mapped(reference, dynamic_range=db, scale="db") for db in (40, 50)])
        assert "dynamic range" in warnings and "peak" not in changes.index
    assert abs(changes.relative_change["peak_ratio"]) < 0.001


def with_status(visit, curve, status):
    return replace(visit, rows=visit.rows | {curve: visit.rows[curve] | {"status": status}})


def test_a_visits_status_comes_along_and_a_bad_reference_gives_no_ratio(released):
    first, second = (read_visit(released / name, name) for name in ("first", "second"))
    misfit = compare([first, with_status(second, "roi", Status.POOR_FIT)])
    assert set(misfit.table["second_status"]) == {Status.POOR_FIT} and np.isnan(misfit.table["change"]).all()
    assert "poor fit" in " ".join(misfit.warnings)
    unbelievable = compare([first, with_status(second, "reference", Status.SPIKE)])
    assert not [name for name in unbelievable.table["marker"] if name.endswith(("_ratio", "_difference"))]
    assert "cannot be believed" in " ".join(unbelievable.warnings)


def test_a_lesions_curve_features_need_one_time_zero(released):
    first, second = (read_visit(released / f"{name}-lesion", name) for name in ("first", "second"))
    timed = replace(second, summary=second.summary | {"settings": second.summary["settings"] | {"time_zero": 0}})
    markers = compare([first, timed]).table["marker"]
    assert "contrast_area" in markers and not [name for name in markers if name.startswith("tic_")]


def test_what_cannot_be_compared_is_refused(released, tmp_path, capsys):
    shutil.copytree(released / "first", tmp_path / "first")
    out = tmp_path / "out"
    assert "two or more" in refusal(capsys, "compare", tmp_path / "first", out=out)
    assert "different analyses" in refusal(capsys, "compare", tmp_path / "first", released / "first-lesion", out=out)

"""A series of volumes goes through the same analysis as a plane."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pydicom
import pytest
import SimpleITK as sitk
from results import refusal, run
from volume_files import itk_affine, write_enhanced, write_itk

import ceus_perfusion as ceus
from ceus_perfusion.api.lesion import measure_lesion
from ceus_perfusion.api.visits import compare_visits
from ceus_perfusion.kinetics import Status
from ceus_perfusion.reading import cine_from_array
from ceus_perfusion.simulation import Bolus, Phantom, Scanner
from ceus_perfusion.simulation.volume_phantom import VolumePhantom
from ceus_perfusion.writing.volume_series import write_volume_series

PHANTOM = VolumePhantom(frames=76, fps=1.25, shape=(24, 40, 32), spacing_mm=(1.2, 0.8, 1.0), lost=(30, 31))
FRAME = 23
TUMOUR = PHANTOM.tumour(FRAME)
LIVING = PHANTOM.tumour(FRAME, 0.85) & ~PHANTOM.core(FRAME, 1.3)
POINTS = np.argwhere(TUMOUR)[::20]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("volumes")
    write_volume_series(PHANTOM, folder / "contrast.nrrd", folder / "b_mode.nrrd")
    write_itk(folder / "roi.nii.gz", TUMOUR.astype(np.uint8), PHANTOM.grid)
    return folder


@pytest.fixture(scope="module")
def cine(files):
    return ceus.read_cine(files / "contrast.nrrd", b_mode=files / "b_mode.nrrd", reference_frame=FRAME)


@pytest.fixture(scope="module")
def result(cine):
    return ceus.perfusion_maps(cine, TUMOUR, reference_roi=PHANTOM.normal_tissue(FRAME), dynamic_range=60)


def motion_error(result, frames):
    return np.linalg.norm(result.track(POINTS) - PHANTOM.track(POINTS, FRAME), axis=2)[frames].mean()


def test_breathing_is_followed_and_frames_of_other_tissue_are_dropped(result):
    used = result.computed.curves.aligned.used
    assert np.flatnonzero(~used).tolist() == list(PHANTOM.lost) and motion_error(result, used) < 0.3
    assert result.corrected(40).shape == PHANTOM.shape


@pytest.mark.parametrize("motion", ["auto", "rigid"])
def test_contrast_alone_is_followed_once_it_has_arrived(motion, files):
    alone = ceus.perfusion_maps(files / "contrast.nrrd", TUMOUR, reference_frame=FRAME, motion=motion)
    assert motion_error(alone, alone.computed.curves.aligned.used & (PHANTOM.times_s > 13)) < 0.3


def test_the_maps_are_true_and_the_dead_core_stays_dead(result):
    assert np.median(np.abs(result.maps["ttp"][LIVING] - PHANTOM.truth["ttp"])) < 0.6
    assert np.median(np.abs(result.maps["peak"][LIVING] / PHANTOM.truth["peak"] - 1)) < 0.08
    assert (result.maps["status"][PHANTOM.core(FRAME, 0.8)] == Status.NO_ENHANCEMENT).all()
    assert np.nanmedian(result.maps["dispersion"][LIVING]) > 0.5
    voxel_ml = np.prod(PHANTOM.spacing_mm) / 1000
    row = result.markers.iloc[0]
    assert row.roi_volume == pytest.approx(TUMOUR.sum() * voxel_ml) and row.ttp_difference < -5
    assert row.perfused_volume == pytest.approx((TUMOUR & ~PHANTOM.core(FRAME)).sum() * voxel_ml, rel=0.05)


def test_written_maps_lie_on_the_series_and_compare_like_any_other(result, tmp_path):
    result.save(tmp_path / "maps")
    image = sitk.ReadImage(tmp_path / "maps" / "maps" / "ttp.nrrd")
    assert itk_affine(image) == pytest.approx(PHANTOM.grid.affine)
    assert np.array_equal(sitk.GetArrayFromImage(image), result.maps["ttp"], equal_nan=True)
    report = (tmp_path / "maps" / "report.html").read_text("utf-8")
    assert all(words in report for words in ("Three planes through roi", ", row ", ", column ", "simulated", " mL"))
    comparison = compare_visits([result, tmp_path / "maps"])
    comparison.save(tmp_path / "comparison")
    assert comparison.changes.set_index("marker").change["perfused_volume"].max() == pytest.approx(0, abs=1e-4)


def test_maps_that_wait_on_disk_are_the_same(cine, result, monkeypatch):
    monkeypatch.setattr("ceus_perfusion.workflows.maps._MOST_VOXELS_HELD", 0)
    analysis = result.computed.curves.analysis
    stored = ceus.perfusion_maps(analysis, TUMOUR, reference_roi=PHANTOM.normal_tissue(FRAME), dynamic_range=60).maps
    assert not isinstance(stored, dict) and list(stored) == list(result.maps)
    assert all(np.array_equal(stored[name], result.maps[name], equal_nan=True) for name in stored)


def test_a_clean_volume_that_is_too_large_is_fitted_in_cells(monkeypatch):
    monkeypatch.setattr("ceus_perfusion.sampling.pooling._MOST_VOXELS_FITTED", 500)
    times_s = np.arange(30) * 2.0
    levels = np.rint(20 + 150 * Bolus(arrival_s=8, rise_s=12)(times_s)).astype(np.uint8)
    clean = cine_from_array(levels[:, None, None, None] * np.ones((10, 12, 14), np.uint8), times_s)
    result = ceus.perfusion_maps(clean, motion="none")
    assert result.computed.pixels.pooled.cells.sides == (1, 2, 2)
    assert result.maps["ttp"] == pytest.approx(20.2, abs=1)


@pytest.mark.parametrize("slices", [3, 16])
def test_a_cine_repeated_through_slices_gives_that_cines_markers(slices, tmp_path):
    phantom = Phantom(frames=120, fps=2, shape=(96, 112), spacing_mm=0.35)
    screens = ceus.read_cine(Scanner(phantom, overlays=False).write_dicom(tmp_path / "a.dcm"))
    frames = np.array([screens.picture(screens.contrast, screen) for screen in screens.frames.stream(range(120))])
    flat = cine_from_array(frames, fps=2, spacing_mm=0.35, contrast_pane="whole")
    roi = phantom.lesion(flat.reference_frame)
    thick = cine_from_array(frames[:, np.newaxis].repeat(slices, 1), fps=2, spacing_mm=(1, 0.35, 0.35))
    plane = ceus.perfusion_maps(flat, roi)
    volume = ceus.perfusion_maps(thick, roi[np.newaxis].repeat(slices, 0))
    for name in ("peak", "ttp", "auc", "rise_time"):
        assert volume.markers[name][0] == pytest.approx(plane.markers[name][0], rel=0.02)
        assert np.nanmedian(np.abs(volume.maps[name] / plane.maps[name] - 1)) < 0.03
    assert "too few or too alike" in " ".join(volume.warnings)


def test_a_lesions_features_need_a_slice(cine, files, tmp_path, capsys):
    arguments = "lesion", files / "contrast.nrrd", "--roi", files / "roi.nii.gz"
    assert "defined in a plane" in refusal(capsys, *arguments, out=tmp_path)
    assert "nothing on slice 0" in refusal(capsys, *arguments, "--slice", 0, out=tmp_path)
    whole = measure_lesion(cine, TUMOUR, slice=12).features
    assert whole["bmode_area"] == pytest.approx(TUMOUR[12].sum() * 0.8 * 1.0, rel=0.05)
    assert pd.Series(whole).equals(pd.Series(measure_lesion(cine, TUMOUR[12], slice=12).features))


def test_a_cohort_takes_volumes(files, tmp_path):
    rows = ["case,patient,cine,roi,slice", "a,1,contrast.nrrd,roi.nii.gz,", "b,1,contrast.nrrd,roi.nii.gz,12"]
    (files / "manifest.csv").write_text("\n".join(rows))
    cohort = run("cohort", files / "manifest.csv", "--reference-frame", FRAME, out=tmp_path)
    voxels = cohort.table("voxels").query("case == 'a'")
    assert np.array_equal(voxels[["slice", "row", "column"]], np.argwhere(TUMOUR))
    assert cohort.table("lesions").case.tolist() == ["b"] and cohort.table("markers").roi_volume.gt(1).all()


def test_every_export_takes_volumes(tmp_path):
    phantom = replace(PHANTOM, frames=24, fps=0.6, shape=(9, 20, 16), lost=(), breath_mm=0)
    volumes = np.array([phantom.volumes(frame)[0] for frame in range(phantom.frames)])
    source = write_enhanced(tmp_path / "a.dcm", volumes, phantom.grid, phantom.times_s)
    result = run("maps", source, "--smooth", 2, "--export", "dicom,movie,curves", out=tmp_path / "maps")
    exported = pydicom.dcmread(result.folder / "dicom" / "peak.dcm")
    mapped = sitk.GetArrayFromImage(sitk.ReadImage(result.folder / "maps" / "peak.nrrd"))
    affine = phantom.grid.affine
    (shared,) = exported.SharedFunctionalGroupsSequence
    steps = np.reshape(shared.PlaneOrientationSequence[0].ImageOrientationPatient, (2, 3)).T
    assert steps * list(shared.PixelMeasuresSequence[0].PixelSpacing)[::-1] == pytest.approx(affine[:3, :2], abs=1e-5)
    for group, image in zip(exported.PerFrameFunctionalGroupsSequence, exported.pixel_array, strict=True):
        place = np.linalg.solve(affine, [*group.PlanePositionSequence[0].ImagePositionPatient, 1])[:3]
        assert place == pytest.approx([0, 0, round(place[2])], abs=1e-3)
        assert np.array_equal(image, mapped[round(place[2])], equal_nan=True)
    assert (result.folder / "corrected.mp4").is_file() and (result.folder / "curves" / "pixels.tif").is_file()

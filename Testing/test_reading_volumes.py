"""A series of volumes keeps its voxels, its geometry and its times, however it was saved."""

import json
from dataclasses import replace

import nibabel
import nrrd
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from scanner_files import write_dicom
from scipy import ndimage
from volume_files import itk_affine, write_enhanced, write_itk

from ceus_perfusion import InputError, read_cine
from ceus_perfusion.cli import main
from ceus_perfusion.core import Affine, Grid, Region
from ceus_perfusion.reading import cine_from_array
from ceus_perfusion.reading.masks.rois import read_mask
from ceus_perfusion.simulation.volume_phantom import VolumePhantom

PHANTOM = VolumePhantom(frames=6, fps=2, shape=(8, 20, 14))
GRID = PHANTOM.grid
VOLUMES = np.random.default_rng(0).integers(1, 256, (6, *GRID.shape), np.uint8) * PHANTOM.scanned
TIMES_S = PHANTOM.times_s
BOX = np.zeros(GRID.shape, np.uint8)
BOX[2:5, 6:15, 4:9] = 1


def slicer_sequence(folder):
    """As Slicer saved it before 5.10: each voxel's curve lies together, and the axes are RAS."""
    ras = np.diag([-1, -1, 1, 1]) @ GRID.affine
    header = {
        "space": "right-anterior-superior",
        "space directions": np.vstack([np.full(3, np.nan), ras[:3, :3].T]),
        "space origin": ras[:3, 3],
        "kinds": ["list", "domain", "domain", "domain"],
        "units": ["ms", "", "", ""],
        "axis 0 index values": " ".join(map(str, 1000 * TIMES_S)),
    }
    nrrd.write(str(folder / "a.seq.nrrd"), np.moveaxis(VOLUMES.T, 3, 0), header)
    return folder / "a.seq.nrrd"


def floats_with_nan(folder):
    image = nibabel.Nifti1Image(np.where(VOLUMES, VOLUMES, np.nan).T, np.diag([-1, -1, 1, 1]) @ GRID.affine)
    image.header.set_xyzt_units("mm", "msec")
    image.header["pixdim"][4] = 500
    image.to_filename(folder / "a.nii")
    return folder / "a.nii"


def numbered_files(folder):
    for index, volume in enumerate(VOLUMES):
        write_itk(folder / f"volume{index + 8}.nii.gz", volume, GRID)
    write_itk(folder / "roi.nrrd", BOX, GRID)
    return folder


def shuffled_dicom(folder):
    order = np.random.default_rng(0).permutation(list(np.ndindex(VOLUMES.shape[:2])))
    return write_enhanced(folder / "a.dcm", VOLUMES, GRID, TIMES_S + 3, list(map(tuple, order)))


def dicom_for_each_volume(folder):
    for index, time_s in enumerate(TIMES_S):
        started = f"2024010112000{time_s:.3f}"
        write_enhanced(folder / f"{9 - index}.dcm", VOLUMES[[index]], GRID, [0], AcquisitionDateTime=started)
    return folder


@pytest.mark.parametrize(("write", "fps"), [
    (lambda folder: write_itk(folder / "a.nii.gz", VOLUMES, GRID), None),
    (lambda folder: write_itk(folder / "a.nrrd", VOLUMES, GRID), 2),
    (slicer_sequence, None), (floats_with_nan, None), (numbered_files, 2), (shuffled_dicom, None),
    (dicom_for_each_volume, None),
])  # fmt: skip
def test_every_format_gives_the_same_series(write, fps, tmp_path):
    cine = read_cine(write(tmp_path), fps=fps)
    assert cine.is_volume and np.array_equal(list(cine.frames.stream(range(6))), VOLUMES)
    assert cine.times_s == pytest.approx(TIMES_S)
    assert cine.contrast.grid.affine == pytest.approx(GRID.affine, abs=1e-4)
    assert cine.contrast.spacing_mm == pytest.approx(PHANTOM.spacing_mm)
    assert np.array_equal(cine.scanned, PHANTOM.scanned)


@pytest.fixture
def series(tmp_path):
    return write_itk(tmp_path / "contrast.nii", VOLUMES, GRID)


def test_info_describes_a_volume_and_saves_one_to_draw_on(series, tmp_path, capsys):
    for _ in range(2):
        assert main(["info", str(series), "--json", "--save-reference", str(tmp_path / "draw.nrrd")]) == 0
        facts = json.loads(capsys.readouterr().out)
    saved = sitk.ReadImage(tmp_path / "draw.nrrd")
    assert facts["volume"]["shape"] == [8, 20, 14] and itk_affine(saved) == pytest.approx(GRID.affine, abs=1e-4)
    assert np.array_equal(sitk.GetArrayFromImage(saved), VOLUMES[facts["reference_frame"]])


def test_a_black_core_is_scanned_and_an_array_is_a_series():
    cine = cine_from_array(VOLUMES * (1 - BOX), TIMES_S, spacing_mm=(0.9, 0.6, 0.7))
    assert np.array_equal(cine.scanned, PHANTOM.scanned) and cine.contrast.grid.voxel_ml == pytest.approx(0.378e-3)


def moved(grid, shape, matrix):
    return Grid(shape, grid.affine @ np.array(matrix, float), "mm")


FLIPPED = moved(GRID, GRID.shape, [[-1, 0, 0, 13], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])


def test_b_mode_is_laid_on_the_contrast_by_its_geometry(series, tmp_path):
    cine = read_cine(series, b_mode=write_itk(tmp_path / "b.nrrd", VOLUMES[::-1, ..., ::-1], FLIPPED))
    ((b_mode, contrast),) = cine.frames.stream_panes([1], [cine.b_mode, cine.contrast])
    assert np.array_equal(contrast, VOLUMES[1]) and np.array_equal(b_mode, VOLUMES[4])
    assert np.array_equal(cine.picture(cine.b_mode, cine.grey(1)), b_mode)
    with pytest.raises(InputError, match="has 5 frames"):
        read_cine(series, b_mode=write_itk(tmp_path / "short.nrrd", VOLUMES[:5], GRID))


def test_a_plane_takes_a_b_mode_series_too(tmp_path):
    contrast, b_mode = np.random.default_rng(0).integers(1, 256, (2, 6, 40, 48), np.uint8)
    cine = read_cine(write_dicom(tmp_path / "c.dcm", contrast), b_mode=write_dicom(tmp_path / "b.dcm", b_mode))
    assert np.array_equal(cine.picture(cine.b_mode, cine.grey(2)), b_mode[2])
    assert np.array_equal(cine.picture(cine.contrast, cine.grey(2)), contrast[2])


@pytest.mark.parametrize(("labels", "grid", "warning"), [
    (BOX, GRID, ""),
    (BOX[..., ::-1], FLIPPED, ""),
    (BOX[2:5, 6:15, 4:9], moved(GRID, (3, 9, 5), [[1, 0, 0, 4], [0, 1, 0, 6], [0, 0, 1, 2], [0, 0, 0, 1]]), ""),
    (BOX.repeat(2, 2), moved(GRID, (8, 20, 28), [[0.5, 0, 0, -0.25], *np.eye(4)[1:]]), "another grid"),
    (BOX, Grid.upright(GRID.shape), "does not say where"),
])  # fmt: skip
def test_a_mask_lands_on_the_voxels_that_were_drawn(labels, grid, warning, series, tmp_path):
    cine = read_cine(series)
    mask = read_mask(write_itk(tmp_path / "roi.nii.gz", labels, grid), cine, cine.contrast)
    assert np.array_equal(mask.regions["roi"], BOX) and bool(mask.warnings) == bool(warning)
    assert warning in " ".join(mask.warnings)


def test_masks_that_do_not_fit_are_refused(series, tmp_path):
    cine = read_cine(series)
    elsewhere = moved(GRID, GRID.shape, [[1, 0, 0, 50], *np.eye(4)[1:]])
    for mask, cause in (
        (BOX[3], "series of 3D volumes"),
        (write_itk(tmp_path / "far.nrrd", BOX, elsewhere), "outside the series"),
        (write_itk(tmp_path / "turned.nrrd", BOX.T, Grid.upright(BOX.T.shape)), "does not say how"),
        (write_itk(tmp_path / "image.nrrd", VOLUMES[0], GRID), "looks like an image"),
    ):
        with pytest.raises(InputError, match=cause):
            read_mask(mask, cine, cine.contrast)


def test_what_is_no_series_of_whole_volumes_is_refused_with_its_cause(tmp_path):
    order = list(np.ndindex(VOLUMES.shape[:2]))
    philips = write_dicom(tmp_path / "p.dcm", VOLUMES[0], SOPClassUID="1.2.840.113543.6.6.1.3.10002")
    kretz = pydicom.dcmread(write_dicom(tmp_path / "k.dcm", VOLUMES[0, :1], Manufacturer="GE Healthcare"))
    kretz.add_new((0x7FE1, 0x0011), "LO", "KRETZ_US")
    kretz.save_as(tmp_path / "k.dcm")
    huge = tmp_path / "huge.nrrd"
    huge.write_text("NRRD0004\ntype: uint8\ndimension: 4\nsizes: 512 512 512 9\nencoding: raw\n\n")
    for path, cause in (
        (write_enhanced(tmp_path / "one.dcm", VOLUMES[:1], GRID, [0]), "slices are not frames"),
        (write_enhanced(tmp_path / "cut.dcm", VOLUMES, GRID, TIMES_S, order[:-1]), "same slices at every moment"),
        (write_enhanced(tmp_path / "gap.dcm", VOLUMES, GRID, TIMES_S, [p for p in order if p[1] != 2]), "unevenly"),
        (philips, "Philips private volume"),
        (tmp_path / "k.dcm", "GE Kretz private volume"),
        (huge, "512 x 512 x 512 voxels; the limit"),
    ):
        with pytest.raises(InputError, match=cause):
            read_cine(path, fps=2)


def test_spacing_keeps_the_directions_and_is_never_guessed(series):
    grid = read_cine(series, spacing="2,1,0.5").contrast.grid
    assert grid.affine == pytest.approx(replace(PHANTOM, spacing_mm=(2, 1, 0.5)).grid.affine, abs=1e-4)
    with pytest.raises(InputError, match="no cubes"):
        read_cine(series, spacing=0.5)


@pytest.mark.parametrize("shape", [(9, 30, 20), (300, 200, 3)])  # the second is too tall for one picture
def test_a_volume_is_resampled_as_scipy_does_it(shape):
    random = np.random.default_rng(0)
    volume = random.random(shape, np.float32)
    matrix = np.eye(4)
    matrix[:3] += random.normal(0, [0.003, 0.003, 0.003, 1], (3, 4))
    matrix[0, 1] = 1.2
    expected = ndimage.affine_transform(volume, matrix, order=1, mode="grid-constant", cval=-1)
    assert np.abs(Affine(matrix).resample(volume, Region.whole(shape), -1) - expected).max() < 0.07  # OpenCV 4's steps

"""Only time is taken for time, and no frame is lost without a word."""

import nibabel
import nrrd
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image
from pydicom import Dataset
from scanner_files import greys, write_dicom, write_frames

from ceus_perfusion import InputError, read_cine
from ceus_perfusion.workflows.info import cine_in_words

SCAN = np.random.default_rng(0).integers(256, size=(12, 24, 32), dtype=np.uint8)


def item(**elements):
    dataset = Dataset()
    dataset.update(elements)
    return [dataset]


def enhanced(path, slices, kinds=("TISSUE_INTENSITY",)):
    groups = [
        item(
            TemporalPositionSequence=item(TemporalPositionTimeOffset=float(index // slices) ** 2),
            PlanePositionVolumeSequence=item(ImagePositionVolume=[0, 0, float(index % slices)]),
            ImageDataTypeSequence=item(DataType=kinds[index % len(kinds)]),
        )[0]
        for index in range(12)
    ]
    shared = item(PixelMeasuresSequence=item(PixelSpacing=[0.4, 0.3]))
    return write_dicom(
        path, SCAN, FrameTime=None, PerFrameFunctionalGroupsSequence=groups, SharedFunctionalGroupsSequence=shared
    )


def test_enhanced_dicom_in_one_plane_is_a_cine(tmp_path):
    cine = read_cine(enhanced(tmp_path / "plane.dcm", 1))
    assert cine.times_s == pytest.approx(np.arange(12) ** 2) and cine.contrast.spacing_mm == (0.4, 0.3)
    with pytest.raises(InputError, match="2 kinds of image"):
        read_cine(enhanced(tmp_path / "flow.dcm", 1, ("TISSUE_INTENSITY", "FLOW_POWER")))


@pytest.mark.parametrize(("elements", "cause"), [
    (lambda index: {"SeriesInstanceUID": f"1.2.{index % 2}"}, r"1\.2\.0 and 1\.2\.1"),
    (lambda index: {"ImagePositionPatient": [0, 0, index]}, "12 slices"),
])  # fmt: skip
def test_one_frame_files_of_two_series_or_many_planes_are_refused(elements, cause, tmp_path):
    for index, frame in enumerate(SCAN):
        write_dicom(tmp_path / f"{index}.dcm", frame[None], InstanceNumber=index + 1, **elements(index))
    with pytest.raises(InputError, match=cause):
        read_cine(tmp_path, fps=2)


@pytest.mark.parametrize("pattern", ["t{0}_c{1}.png", "clip{1}_{0}.png", "{1}_{0}.png"])
def test_pictures_numbered_along_two_axes_are_refused(pattern, tmp_path):
    for index, frame in enumerate(SCAN):
        Image.fromarray(frame).save(tmp_path / pattern.format(*divmod(index, 2)))
    with pytest.raises(InputError, match="more than one series"):
        read_cine(tmp_path, fps=2)


def test_a_missing_frame_leaves_its_gap(tmp_path):
    pictures = write_frames(tmp_path / "pictures", SCAN)
    (pictures / "frame4.png").unlink()
    kept = np.delete(np.arange(12), 4)
    for index in kept:
        write_dicom(tmp_path / f"{index}.dcm", SCAN[index][None], InstanceNumber=index + 1)
    for cine in (read_cine(pictures, fps=2), read_cine(tmp_path, fps=2)):
        assert cine.times_s == pytest.approx(kept / 2) and "skip 1 frames" in cine.warnings[0]


def write_stack(path, array, **options):
    if path.suffix == ".tif":
        tifffile.imwrite(path, array, **options)
    elif path.suffix == ".nrrd":
        nrrd.write(str(path), array.T, options)
    else:
        nibabel.Nifti1Image(array.T, np.diag(options.get("sides", [1, 1, 1, 1]))).to_filename(path)
    return path


@pytest.mark.parametrize(("name", "shape", "options", "cause"), [
    ("a.tif", (6, 2), {"imagej": True, "metadata": {"axes": "TCYX"}}, "channels"),
    ("a.tif", (2,), {"imagej": True, "metadata": {"axes": "CYX"}}, "2 channels"),
    ("a.tif", (6, 2), {"imagej": True, "metadata": {"axes": "TZYX"}}, "series of 3D volumes"),
    ("a.tif", (12,), {"imagej": True, "metadata": {"axes": "ZYX", "spacing": 0.5}}, "12 slices"),
    ("a.tif", (12,), {"ome": True, "metadata": {"axes": "ZYX"}}, "12 slices"),
    ("a.tif", (6, 2), {"photometric": "minisblack"}, "two axes"),
    ("a.nii", (12,), {"sides": [0.2, 0.2, 0.4, 1]}, "12 slices"),
    ("a.nii", (2, 6, 1), {}, "channels"),
    ("a.nrrd", (12,), {"space": "LPS", "space directions": np.diag([0.2, 0.2, 0.4])}, "12 slices"),
    ("a.nrrd", (2,), {"kinds": ["domain", "domain", "2-vector"]}, "2 channels"),
])  # fmt: skip
def test_slices_and_channels_are_refused_even_with_a_rate(name, shape, options, cause, tmp_path):
    array = SCAN[: np.prod(shape)].reshape(*shape, 24, 32)
    with pytest.raises(InputError, match=cause):
        read_cine(write_stack(tmp_path / name, array, **options), fps=2)


@pytest.mark.parametrize("options", [{"truncate": True}, {"byteorder": ">"}, {"compression": "zlib"}])
def test_an_imagej_stack_gives_every_frame_and_its_calibration(options, tmp_path):
    metadata = {"axes": "TYX", "finterval": 0.5, "unit": "mm"}
    path = write_stack(tmp_path / "a.tif", SCAN, imagej=True, metadata=metadata, resolution=(5, 4), **options)
    cine = read_cine(path)
    assert (greys(cine) == SCAN).all() and cine.times_s == pytest.approx(np.arange(12) / 2)
    assert cine.contrast.spacing_mm == pytest.approx((0.25, 0.2))
    path.write_bytes(path.read_bytes()[:4000])
    with pytest.raises(InputError, match="cut short"):
        read_cine(path)


def test_an_imagej_stack_that_only_counts_its_images_gives_them_all(tmp_path):
    Image.fromarray(SCAN[0]).save(tmp_path / "a.tif", description="ImageJ=1.54f\nimages=12\n")
    (tmp_path / "a.tif").write_bytes((tmp_path / "a.tif").read_bytes() + SCAN[1:].tobytes())
    assert (greys(read_cine(tmp_path / "a.tif")) == SCAN).all()


@pytest.mark.parametrize("compression", [None, "tiff_lzw", "packbits"])
@pytest.mark.parametrize("mode", ["L", "RGB", "P"])
def test_plain_tiff_pages_are_frames_with_no_time_or_size(mode, compression, tmp_path):
    first, *others = (Image.fromarray(frame).convert(mode) for frame in SCAN)
    first.save(tmp_path / "a.tif", save_all=True, append_images=others, compression=compression, dpi=(72, 72))
    cine = read_cine(tmp_path / "a.tif")
    assert (greys(cine) == SCAN).all() and cine.times_s is None and cine.contrast.spacing_mm is None
    (tmp_path / "a.tif").rename(tmp_path / "a1.tif")
    first.save(tmp_path / "a2.tif")
    with pytest.raises(InputError, match="several frames itself"):
        read_cine(tmp_path)


def test_slicers_default_index_is_no_time(tmp_path):
    fields = {"kinds": ["domain"] * 3 + ["list"], "units": ["", "", "", "s"], "axis 3 index type": "numeric"}
    fields["axis 3 index values"] = " ".join(map(str, range(12)))
    path = write_stack(tmp_path / "a.seq.nrrd", SCAN[:, None], **fields)
    assert read_cine(path).times_s is None and read_cine(path, fps=4).times_s[-1] == 2.75


@pytest.mark.filterwarnings("ignore:A value of 'None'")
@pytest.mark.parametrize("encoding", ["rgb", "jpeg", "rle"])
@pytest.mark.parametrize("claimed", [None, 8])
def test_frames_beyond_the_headers_count_are_used(claimed, encoding, tmp_path):
    dataset = pydicom.dcmread(write_dicom(tmp_path / "a.dcm", np.stack([SCAN] * 3, 3), encoding))
    dataset.NumberOfFrames = claimed
    dataset.save_as(tmp_path / "a.dcm")
    cine = read_cine(tmp_path / "a.dcm")
    assert greys(cine) == pytest.approx(SCAN.astype(int), abs=12) and cine.times_s[-1] == 5.5
    assert "holds 12 frames" in cine.warnings[0]


@pytest.mark.parametrize("name", ["a.nrrd", "a.nii"])
def test_frames_beyond_a_stacks_header_are_told_of(name, tmp_path):
    path = write_stack(tmp_path / name, SCAN, encoding="raw")
    path.write_bytes(path.read_bytes() + SCAN.tobytes())
    assert "more frames" in read_cine(path).warnings[0]


@pytest.mark.filterwarnings("ignore:The value for the data element")
def test_a_time_vector_too_long_for_its_own_vr_is_read(tmp_path):
    steps_ms = ["0"] + ["40.000000000001"] * 4999
    path = write_dicom(tmp_path / "a.dcm", np.zeros((5000, 2, 2), np.uint8), FrameTime=20, FrameTimeVector=steps_ms)
    assert pydicom.dcmread(path)["FrameTimeVector"].VR == "UN"
    assert read_cine(path).times_s[-1] == pytest.approx(199.96)


@pytest.mark.parametrize(("elements", "first_s", "said"), [
    ({"FrameDelay": 2500}, 2.5, "FrameDelay"),
    ({"AcquisitionTime": "120012", "ContrastBolusStartTime": "120000"}, 12, "counts from"),
    ({"AcquisitionTime": "235958", "ContrastBolusStartTime": "000001"}, -3, "counts from"),
    ({"ContentTime": "120010", "FrameDelay": 500, "ContrastBolusStartTime": "120000"}, 10.5, "counts from"),
    ({"AcquisitionTime": "120012", "ContrastBolusStartTime": "000000"}, 0, "cannot be placed"),
    ({"StartTrim": 3, "StopTrim": 10}, 0, "frames 2 to 9"),
])  # fmt: skip
def test_the_headers_zero_and_trims_are_used_or_told_of(elements, first_s, said, tmp_path):
    path = write_dicom(tmp_path / "a.dcm", SCAN, **elements)
    for cine in (read_cine(path), read_cine(path, fps=2)):
        assert cine.times_s == pytest.approx(first_s + np.arange(12) / 2) and said in cine.warnings[0]


@pytest.mark.parametrize(("first", "second"), [
    ({"ContentTime": "120004", "Manufacturer": "TOSHIBA_MEC_US"}, {"ContentTime": "120031"}),
    ({"ContentTime": "120000", "FrameDelay": 1}, {"ContentTime": "120000", "FrameDelay": 30_001}),
    ({"ContentTime": "120004", "AcquisitionTime": "120000"}, {"ContentTime": "120031", "AcquisitionTime": "120030"}),
])  # fmt: skip
def test_clips_of_unequal_length_keep_their_true_gap(first, second, tmp_path):
    cine = read_cine([write_dicom(tmp_path / "1", SCAN[:9], **first), write_dicom(tmp_path / "2", SCAN[9:], **second)])
    assert cine.times_s - cine.times_s[0] == pytest.approx(np.r_[np.arange(9) / 2, 30, 30.5, 31])
    assert "2 frames/s, with a gap of 26 s" in cine_in_words(cine)["Times"]


def test_a_content_time_that_may_be_either_end_is_not_guessed(tmp_path):
    def clips(split, second_time):
        first = write_dicom(tmp_path / "1", SCAN[:split], ContentTime="120004")
        return read_cine([first, write_dicom(tmp_path / "2", SCAN[split:], ContentTime=second_time)])

    with pytest.raises(InputError, match="start or end"):
        clips(9, "120031").require_times_s()
    assert clips(6, "120034").times_s[6] == 30  # of one length, so either will do
    assert clips(9, "120006").times_s[9] == 5  # as starts, they would overlap

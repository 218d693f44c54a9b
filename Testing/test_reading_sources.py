import nrrd
import numpy as np
import pydicom
import pytest
import SimpleITK
from PIL import Image
from pydicom.fileset import FileSet
from scanner_files import greys, region, write_dicom, write_frames, write_video

from ceus_perfusion import InputError, read_cine
from ceus_perfusion.reading import ArrayFrames, Box, describe_cine

SCAN = np.random.default_rng(0).integers(256, size=(12, 24, 32), dtype=np.uint8)


def clip(folder, name, frames, time, **elements):
    return write_dicom(folder / name, frames, AcquisitionDateTime=f"20240101{time}", **elements)


def test_frames_come_in_natural_order_without_what_lies_beside_them(tmp_path):
    folder = write_frames(tmp_path / "Müller 7", SCAN)
    Image.fromarray(SCAN[0]).save(folder / "mask.png")
    for name in ("Thumbs.db", "._frame1.png", "notes.txt"):
        (folder / name).write_bytes(b"\0\5")
    cine = read_cine(folder)
    assert (greys(cine) == SCAN).all() and cine.times_s is None
    assert "left out" in cine.warnings[0] and "mask" not in cine.warnings[0]


def test_two_series_or_two_sizes_in_a_folder_are_refused(tmp_path):
    with pytest.raises(InputError, match="more than one series"):
        read_cine(write_frames(write_frames(tmp_path / "a", SCAN), SCAN, "mask{}.png"))
    with pytest.raises(InputError, match=r"frame11\.png is 32 x 20"):
        read_cine(write_frames(tmp_path / "b", [*SCAN[:11], SCAN[11, :20]]))
    (tmp_path / "c").mkdir()
    with pytest.raises(InputError, match="holds no"):
        read_cine(tmp_path / "c")


def test_sixteen_bit_frames_share_one_scale(tmp_path):
    scan = SCAN.copy()
    scan[0] = 0
    assert (greys(read_cine(write_frames(tmp_path / "a", scan.astype("u2") * 257))) == scan).all()


def test_times_from_a_file_keep_their_zero_and_must_fit(tmp_path):
    folder, times = write_frames(tmp_path / "a", SCAN), tmp_path / "times.csv"
    times.write_text("time_s\n" + "".join(f"{19 + index},5\n" for index in range(12)))
    assert read_cine(folder, times=times).times_s == pytest.approx(19.5 + np.arange(12))
    times.write_text("time_s\n1\n2\n")
    with pytest.raises(InputError, match="2 times for 12 frames"):
        read_cine(folder, times=times)


@pytest.mark.parametrize(("name", "codec"), [("a.avi", "MJPG"), ("a.mp4", "mp4v"), ("a.mpg", "mpg2")])
def test_a_video_has_its_own_times_and_gives_any_frame(name, codec, tmp_path):
    levels = 20 + np.arange(200, dtype=np.uint8)
    path = write_video(tmp_path / name, np.broadcast_to(levels[:, None, None, None], (200, 32, 48, 3)), codec, 25)
    cine = read_cine(path)
    assert cine.times_s == pytest.approx(np.arange(200) / 25)
    assert "playback" in cine.warnings[0]
    in_order, jumps = greys(cine), [150, 3, 199, 100, 100, 0]
    assert in_order.mean(axis=(1, 2)) == pytest.approx(levels, abs=3)
    assert np.array_equal(list(cine.frames.stream(jumps)), in_order[jumps])
    assert read_cine(path, fps=10).times_s[-1] == 19.9


@pytest.mark.parametrize(("name", "codec"), [("a.avi", "MJPG"), ("a.mp4", "mp4v")])
def test_a_video_that_is_cut_short_is_refused(name, codec, tmp_path):
    path = write_video(tmp_path / name, np.stack([np.tile(SCAN, (4, 2, 2))] * 3, 3), codec)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match="cut short"):
        read_cine(path)


def test_clips_join_on_one_clock_with_their_gap(tmp_path):
    late, early = clip(tmp_path, "1", SCAN[6:], "120030.5"), clip(tmp_path, "2", SCAN[:6], "120000")
    clip(tmp_path, "still", SCAN[:1, :20], "120010")
    for given in (tmp_path, [late, early], [late, early, late]):
        cine = read_cine(given)
        assert (greys(cine) == SCAN).all()
        assert cine.times_s == pytest.approx(np.r_[np.arange(6) / 2, 30.5 + np.arange(6) / 2])
    assert read_cine(tmp_path, fps=1).times_s == pytest.approx(np.r_[np.arange(6), 30.5 + np.arange(6)])


@pytest.mark.parametrize(("first", "time"), [(5, "120002.5"), (5, "120002"), (8, "120003"), (8, "120004")])
def test_clips_that_overlap_or_touch_give_each_frame_once(first, time, tmp_path):
    cine = read_cine([clip(tmp_path, "1", SCAN[:8], "120000"), clip(tmp_path, "2", SCAN[first:], time)])
    assert (greys(cine) == SCAN).all()
    assert cine.times_s == pytest.approx(np.arange(12) / 2)


@pytest.mark.parametrize(("time", "elements", "cause"), [
    ("120030", {"SequenceOfUltrasoundRegions": [region(Box(0, 0, 32, 24), (0.03, 0.03))]}, "second has another zoom"),
    ("120030", {"PatientID": "other"}, "second is of another patient"),
    ("120001", {}, "shows other frames"),
    ("150000", {}, "over an hour"),
])  # fmt: skip
def test_clips_that_do_not_belong_together_are_refused(time, elements, cause, tmp_path):
    view = {"SequenceOfUltrasoundRegions": [region(Box(0, 0, 32, 24))]}
    clips = [
        clip(tmp_path, "first", SCAN[:6], "120000", **view),
        clip(tmp_path, "second", SCAN[6:], time, **view | elements),
    ]
    with pytest.raises(InputError, match=cause):
        read_cine(clips)


def test_the_gap_between_undated_clips_is_not_guessed(tmp_path):
    clips = [write_dicom(tmp_path / "1", SCAN[:6]), write_dicom(tmp_path / "2", SCAN[6:])]
    assert read_cine(clips).times_s is None
    with pytest.raises(InputError, match="--times"):
        read_cine(clips, fps=2)


def test_a_malformed_patient_id_stays_out_of_the_log(tmp_path, caplog):
    with pytest.warns(UserWarning, match="length"):
        path = write_dicom(tmp_path / "a.dcm", SCAN, PatientID="DOE" * 30)
    caplog.clear()
    assert read_cine(path).frames.count == 12 and "DOE" not in caplog.text


def test_a_dicomdir_gives_its_clips_and_not_its_stills(tmp_path):
    study = {"StudyDate": "20240101", "StudyTime": "12", "StudyID": "1", "StudyInstanceUID": "1.2",
             "SeriesInstanceUID": "1.3", "SeriesNumber": 1, "InstanceNumber": 1}  # fmt: skip
    files = FileSet()
    for frames, time in ((SCAN[6:], "120010"), (SCAN[:1], "120005"), (SCAN[:6], "120000")):
        files.add(pydicom.dcmread(clip(tmp_path, time, frames, time, **study)))
    files.write(tmp_path / "disc")
    for given in (tmp_path / "disc", tmp_path / "disc" / "DICOMDIR"):
        assert (greys(read_cine(given)) == SCAN).all()


def test_one_dicom_file_for_each_frame_is_a_cine(tmp_path):
    for index, frame in enumerate(SCAN):
        write_dicom(tmp_path / f"{index * 5 % 12}.dcm", frame[None], InstanceNumber=index + 1)
    assert (greys(read_cine(tmp_path, fps=2)) == SCAN).all()


@pytest.mark.parametrize("encoding", ["raw", "gzip", "ascii"])
@pytest.mark.parametrize("time_first", [True, False])
def test_a_slicer_sequence_gives_seconds_and_millimetres(time_first, encoding, tmp_path):
    axis = 0 if time_first else 3

    def placed(spatial, listed):
        return [*spatial[:axis], listed, *spatial[axis:]]

    header = {
        "space": "left-posterior-superior",
        "encoding": encoding,
        "kinds": placed(["domain"] * 3, "list"),
        "units": placed([""] * 3, "s"),
        "space directions": np.array(placed(list(np.diag([0.2, 0.3, 1])), [np.nan] * 3)),
        f"axis {axis} index type": "numeric",
        f"axis {axis} index values": " ".join(str(index**2) for index in range(12)),
    }
    nrrd.write(str(tmp_path / "a.seq.nrrd"), np.moveaxis(SCAN.T[:, :, None], 3, axis), header)
    cine = read_cine(tmp_path / "a.seq.nrrd")
    assert (greys(cine) == SCAN).all()
    assert cine.times_s == pytest.approx(np.arange(12) ** 2)
    assert cine.contrast.spacing_mm == pytest.approx((0.3, 0.2))


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd", "a.nhdr"])
@pytest.mark.parametrize("scan", [SCAN, SCAN.astype("f4"), np.stack([SCAN] * 3, 3)], ids=["grey", "float", "rgb"])
def test_a_plain_stack_claims_no_time_and_no_pixel_size(name, scan, tmp_path):
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(scan), tmp_path / name)
    cine = read_cine(tmp_path / name)
    assert (greys(cine) == SCAN).all()
    assert cine.times_s is None and cine.contrast.spacing_mm is None


def test_a_nifti_series_has_times_and_is_refused_when_cut(tmp_path):
    image, path = SimpleITK.GetImageFromArray(SCAN[:, None], isVector=False), tmp_path / "a.nii"
    image.SetSpacing((0.2, 0.3, 1, 0.25))
    SimpleITK.WriteImage(image, path)
    cine = read_cine(path)
    assert cine.times_s == pytest.approx(np.arange(12) / 4)
    assert cine.contrast.spacing_mm == pytest.approx((0.3, 0.2))
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(InputError, match="cut short"):
        read_cine(path)


def test_arrays_are_described_as_a_file_is():
    cine = describe_cine(ArrayFrames(list(SCAN)), times_s=range(12), spacing_mm=(0.1, 0.2))
    assert cine.contrast.spacing_mm == (0.1, 0.2) and cine.times_s[-1] == 11 and cine.frames.header() is None
    with pytest.raises(InputError, match="not displayed grey levels"):
        ArrayFrames(SCAN - 50.0)

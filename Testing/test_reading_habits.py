"""Files as scripts, converters and hurried people save them: the right value, or the true cause."""

import base64
import json
from pathlib import Path

import cv2
import nibabel
import nrrd
import numpy as np
import pytest
import tifffile
from matplotlib import image as matplotlib_image
from PIL import Image
from scanner_files import encoded, greys, write_dicom

from ceus_perfusion import InputError, read_cine
from ceus_perfusion.reading import cine_from_array
from ceus_perfusion.reading.masks.rois import read_mask
from ceus_perfusion.reading.tables.curves import read_curves

RANDOM = np.random.default_rng(0)
TIMES_S = np.arange(24) / 2
BOLUS = TIMES_S / 4 * np.exp(1 - TIMES_S / 4)
ANATOMY = RANDOM.uniform(20, 100, (40, 56))
SCAN = (ANATOMY + 100 * BOLUS[:, None, None] + RANDOM.normal(0, 4, (24, 40, 56))).astype(np.uint8)
DISC = cv2.circle(np.zeros((40, 56), np.uint8), (20, 18), 12, 1, -1)


def test_an_array_saved_with_its_frames_first_is_refused(tmp_path):
    nibabel.save(nibabel.Nifti1Image(SCAN, np.eye(4)), tmp_path / "a.nii")
    nrrd.write(str(tmp_path / "a.nrrd"), SCAN)
    for name in ("a.nii", "a.nrrd"):
        with pytest.raises(InputError, match="time along its x or y axis"):
            read_cine(tmp_path / name, fps=2)
    nrrd.write(str(tmp_path / "b.nrrd"), SCAN.T)
    np.testing.assert_array_equal(greys(read_cine(tmp_path / "b.nrrd")), SCAN)


def test_each_frames_own_time_is_read_from_ome_and_multivolume_files(tmp_path):
    times_s = TIMES_S + 30 * (TIMES_S > 8)
    metadata = {"axes": "TYX", "TimeIncrement": 0.5, "Plane": {"DeltaT": times_s.tolist()}}
    tifffile.imwrite(tmp_path / "a.ome.tif", SCAN, metadata=metadata)
    header = {
        "kinds": ["list", "domain", "domain"],
        "MultiVolume.FrameLabels": ",".join(map(str, 36e6 + 1000 * times_s)),
        "MultiVolume.FrameIdentifyingDICOMTagName": "AcquisitionTime",
        "MultiVolume.FrameIdentifyingDICOMTagUnits": "ms",
    }
    nrrd.write(str(tmp_path / "a.nrrd"), SCAN.transpose(0, 2, 1), header)
    for name in ("a.ome.tif", "a.nrrd"):
        np.testing.assert_allclose(read_cine(tmp_path / name).times_s, times_s)


def test_frames_that_an_animation_merged_keep_their_time(tmp_path):
    first, *others = map(Image.fromarray, SCAN[[0, 0, 0, 3, 4]])
    first.save(tmp_path / "a.gif", save_all=True, append_images=others, duration=500)
    assert read_cine(tmp_path / "a.gif", fps=2).times_s.tolist() == [0, 1.5, 2]


@pytest.mark.parametrize(
    "names",
    [
        [f"t{index / 4}s" for index in range(24)],
        [f"IM_1.{index}" for index in range(24)],
        [f"IMG_10{second // 60:02}{second % 60:02}" for second in range(50, 74)],
    ],
)
def test_frames_named_by_their_time_keep_their_order_and_rate(names, tmp_path):
    for name, frame in zip(names, SCAN, strict=True):
        Image.fromarray(frame).save(tmp_path / f"{name}.png")
    cine = read_cine(tmp_path, fps=2)
    np.testing.assert_array_equal(greys(cine), SCAN)
    np.testing.assert_array_equal(cine.times_s, TIMES_S)


def test_two_frames_of_one_number_are_refused(tmp_path):
    for name in ("f1", "f2", "f02", "f3"):
        Image.fromarray(SCAN[0]).save(tmp_path / f"{name}.png")
    with pytest.raises(InputError, match="two pictures of one number"):
        read_cine(tmp_path)


def dicom(path, frames=SCAN, **elements):
    return write_dicom(path, np.stack([frames] * 3, axis=-1), **elements)


def test_running_times_in_place_of_steps_are_read_as_that(tmp_path):
    path = dicom(tmp_path / "a.dcm", FrameIncrementPointer=0x00181065, FrameTimeVector=list(1000 * TIMES_S))
    np.testing.assert_allclose(read_cine(path).times_s, TIMES_S)


@pytest.mark.parametrize(
    ("elements", "said"),
    [({"FrameTime": 33, "EffectiveDuration": 12}, "EffectiveDuration"), ({"PixelSpacing": [1, 1]}, "exactly 1 mm")],
)
def test_a_converters_defaults_are_told_of(elements, said, tmp_path):
    assert said in " ".join(read_cine(dicom(tmp_path / "a.dcm", **elements)).warnings)


def test_a_b_mode_loop_is_not_joined_to_the_contrast_clip(tmp_path):
    dicom(tmp_path / "a.dcm", SCAN[:5], AcquisitionDateTime="20200101100000", MechanicalIndex=1.2)
    dicom(tmp_path / "b.dcm", AcquisitionDateTime="20200101100200", MechanicalIndex=0.07)
    with pytest.raises(InputError, match="mechanical index"):
        read_cine(tmp_path)


def test_a_mask_saved_through_a_colour_map_or_as_lossy_webp_is_one_region(tmp_path):
    cine = cine_from_array(SCAN)
    matplotlib_image.imsave(tmp_path / "a.png", DISC)
    Image.fromarray(255 * DISC).save(tmp_path / "a.webp")
    for name in ("a.png", "a.webp"):
        np.testing.assert_equal(read_mask(tmp_path / name, cine, cine.contrast).regions, {"roi": DISC > 0})


@pytest.mark.parametrize(("mask", "said"), [(DISC + 1, "has no 0"), (cv2.circle(0 * DISC, (20, 18), 12, 1), "fill it")])
def test_a_mask_without_a_background_or_left_unfilled_is_told_of(mask, said):
    cine = cine_from_array(SCAN)
    assert said in read_mask(mask, cine, cine.contrast).warnings[0]


@pytest.mark.parametrize("is_embedded", [True, False])
def test_labelme_on_another_frame_of_the_cine_is_known_by_its_picture(is_embedded, tmp_path):
    document = {"shapes": [{"label": "lesion", "points": [[5, 5], [30, 5], [20, 30]]}], "imagePath": "frame.png"}
    if is_embedded:
        document["imageData"] = base64.b64encode(encoded(SCAN[3], quality=95)).decode()
    else:
        Image.fromarray(SCAN[3]).save(tmp_path / "frame.png")
    (tmp_path / "a.json").write_text(json.dumps(document), "utf-8")
    cine = cine_from_array(SCAN)
    with pytest.raises(InputError, match="Give --reference-frame 3"):
        read_mask(tmp_path / "a.json", cine, cine.contrast)
    cine = cine_from_array(SCAN, reference_frame=3)
    assert list(read_mask(tmp_path / "a.json", cine, cine.contrast).regions) == ["lesion"]


def table(tmp_path, header, times, values=BOLUS):
    rows = [f"{time},{value}" for time, value in zip(times, values, strict=False)]
    (tmp_path / "t.csv").write_text("\n".join([header, *rows, ""]), "utf-8")
    return tmp_path / "t.csv"


@pytest.mark.parametrize("times", [1.7e9 + TIMES_S, [f"10:59:{time:04.1f}" for time in TIMES_S]])
def test_a_time_of_day_counts_from_its_first_row(times, tmp_path):
    curves = read_curves(table(tmp_path, "time_s,a", times))
    assert curves.times_s.tolist() == TIMES_S.tolist() and "count from the first" in curves.warnings[0]


def test_minutes_and_seconds_typed_with_a_point_are_refused_and_true_minutes_are_not(tmp_path):
    with pytest.raises(InputError, match="stood for 1:30"):
        read_curves(table(tmp_path, "time (min),a", [f"{s // 60}.{s % 60:02}" for s in range(0, 120, 5)]))
    minutes = [0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.5, 1, 2, 5]
    np.testing.assert_allclose(read_curves(table(tmp_path, "time (min),a", minutes)).times_s / 60, minutes)


def test_a_code_for_a_missing_value_is_no_sample(tmp_path):
    curves = read_curves(table(tmp_path, "time_s,a", TIMES_S, np.where(TIMES_S == 6, -999, BOLUS)))
    np.testing.assert_array_equal(np.isnan(curves.values["a"]), TIMES_S == 6)


@pytest.mark.parametrize(("text", "cause"), [
    ("time_s,0,0.5,1,1.5,2\nlesion,1,4,9,7,5\n", "along a row"),
    ('<table border="1">\n<tr><td>time_s</td></tr></table>', "HTML"),
    ('{"time_s": [0, 1]}', "JSON"),
])  # fmt: skip
def test_a_table_in_another_form_is_refused_as_that(text, cause, tmp_path):
    (tmp_path / "t.xls").write_text(text, "utf-8")
    with pytest.raises(InputError, match=cause):
        read_curves(tmp_path / "t.xls")


def test_a_second_video_in_the_file_is_told_of():
    """The file holds FFmpeg's test pattern twice."""
    assert "holds 2 videos" in read_cine(Path(__file__).with_name("two_videos.mp4")).warnings[0]

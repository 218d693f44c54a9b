"""The parts of the panel that need no Qt."""

import pydicom
import pytest
from dicom_series import write_series

from ceus_perfusion.panel.dicom_series import injections, read_clip
from ceus_perfusion.panel.wording import in_panel_words
from ceus_perfusion.simulation import Phantom, Scanner


def test_clips_join_until_a_long_pause(tmp_path):
    first, second, third = write_series(tmp_path / "series", ("120000", "120800", "122500"))
    clips = [read_clip(str(path)) for path in sorted((tmp_path / "series").iterdir(), reverse=True)]
    assert injections([clip for clip in clips if clip.is_contrast_cine]) == [[first, second], [third]]


@pytest.mark.parametrize(
    "tinted, changes, expected",
    [
        (False, {}, False),
        (True, {}, True),
        (True, {"ImageType": ["ORIGINAL", "PRIMARY", "EPICARDIAL"]}, False),
        (False, {"MechanicalIndex": 0.07}, True),
        (False, {"MechanicalIndex": 1.1}, False),
    ],
)
def test_only_what_looks_like_contrast_is_taken_from_slicers_loader(tmp_path, tinted, changes, expected):
    scanner = Scanner(Phantom(frames=5, fps=0.2, shape=(80, 80)), contrast_side="whole", tinted=tinted)
    dataset = pydicom.dcmread(scanner.write_dicom(tmp_path / "cine.dcm"))
    del dataset.SeriesDescription, dataset.ContrastBolusAgent
    dataset.update(changes)
    dataset.save_as(tmp_path / "cine.dcm")
    assert read_clip(str(tmp_path / "cine.dcm")).is_contrast_cine == expected
    assert read_clip(__file__) is None


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_of_the_real_scanners_files_just_the_contrast_clips_are_taken(real_data):
    clips = {path.name: read_clip(str(path)) for path in (real_data / "dicom").glob("*.dcm")}
    taken = {name for name, clip in clips.items() if clip and clip.is_contrast_cine}
    assert taken == {name for name in clips if "contrast" in name}


def test_messages_name_controls_and_leave_paths_alone():
    message = "/a/--fps/x.dcm holds no timing. Give --fps N or --times FILE, or choose another --out. --out-of-plane."
    assert in_panel_words(message) == (
        "/a/--fps/x.dcm holds no timing. Give “Frame rate” or “Frame times”, or choose another folder. "
        "“Out-of-plane frames”."
    )

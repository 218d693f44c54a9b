"""Which cines are taken from Slicer's own loader."""

import numpy as np
import pytest
from scanner_files import region, write_dicom
from screens import AMBER, Screen

from ceus_perfusion.panel.dicom_series import contrast_injections, read_clip


def sepia_b_mode():
    screen = Screen(side="left", count=8)
    return AMBER[screen.b_mode.crop(screen.frames.transpose(1, 2, 0, 3))[..., 0].transpose(2, 0, 1)]


def clip_of(path, frames, **tags):
    return read_clip(str(write_dicom(path, np.ascontiguousarray(frames), **{"FrameTime": 50} | tags)))


def test_b_mode_is_left_to_slicer_though_it_is_tinted_or_in_two_panes(tmp_path):
    sepia = sepia_b_mode()
    screen = Screen(side="left", enhances=False, count=8)
    regions = [region(box) for box in screen.boxes]
    clips = [
        clip_of(tmp_path / "sepia.dcm", sepia),
        clip_of(tmp_path / "two sepia panes.dcm", np.concatenate([sepia, sepia], axis=2)),
        clip_of(tmp_path / "two panes.dcm", screen.frames, SequenceOfUltrasoundRegions=regions),
        clip_of(tmp_path / "sweep.dcm", Screen(side="whole", tinted=True).frames, MechanicalIndex=1.2),
    ]
    assert [clip.may_be_contrast for clip in clips] == [True, True, True, False]
    assert contrast_injections(clips) == []


@pytest.mark.parametrize(("looks", "tags"), [
    ({"side": "whole", "tinted": True}, {}),
    ({"side": "whole", "tinted": True, "enhances": False}, {"FrameTime": 1000}),
    ({"side": "left", "tinted": True, "enhances": False}, {}),
    ({"side": "top"}, {}),
])  # fmt: skip
def test_contrast_is_known_by_its_wash_in_its_slow_frames_or_its_grey_twin(tmp_path, looks, tags):
    screen = Screen(**looks)
    regions = [region(box) for box in screen.boxes]
    assert clip_of(tmp_path / "a.dcm", screen.frames, SequenceOfUltrasoundRegions=regions, **tags).is_contrast_cine


def test_a_late_clip_joins_its_wash_in_and_an_earlier_sepia_clip_does_not(tmp_path):
    clips = [
        clip_of(
            tmp_path / f"{minute}.dcm",
            Screen(side="whole", tinted=True, enhances=minute == 1).frames,
            AcquisitionDateTime=f"20000101120{minute}00",
        )
        for minute in range(3)
    ]
    assert contrast_injections(clips) == [[clips[1].path, clips[2].path]]

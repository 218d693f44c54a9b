"""What differs on Windows, on macOS and inside Slicer: the installer, the console and the extension index."""

import io
import json
import re
import runpy
import shutil
import sys
import zipfile
from pathlib import Path

import cv2
import numpy as np
import pytest
import SimpleITK as sitk

from ceus_perfusion import InputError, cli, read_cine
from ceus_perfusion.cli import main
from ceus_perfusion.reading.masks.rois import read_mask
from ceus_perfusion.requirements import constraints, installed_versions, unmet_requirements
from ceus_perfusion.scene import CEUSPerfusionLogic

ROOT = Path(__file__).resolve().parents[1]
CURVES = ROOT / "Testing" / "released" / "fit" / "curves.csv"
WINDOWS = {"sys_platform": "win32", "platform_machine": "AMD64"}
INTEL_MAC = {"sys_platform": "darwin", "platform_machine": "x86_64"}


def unmet(changes, platform=WINDOWS):
    others = {name: version for name, version in installed_versions().items() if "opencv" not in name}
    return list(map(str, unmet_requirements(others | changes, platform)))


def test_nothing_is_installed_where_all_is_there():
    assert unmet_requirements(installed_versions()) == []


@pytest.mark.parametrize(("installed", "platform", "wanted"), [
    ({}, WINDOWS, ["opencv-python-headless>=4.11"]),
    ({}, INTEL_MAC, ["opencv-python-headless<4.12,>=4.11"]),
    ({"opencv-python-headless": "4.13.0.90"}, INTEL_MAC, ["opencv-python-headless<4.12,>=4.11"]),
    ({"opencv-python": "4.10.0.84"}, WINDOWS, ["opencv-python>=4.11"]),
    ({"opencv-contrib-python": "4.13.0.90"}, WINDOWS, []),
    ({"opencv-python-headless": None, "simpleitk": "2.6.0rc1.dev3"}, WINDOWS, []),
    ({"opencv-python-headless": None, "pandas": "2.1.4"}, WINDOWS, ["pandas>=2.2.2"]),
])  # fmt: skip
def test_the_installer_asks_for_what_is_absent_or_does_not_serve(installed, platform, wanted):
    assert unmet(installed, platform) == wanted


def test_pip_is_kept_to_wheels_and_may_change_only_what_does_not_serve():
    installed = {"numpy": "2.4.6", "pandas": "2.1.4", "simpleitk": None, "torch": "2.9.1+cpu"}
    lines = constraints(installed, unmet_requirements(installed)).splitlines()
    assert lines == ["--only-binary :all:", "numpy==2.4.6", "torch==2.9.1+cpu"]


def test_a_folders_name_that_the_output_cannot_encode_ends_no_run(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    assert main(["fit", str(CURVES), "--out", str(tmp_path / "\u7ed3\u679c")]) == 0
    assert b"Done" in sys.stdout.buffer.getvalue() and (tmp_path / "\u7ed3\u679c" / "markers.csv").is_file()


def test_wildcards_are_expanded_as_a_shell_would(tmp_path, capsys):
    folder = tmp_path / "visit [1]"
    folder.mkdir()
    clips = [str(shutil.copy(CURVES, folder / name)) for name in ("a.dcm", "b.dcm")]
    assert cli._with_wildcards_expanded(["info", str(folder / "*.dcm")]) == ["info", *clips]
    assert main(["fit", str(folder / "a.*"), "--out", str(tmp_path / "out")]) == 0
    assert main(["fit", str(folder / "*.avi"), "--out", str(tmp_path / "out")]) == 2
    assert "*.avi" in capsys.readouterr().err


def test_given_its_address_the_extension_has_what_the_index_reads(tmp_path):
    for name in ("CMakeLists.txt", "CEUSPerfusion.json"):
        shutil.copy(ROOT / name, tmp_path)
    runpy.run_path(str(ROOT / ".ci" / "set_address.py"))["set_address"](tmp_path, "owner/SlicerName")
    literals = dict(re.findall(r'set\((\w+) "([^"$]+)"\)', (tmp_path / "CMakeLists.txt").read_text("utf-8")))
    for name in ("EXTENSION_ICONURL", "EXTENSION_SCREENSHOTURLS"):
        start, _, path = literals[name].partition("/owner/SlicerName/main/")
        assert start.startswith("https://") and (ROOT / path).is_file()
    assert literals["EXTENSION_HOMEPAGE"].startswith("https://")
    assert json.loads((tmp_path / "CEUSPerfusion.json").read_bytes())["scm_url"].endswith("/owner/SlicerName.git")


def test_a_video_and_its_masks_are_read_below_a_folder_of_any_name(tmp_path):
    plain = tmp_path / "plain"
    plain.mkdir()
    frames = np.random.default_rng(0).integers(40, 200, (6, 64, 64), np.uint8)
    video = cv2.VideoWriter(str(plain / "a.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 2, (64, 64), False)
    for frame in frames:
        video.write(frame)
    video.release()
    mask = np.pad(np.ones((20, 20), np.uint8), 22)
    for name in ("m.png", "m.nii.gz", "m.nrrd"):
        sitk.WriteImage(sitk.GetImageFromArray(mask), plain / name)
    folder = plain.rename(tmp_path / "M\u00fcller \u5f71\u50cf")
    cine = read_cine(folder / "a.avi", contrast_pane="whole")
    assert cine.frames.count == len(frames)
    for path in folder.glob("m.*"):
        np.testing.assert_array_equal(read_mask(path, cine, cine.contrast).union, mask)


def test_a_scene_of_any_name_reopens_and_a_file_that_is_no_scene_leaves_it_be(tmp_path):
    logic = CEUSPerfusionLogic()
    name = "M\u00fcller \u5f71\u50cf"
    logic.open_scene(ROOT / "Testing" / "released" / "scene.mrb")[0].rename(name)
    logic.save_scene(tmp_path / "scene.mrb")
    saved = (tmp_path / "scene.mrb").rename(tmp_path / f"{name}.mrb")
    (tmp_path / "cut.mrb").write_bytes(saved.read_bytes()[:5000])
    zipfile.ZipFile(tmp_path / "empty.mrb", "w").close()
    study = logic.open_scene(saved)[0]
    assert study.name == name and list(logic.rois(study)) and logic.compute_maps(study)
    for file, cause in (("cut", "whole .mrb"), ("empty", "holds no scene"), ("absent", "No such file")):
        with pytest.raises(InputError, match=cause):
            logic.open_scene(tmp_path / f"{file}.mrb")
    assert len(logic.studies()) == 2

"""The bubble phantom's pictures agree with the truth that it states."""

from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest
from results import refusal

from ceus_perfusion import read_cine
from ceus_perfusion.cli import main
from ceus_perfusion.simulation import BubblePhantom, Scanner, liver_phantom, mouse_phantom

STILL = {"breathing_px": 0, "rotation_deg": 0, "tissue_echo_db": None}
COARSE = BubblePhantom(frames=120, fps=2, shape=(144, 160), spacing_mm=0.25, **STILL)


def greys(phantom, frames):
    return np.stack([phantom.contrast_pane(frame, 1, False) for frame in frames])


def power(phantom, grey):
    return 10 ** (grey * phantom.dynamic_range / 2550)


def inner(mask):
    return cv2.erode(mask.astype(np.uint8), np.ones((5, 5))) > 0


@pytest.mark.parametrize("phantom", [COARSE, mouse_phantom(frames=120, fps=10, **STILL)])
@pytest.mark.parametrize("in_grey", [False, True])
def test_the_mean_of_the_bubbles_is_the_truth(phantom, in_grey):
    frames = greys(phantom, range(phantom.frames))
    signal = frames.clip(0, 255) if in_grey else power(phantom, frames)
    signal = signal - signal[:8].mean()
    truth, masks = phantom.truth(0, in_grey), phantom.masks(0)
    for name in ("viable", "tissue"):
        region = inner(masks[name])
        curve = signal[:, region].mean(axis=1)
        assert np.trapezoid(curve, phantom.times_s) == pytest.approx(truth["auc"][region].mean(), rel=0.05)
        assert phantom.times_s[curve.argmax()] == pytest.approx(truth["ttp"][region].mean(), rel=0.12)
    assert signal[:, inner(masks["core"])].mean() < 0.02 * signal[:, masks["viable"]].mean()
    assert np.isnan(truth["ttp"][inner(masks["core"])]).all()


def test_a_bubble_lingers_for_about_a_second_and_every_run_is_the_same():
    phantom = replace(COARSE, frames=600, fps=10)
    tissue = power(phantom, greys(phantom, (220, 221, 240)))[:, phantom.masks(0)["tissue"]]
    _, next_frame, after_2_s = np.corrcoef(tissue)[0]
    assert next_frame > 0.7 and abs(after_2_s) < 0.1
    assert np.array_equal(greys(phantom, [221]), greys(replace(phantom), [221]))


def test_points_and_images_shear_together_and_the_shadow_stays():
    phantom = replace(COARSE, breathing_px=5, rotation_deg=1, shear_px=24, shadow_columns=(20, 50))
    points = np.array([[20.0, 80], [120, 80]])
    moved = phantom.locate(points, 2)
    assert moved[1, 1] - moved[0, 1] > 20
    assert phantom.track(moved, 2)[5] == pytest.approx(phantom.locate(points, 5))
    for point, expected in zip(points.astype(int), moved, strict=True):
        dot = np.zeros(phantom.shape)
        dot[tuple(point)] = 1
        assert np.argwhere(phantom.in_frame(dot, 2) > 0.1).mean(axis=0) == pytest.approx(expected, abs=0.6)
    for frame in (2, 6):
        columns = phantom.b_mode_pane(frame, 1, False).mean(axis=0)
        assert columns[26:44].max() < 0.5 * columns[56:].min()


def test_a_liver_exam_keeps_its_gaps_and_its_levels(tmp_path):
    phantom = liver_phantom("metastasis", fps=1, shape=(96, 96), spacing_mm=0.3, **STILL)
    cine = read_cine(Scanner(phantom).write_dicom(tmp_path / "liver.dcm"))
    assert cine.times_s == pytest.approx(phantom.times_s)
    at_1_minute = power(phantom, greys(phantom, range(58, 64)))
    over_baseline = at_1_minute / power(phantom, greys(phantom, [0])).mean()
    for name, expected_db in {"tissue": 30, "lesion": 20}.items():
        level = over_baseline[:, inner(phantom.masks(0)[name])].mean()
        assert 10 * np.log10(level) == pytest.approx(expected_db, abs=1.5)


@pytest.mark.parametrize("option", ["--cases", "--trial"])
def test_a_simulated_cohort_lists_its_files_and_has_a_limit(option, tmp_path, capsys):
    assert main(["demo", option, "1", "--out", str(tmp_path)]) == 0
    manifest = pd.read_csv(tmp_path / "manifest.csv")
    assert len(manifest) and all((tmp_path / cine).is_file() for cine in manifest.cine)
    assert f"{option} is 0" in refusal(capsys, "demo", option, 0, out=tmp_path)

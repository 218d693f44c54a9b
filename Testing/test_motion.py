from dataclasses import replace

import cv2
import numpy as np
import pytest
from results import SCANNER

from ceus_perfusion import read_cine
from ceus_perfusion.core.runs import runs
from ceus_perfusion.motion import follow, quality, region_around, rejection
from ceus_perfusion.reading import ArrayFrames, Pane
from ceus_perfusion.reading.acquiring import acquisition_of
from ceus_perfusion.settings import MotionSettings
from ceus_perfusion.simulation import Phantom, Scanner


def followed(cine, mask, kind="rigid"):
    return follow(acquisition_of(cine), region_around([mask]), MotionSettings(motion=kind))


def errors_px(case, kind="rigid", cine=None):
    phantom, centre = case.phantom, [case.phantom.shape[1] / 2, case.phantom.shape[0] / 2, 1]
    motion = followed(cine or read_cine(case.cine), phantom.lesion(case.frame), kind)
    true = np.array(
        [phantom.motion(each) @ np.linalg.solve(phantom.motion(case.frame), centre) for each in range(phantom.frames)]
    )
    return np.hypot(*(motion.track(np.array([centre[1::-1]]))[:, 0, ::-1] - true[:, :2]).T)


@pytest.mark.parametrize("kind", ["rigid", "translation", "affine", "kcf"])
def test_breathing_is_followed_to_a_fifth_of_a_pixel(simulated, kind):
    assert errors_px(simulated(), kind).mean() < 0.2


def test_a_still_fan_edge_and_overlays_do_not_hold_the_tissue_back(simulated):
    assert errors_px(simulated(Scanner(Phantom(frames=80, fps=2, breathing_px=15), fan=True))).max() < 0.4


def test_a_fan_edge_is_not_taken_for_tissue_that_deforms(simulated):
    case = simulated(Scanner(Phantom(frames=80, fps=2, breathing_px=15), fan=True))
    assert followed(read_cine(case.cine), case.phantom.lesion(case.frame), "auto").tracking.method == "rigid"


def test_a_b_mode_pane_at_another_scale_serves_too(simulated):
    cine = read_cine(simulated().cine)
    b_mode, frames = Pane(0, 0, 120, 108, "b-mode", (1 / 3, 1 / 3)), list(cine.frames.stream(range(240)))
    masks = [cine.scanned.astype(np.uint8), cine.overlay.astype(np.uint8)]
    for image in (*frames, *masks):
        b_mode.crop(image)[:] = cv2.resize(cine.b_mode.crop(image), (120, 108), interpolation=cv2.INTER_AREA)
    scaled = replace(
        cine, frames=ArrayFrames(frames), panes=(b_mode, cine.contrast), scanned=masks[0] > 0, overlay=masks[1] > 0
    )
    assert errors_px(simulated(), cine=scaled).mean() < 0.25


def test_contrast_alone_is_followed_while_bright_and_left_alone_while_dark(simulated):
    case = simulated(Scanner(Phantom(frames=160, fps=4), contrast_side="whole"))
    motion = followed(read_cine(case.cine), case.phantom.lesion(case.frame))
    assert np.median(errors_px(case)[45:80]) < 1.2
    assert np.abs(motion.track(np.array([[128, 128]]))[:20] - 128).max() == 0
    assert not motion.quality.out_of_plane.any()


def test_other_planes_are_dropped_unless_restored(simulated, tmp_path):
    case = simulated(replace(SCANNER, out_of_plane=tuple(range(100, 125))))
    dropped, restored = (
        case.maps(tmp_path / name, *options)
        for name, options in (("a", ()), ("b", ("--include", "100-104", "--exclude", "7")))
    )
    assert dropped.table("motion").query("used == 0").frame.tolist() == list(range(100, 125))
    assert restored.table("motion").query("used == 0").frame.tolist() == [7, *range(105, 125)]
    assert case.error(dropped, "auc") < 0.04


def test_a_flash_is_told_from_a_short_bolus():
    times_s = np.arange(300) / 10
    bolus = 20 + 150 * np.exp(-(((times_s - 10) / 0.8) ** 2)) + np.random.default_rng(0).normal(0, 0.3, 300)
    refill = 20 + 80 * -np.expm1(-(times_s % 10) / 2) + 140 * (times_s % 10 > 9.65)
    assert not rejection.flashes(bolus, times_s).any()
    assert runs(rejection.flashes(refill, times_s)).tolist() == [[97, 100], [197, 200]]


def test_lossy_copies_are_repeats_and_black_frames_are_not():
    changes, levels = np.tile([9.0, 0.2, 0.3], 8), np.full(24, 50.0)
    assert np.flatnonzero(~rejection.repeats(changes, levels)).tolist() == list(range(0, 24, 3))
    assert not rejection.repeats(np.r_[9.0, 9, 0, 0, 0, 0, 9], np.zeros(7)).any()


def test_a_real_breathing_liver_is_followed_to_11_pixels(real_data):
    masks = [cv2.imread(str(path), 0) > 0 for path in sorted((real_data / "liver-breathing-masks").iterdir())]
    centroids = np.array([np.argwhere(mask).mean(axis=0) for mask in masks])
    motion = followed(read_cine(real_data / "liver-breathing", fps=1, reference_frame=20), masks[20])
    assert np.hypot(*(motion.track(centroids[20:21])[:, 0] - centroids).T).mean() < 11
    assert motion.quality.out_of_plane.mean() < 0.25


def test_with_contrast_alone_only_a_dip_is_out_of_plane():
    times_s, similarity = np.arange(400) / 10, np.full(400, 0.9)
    similarity[:15] = similarity[100:120] = similarity[390:] = 0.05
    assert runs(quality.dips(similarity, times_s)).tolist() == [[100, 120]]

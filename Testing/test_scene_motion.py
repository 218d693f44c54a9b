"""ROIs ride on the tissue, and the tissue stands still in corrected playback, whatever kind the transform is."""

import numpy as np
import pytest

from ceus_perfusion import InputError
from ceus_perfusion.scene import CEUSPerfusionLogic, playback
from ceus_perfusion.scene.volumes import pixels_to_ras, ras_to_pixels

POINTS = np.random.default_rng(0).uniform(5, 138, (50, 2))


@pytest.fixture
def logic():
    return CEUSPerfusionLogic()


def carried(study, points, frame):
    pane = study.cine.contrast
    return ras_to_pixels(study.cine, pane, playback.carrier(study, frame)(pixels_to_ras(study.cine, pane, points)))


def test_a_field_is_played_corrected_also_after_reopening(logic, simulated, tmp_path):
    def track(points):
        waves = np.sin(2 * np.pi * points[:, ::-1] / 150)
        return np.stack([points + (frame % 5) * 2 * waves for frame in range(240)])

    study = logic.load_cine(simulated().cine)
    playback.store_displacements(study, playback.displacements_of(track, study.cine.contrast.shape))
    logic.show_frame(study, 3, corrected=True)
    logic.save_scene(tmp_path / "scene.mrb")
    (study,) = logic.open_scene(tmp_path / "scene.mrb")
    assert playback.is_corrected(study)
    logic.show_frame(study, 4, corrected=True)
    sampled_at = study.get("playback 1").GetParentTransformNode().GetTransformFromParent()
    pane = study.cine.contrast
    shown = [sampled_at.TransformPoint(point) for point in pixels_to_ras(study.cine, pane, POINTS)]
    assert np.abs(track(POINTS)[4] - POINTS).max() > 7
    np.testing.assert_allclose(ras_to_pixels(study.cine, pane, shown), track(POINTS)[4], atol=0.2)
    np.testing.assert_allclose(carried(study, POINTS, 4), track(POINTS)[4], atol=0.2)


@pytest.mark.parametrize("motion", ["rigid", "deformable"])
def test_an_roi_drawn_on_any_frame_lies_on_its_tissue_and_rides_back(logic, simulated, motion):
    case = simulated()
    study = logic.load_cine(case.cine, motion=motion)
    centres = np.array([np.argwhere(case.phantom.lesion(frame)).mean(axis=0) for frame in range(20)])
    truth = np.argwhere(case.phantom.lesion(case.frame)).mean(axis=0)
    far = int(np.linalg.norm(centres - truth, axis=1).argmax())
    logic.add_segment(study, mask=case.phantom.lesion(far), frame=far, name="lesion")
    centre = np.argwhere(logic.rois(study)["lesion"]).mean(axis=0)
    assert np.linalg.norm(centres[far] - truth) > 4
    assert centre == pytest.approx(truth, abs=0.7)
    logic.compute_curves(study)
    assert carried(study, [centre], far)[0] == pytest.approx(centres[far], abs=0.7)


def test_a_correction_moves_the_roi_on_its_frame_and_its_neighbours(logic, simulated):
    study = logic.load_cine(simulated().cine)
    logic.compute_curves(study, logic.load_roi(study, simulated().roi))
    before = np.array([carried(study, [(72, 80)], frame)[0] for frame in (150, 152, 200)])
    logic.correct_tracking(study, 150, (72, 80), before[0] + (6, 0))
    logic.compute_curves(study)
    after = np.array([carried(study, [(72, 80)], frame)[0] for frame in (150, 152, 200)])
    own, near, far = (after - before)[:, 0]
    assert (own, far) == pytest.approx((6, 0), abs=0.1) and 1 < near < 6
    with pytest.raises(InputError, match="reference frame"):
        logic.correct_tracking(study, study.cine.reference_frame, (72, 80), (70, 80))

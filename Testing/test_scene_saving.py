"""No number changes when a scene is saved or opened, whichever version saved it."""

from pathlib import Path

import numpy as np
import pydicom
import pytest
import slicer
from numpy.testing import assert_array_equal, assert_equal

from ceus_perfusion import InputError
from ceus_perfusion.scene import CEUSPerfusionLogic, display, drawing, inputs, nodes, segments, tables
from ceus_perfusion.scene.bundle import open_bundle
from ceus_perfusion.scene.history import History
from ceus_perfusion.scene.nodes import Kind
from ceus_perfusion.scene.results import Result
from ceus_perfusion.scene.scenarios import assert_agrees_with_the_command
from ceus_perfusion.scene.segments import Role
from ceus_perfusion.scene.steps import run
from ceus_perfusion.simulation import Phantom, Scanner

RELEASED = Path(__file__).parent / "released"
SMALL = Scanner(Phantom(frames=60, fps=1, shape=(80, 80), spacing_mm=0.4, breathing_px=3))


@pytest.fixture
def logic():
    return CEUSPerfusionLogic()


def values(node):
    return slicer.util.arrayFromVolume(node)[0].copy()


def cells(node):
    table = node.GetTable()
    columns = [table.GetColumn(index) for index in range(table.GetNumberOfColumns())]
    return {each.GetName(): [each.GetValue(row) for row in range(table.GetNumberOfRows())] for each in columns}


def everything(study):
    return {
        "name": study.name,
        "settings": study.settings,
        "warnings": study.warnings,
        "stale": inputs.stale_results(study),
        "drawings": [(each.name, each.role, segments.mask_of(study, each)) for each in segments.segments_of(study)],
        "maps": {key.name: values(study.get(key)) for key in study.keys(Kind.MAP)},
        "tables": {key.name: cells(study.get(key)) for key in study.keys(Kind.TABLE)},
        "copied": {key.name: tables.as_text(study.get(key)) for key in study.keys(Kind.TABLE)},
    }


def test_every_number_is_the_same_before_saving_after_it_and_after_reopening(logic, simulated, tmp_path):
    case = simulated(SMALL)
    narrower = pydicom.dcmread(case.cine)  # its B-mode pane has other pixels than its contrast pane
    narrower.SequenceOfUltrasoundRegions[0].PhysicalDeltaX *= 0.9
    narrower.SequenceOfUltrasoundRegions[0].PhysicalDeltaY *= 0.9
    narrower.save_as(tmp_path / "narrower.dcm")
    for cine, name in ((case.cine, 'Müller/1: <a> "b" 50%; 肝'), (tmp_path / "narrower.dcm", "second")):
        study = logic.load_cine(cine, reference_roi=case.reference, dynamic_range=50.123456789)
        study.rename(name)
        logic.add_segment(study, mask=case.core, name="=core | 1:2; 100%")
        logic.add_segment(study)
        logic.add_segment(study, mask=case.phantom.lesion(case.frame) & ~case.core, name='rim "é"')
        logic.load_scribbles(study, case.scribbles)
        logic.outline_lesion(study)
        logic.correct_tracking(study, 40, (40, 40), (41.5, 38))
        logic.compute_maps(study)
        logic.measure_lesion(study)
    assert not study.cine.b_mode.is_twin_of(study.cine.contrast)
    before = [everything(study) for study in logic.studies()]
    logic.save_scene(tmp_path / "scene.mrb")
    assert_equal([everything(study) for study in logic.studies()], before)
    reopened = logic.open_scene(tmp_path / "scene.mrb")
    assert_equal([everything(study) for study in reopened], before)
    for study in reopened:
        logic.compute_maps(study)
        logic.measure_lesion(study)
    assert_equal([everything(study) for study in reopened], before)
    assert before[0]["stale"] == []


def test_a_maps_range_and_palette_survive_a_save_and_a_recompute_in_the_same_unit(logic, simulated, tmp_path):
    study = logic.load_cine(simulated(SMALL).cine)
    maps = logic.compute_maps(study, logic.load_roi(study, simulated(SMALL).roi))
    for name in ("ttp", "peak"):
        display.set_range(maps[name], 5, 25)
    display.set_palette(maps["ttp"], "turbo")
    logic.save_scene(tmp_path / "scene.mrb")
    (study,) = logic.open_scene(tmp_path / "scene.mrb")
    maps = logic.compute_maps(study, dynamic_range=50)
    assert (display.range_of(maps["ttp"]), display.palette_of(maps["ttp"])) == ((5, 25), "turbo")
    assert display.has_automatic_range(maps["peak"]) and display.has_automatic_range(maps["rise_time"])


def test_a_released_scene_opens_whole_and_says_which_results_are_of_the_old_methods(logic, tmp_path):
    expected = np.load(RELEASED / "scene.npz")
    first, second = logic.open_scene(RELEASED / "scene.mrb")
    for index, study in enumerate((first, second)):
        assert_array_equal(values(study.get("map ttp")), expected[f"ttp {index}"])
        assert_array_equal(list(logic.rois(study).values()), expected[f"rois {index}"])
    assert_array_equal(list(logic.outlines(first).values()), expected["outlines"])
    assert first.settings.given() == {"window": 25}, "what was a default then is today's default now"
    assert second.settings.given() == {"model": "lognormal", "interval": 2, "exclude": (3,)}
    to_reference = first.get("playback 1").GetParentTransformNode().GetTransformToParent()
    assert to_reference.TransformPoint(-16, -16, 0) == pytest.approx(expected["corrected point"], abs=1e-3)

    assert "another version's methods: the curves, the maps, the lesion features." in first.warnings[0]
    logic.compute_curves(first)
    assert "another version's methods: the maps, the lesion features." in first.warnings[0]
    assert logic.measure_lesion(first)["contrast_area"] == expected["contrast_area"]
    logic.save_scene(tmp_path / "again.mrb")
    first, second = logic.open_scene(tmp_path / "again.mrb")
    assert "another version's methods: the maps." in first.warnings[0]
    logic.compare(first, second, tmp_path / "both")  # which computes both anew
    assert not any("another version" in warning for study in (first, second) for warning in study.warnings)
    assert np.nanmedian(values(first.get("map ttp"))) == pytest.approx(np.nanmedian(expected["ttp 0"]), abs=0.7)


def test_a_released_study_without_its_frames_does_not_keep_the_other_from_opening(logic):
    open_bundle(logic.scene, RELEASED / "scene.mrb")
    logic.scene.RemoveNode(logic.scene.GetFirstNodeByName("CEUS scanned area"))
    first, second = logic.studies()
    assert list(logic.rois(second)) == ["ROI 1", "ROI 2"]
    with pytest.raises(InputError, match="missing from the scene"):
        logic.compute_maps(first)


def test_a_later_versions_scene_is_refused(logic, simulated):
    logic.load_cine(simulated(SMALL).cine).node.SetParameter("format_version", "99")
    with pytest.raises(InputError, match="later CEUSPerfusion"):
        CEUSPerfusionLogic(logic._host.application).studies()


def test_a_study_follows_what_another_logic_object_did_to_it(logic, simulated):
    study = logic.load_cine(simulated(SMALL).cine)
    assert study.cine.times_s[2] == 2
    other = CEUSPerfusionLogic(logic._host.application)
    other.configure(other.studies()[0], fps=2)
    assert study.cine.times_s[2] == 1


def test_results_are_stale_just_while_their_own_inputs_differ(logic, simulated):
    case = simulated(SMALL)
    study = logic.load_cine(case.cine)
    logic.compute_maps(study, logic.load_roi(study, case.roi))
    logic.measure_lesion(study)
    logic.configure(study, hot_spot=3)
    assert inputs.stale_results(study) == [Result.LESION]
    logic.configure(study, hot_spot=None, model="ldrw")
    assert inputs.stale_results(study) == [Result.CURVES, Result.MAPS]
    logic.configure(study, model=None, export="dicom")
    assert inputs.stale_results(study) == []


@pytest.mark.parametrize("seed", [0, 1])
def test_after_any_run_of_actions_the_scene_agrees_with_the_command(logic, simulated, tmp_path, seed):
    """The same as the desktop's sitting of random actions, without the mouse."""
    random = np.random.default_rng(seed)
    cine = simulated(SMALL).cine
    for _ in range(2):
        logic.load_roi(logic.load_cine(cine), simulated(SMALL).roi)
    histories = {}

    def disc():
        centre = random.uniform(25, 55, 2)
        return drawing.polygon_mask((80, 80), drawing.ellipse_in(centre - 9, centre + 9))

    def any_segment(study):
        listed = segments.segments_of(study, Role.ROI)
        return listed[random.integers(len(listed))]

    edits = [
        lambda study: logic.add_segment(study, Role.ROI, disc(), frame=int(random.integers(60))),
        lambda study: logic.add_segment(study, Role.REFERENCE, disc()),
        lambda study: run(drawing.paint(study, any_segment(study), disc()), print),
        lambda study: drawing.move(study, any_segment(study), random.uniform(-4, 4, 2)),
        lambda study: drawing.copy_as_roi(study, any_segment(study)),
    ]
    others = [
        lambda study: histories[study].undo(),
        lambda study: histories[study].redo(),
        lambda study: logic.set_frames_used(study, [int(random.integers(30, 60))], False),
        logic.compute_curves,
        lambda study: logic.save_scene(tmp_path / "scene.mrb"),
        lambda study: (logic.save_scene(tmp_path / "scene.mrb"), logic.open_scene(tmp_path / "scene.mrb")),
    ]
    for action in random.permutation([*edits, *edits, *others, *others[:-1]]):
        study = logic.studies()[random.integers(2)]
        history = histories.setdefault(study, History(study))
        drawn = logic.rois(study)
        if action in edits:
            history.remember()
        action(study)
        if action in edits:
            edited = logic.rois(study)
            history.undo()
            assert_equal(logic.rois(study), drawn)
            history.redo()
            assert_equal(logic.rois(study), edited)
    for index, study in enumerate(logic.studies()):
        logic.compute_maps(study)
        assert study.get(nodes.MARKERS_TABLE).GetNumberOfRows() >= len(logic.rois(study))
        assert_agrees_with_the_command(study, cine, tmp_path / str(index))

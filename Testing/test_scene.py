import numpy as np
import pandas as pd
import pytest
import slicer
from results import run, save_mask

from ceus_perfusion import InputError, read_cine
from ceus_perfusion.errors import Cancelled
from ceus_perfusion.scene import CEUSPerfusionLogic
from ceus_perfusion.scene.display import palette_of
from ceus_perfusion.scene.scenarios import SCENARIOS, a_cohort_trains_a_model_that_scores_a_new_case
from ceus_perfusion.writing.images import write_image


@pytest.mark.parametrize(
    "scenario", [each for each in SCENARIOS if each is not a_cohort_trains_a_model_that_scores_a_new_case]
)
def test_the_self_test_passes_on_slicer_core(scenario, tmp_path, capfd):
    scenario(CEUSPerfusionLogic(), tmp_path)
    assert capfd.readouterr().err == ""


@pytest.fixture
def logic():
    return CEUSPerfusionLogic()


def values(node):
    return slicer.util.arrayFromVolume(node)[0].copy()


def test_maps_have_a_unit_a_legend_and_one_folder(logic, simulated):
    study = logic.load_cine(simulated().cine)
    nodes = logic.compute_maps(study, logic.load_roi(study, simulated().roi), model="ldrw")
    hierarchy = logic.scene.GetSubjectHierarchyNode()
    assert [palette_of(nodes[name]) for name in ("ttp", "peak", "wash_out")] == [
        "plasma reversed",
        "viridis",
        "viridis reversed",
    ]
    assert nodes["ttp"].GetVoxelValueUnits().GetCodeValue() == "s"
    assert slicer.vtkSlicerColorLogic.GetColorLegendDisplayNode(nodes["ttp"]).GetTitleText() == "Time to peak (s)"
    assert {
        hierarchy.GetItemName(hierarchy.GetItemParent(hierarchy.GetItemByDataNode(node))) for node in nodes.values()
    } == {study.name}
    logic.compute_maps(study, model="emg")
    assert not logic.scene.IsNodePresent(nodes["ldrw_kappa"])
    times_s, samples, fitted = logic.pixel_curve(study, 72, 80)
    assert (
        abs(times_s[fitted.argmax()] - values(nodes["ttp"])[72, 80]) < 1 and np.corrcoef(samples, fitted)[0, 1] > 0.95
    )
    assert logic.pixel_curve(study, 0, 0) is None


def test_overlapping_rois_keep_their_pixels_and_no_result_depends_on_the_order_of_edits(logic, simulated):
    case, study, fresh = simulated(), logic.load_cine(simulated().cine), logic.load_cine(simulated().cine)
    whole = case.phantom.lesion(case.frame)
    logic.add_segment(study, mask=case.core)
    logic.compute_maps(study)
    for each, masks in ((study, [whole]), (fresh, [case.core, whole])):
        for mask in masks:
            logic.add_segment(each, mask=mask)
    np.testing.assert_array_equal(list(logic.rois(study).values()), [case.core, whole])
    np.testing.assert_array_equal(values(logic.compute_maps(study)["auc"]), values(logic.compute_maps(fresh)["auc"]))


def test_anyones_segmentation_serves_as_an_roi(logic, simulated, tmp_path):
    study = logic.load_cine(simulated().cine)
    write_image(tmp_path / "roi.nrrd", simulated().core.astype(np.uint8), (0.25, 0.25), 0)
    node, storage = (logic.scene.AddNewNodeByClass(f"vtkMRMLSegmentation{kind}") for kind in ("Node", "StorageNode"))
    storage.SetFileName(str(tmp_path / "roi.nrrd"))
    assert storage.ReadData(node)
    np.testing.assert_array_equal(np.isfinite(values(logic.compute_maps(study, node)["peak"])), simulated().core)


def test_drawings_are_never_laid_on_another_frame(logic, simulated):
    study = logic.load_cine(simulated().cine)
    roi = logic.load_roi(study, simulated().roi)
    with pytest.raises(InputError, match="drawn on frame"):
        logic.configure(study, reference_frame=3)
    with pytest.raises(InputError, match="drawn on frame"):
        logic.compute_maps(logic.load_cine(simulated().cine, reference_frame=3), roi)


def test_a_reopened_scene_is_corrected_without_its_file_and_exports_dicom_with_it(logic, simulated, tmp_path):
    study = logic.load_cine(simulated().cine, contrast_pane="left", fps=2)
    logic.load_roi(study, simulated().roi)
    logic.save_scene(tmp_path / "scene.mrb")
    (study,) = logic.open_scene(tmp_path / "scene.mrb")
    logic.swap_panes(study)
    assert np.nanmedian(values(logic.compute_maps(study, fps=4)["ttp"])) == pytest.approx(14, abs=0.5)
    with pytest.raises(InputError, match="attach_source"):
        logic.export_maps(study, tmp_path / "out", export="dicom")
    logic.attach_source(study, simulated().cine)
    logic.export_maps(study, tmp_path / "out")
    assert (tmp_path / "out" / "dicom" / "ttp.dcm").is_file()


def test_a_cancelled_load_leaves_nothing_behind(logic, simulated):
    def progress(stage, fraction):
        if stage == "Loading frames" and fraction:
            raise Cancelled

    with pytest.raises(Cancelled):
        logic.load_cine(simulated().cine, progress=progress)
    assert (logic.studies(), logic.scene.GetNumberOfNodesByClass("vtkMRMLVolumeNode")) == ([], 0)


def test_corrected_playback_puts_the_tissue_back(logic, simulated):
    case, study = simulated(), logic.load_cine(simulated().cine)
    logic.compute_curves(study, logic.load_roi(study, case.roi))
    logic.show_frame(study, 4, corrected=True)
    moved = case.phantom.motion(4) @ np.linalg.solve(case.phantom.motion(case.frame), [80, 72, 1])
    shown = (
        study.get("playback 1")
        .GetParentTransformNode()
        .GetMatrixTransformToParent()
        .MultiplyPoint([*(-0.25 * moved[:2]), 0, 1])
    )
    assert shown[:2] == pytest.approx((-20, -18), abs=0.06)


def test_tables_and_visits_are_analysed_from_the_logic(logic, simulated, tmp_path):
    simulated().maps(tmp_path / "visit")
    assert "roi_mean" in logic.fit_table(tmp_path / "visit" / "tic.csv", tmp_path / "fit").markers["curve"]
    assert set(logic.compare(tmp_path / "visit", tmp_path / "visit", tmp_path / "both").table["change"]) == {0}
    assert logic.summary_table().GetCellText(0, 1) == "peak"


def test_a_cohort_trains_models_of_any_classes_and_covariates_that_score_a_study_with_their_settings(logic, tmp_path):
    a_cohort_trains_a_model_that_scores_a_new_case(logic, tmp_path)
    voxels = pd.read_csv(tmp_path / "cohort" / "voxels.csv").iloc[::20]
    voxels["response"] = voxels.pop("label").map({"benign": "none", "malignant": "a lot"})
    voxels["age"] = voxels.patient.str[-1].astype(int) + 50
    voxels.to_csv(tmp_path / "voxels.csv", index=False)
    question = {"outcome": "response", "positive": "a lot", "covariates": "age", "classifier": "logistic"}
    model = logic.train(tmp_path / "voxels.csv", "voxel", tmp_path / "model", **question).model_path
    study = logic.load_cine(tmp_path / "cines" / "sim001" / "cine.dcm", dynamic_range=50, interval=3)
    logic.load_roi(study, tmp_path / "cines" / "sim001" / "roi.nrrd")
    prediction = logic.predict(model, study, tmp_path / "score", covariates={"age": "51"})
    (role,) = study.roles("map ")
    assert study.get(role).GetDescription() == "Probability of a lot\n(simulated model)"
    np.testing.assert_array_equal(values(study.get(role)), prediction.malignancy)
    assert study.settings.given() == {"dynamic_range": 50, "interval": 3}


def test_a_still_is_outlined_measured_and_added_to_a_cohort(logic, simulated, tmp_path):
    case, cine = simulated(), read_cine(simulated().cine)
    study = logic.load_cine(save_mask(tmp_path / "still.png", cine.b_mode.crop(cine.grey(case.frame))), spacing=0.25)
    logic.load_scribbles(study, case.scribbles)
    logic.outline_lesion(study)
    features = logic.measure_lesion(study)
    logic.add_to_cohort(study, tmp_path / "cases.csv", "a", "1", "benign")
    with pytest.raises(InputError, match="already has"):
        logic.add_to_cohort(study, tmp_path / "cases.csv", "A", "2")
    logic.add_to_cohort(study, tmp_path / "cases.csv", "b", "1")
    table = run("cohort", tmp_path / "cases.csv", out=tmp_path / "out").table("lesions")
    assert (len(features), table.bmode_area.tolist()) == (38, pytest.approx([features["bmode_area"]] * 2))


@pytest.mark.parametrize("kind, channels", [("Scalar", 1), ("Vector", 3)])
def test_anyones_sequence_loads_with_its_own_frames_and_times(logic, simulated, kind, channels):
    cine = read_cine(simulated().cine)
    frames = list(cine.frames.stream(range(cine.frames.count)))
    sequence, volume = slicer.vtkMRMLSequenceNode(), getattr(slicer, f"vtkMRML{kind}VolumeNode")()
    sequence.SetName("theirs")
    sequence.SetIndexUnit("ms")
    for time_s, frame in zip(cine.times_s, frames, strict=True):
        slicer.util.updateVolumeFromArray(volume, np.dstack([frame] * 3)[None] if channels == 3 else frame[None])
        sequence.SetDataNodeAtValue(volume, f"{1000 * time_s}")
    loaded = logic.load_sequence(sequence).cine
    np.testing.assert_allclose(loaded.times_s, cine.times_s)
    np.testing.assert_array_equal(
        [loaded.contrast.crop(frame) for frame in loaded.frames.stream(range(len(frames)))],
        [loaded.picture(loaded.contrast, frame) for frame in frames],
    )


def test_a_sequence_without_pixels_is_refused(logic):
    sequence = slicer.vtkMRMLSequenceNode()
    sequence.SetDataNodeAtValue(slicer.vtkMRMLScalarVolumeNode(), "0")
    with pytest.raises(InputError, match="not a sequence of 2D images"):
        logic.load_sequence(sequence)


def test_saving_a_scene_keeps_its_rois_apart(logic, simulated, tmp_path):
    case = simulated()
    study = logic.load_cine(case.cine)
    masks = [case.core, case.phantom.normal_tissue(case.frame)]
    for mask in masks:
        logic.add_segment(study, mask=mask)
    logic.save_scene(tmp_path / "study.mrb")
    np.testing.assert_array_equal(list(logic.rois(study).values()), masks)
    (reopened,) = logic.open_scene(tmp_path / "study.mrb")
    np.testing.assert_array_equal(list(logic.rois(reopened).values()), masks)

"""The self-test: each scenario checks the logic against the simulator's truth, in Slicer and under slicer-core."""

import csv
import zipfile
from pathlib import Path
from typing import Any

import nrrd
import numpy as np
import slicer
from numpy.testing import assert_allclose, assert_array_equal, assert_array_less, assert_equal

from ..api.maps import perfusion_maps
from ..simulation import Phantom, Scanner
from ..workflows.demo import cohort_phantom, simulate_cohort
from ..writing.images import write_image
from . import nodes, perfusion, segments, tables
from .logic import CEUSPerfusionLogic
from .nodes import Kind
from .segments import Role
from .study import Study

PHANTOM = Phantom(frames=240, fps=4, shape=(160, 176), spacing_mm=0.2)
_NAME = "DOE^JANE"


def _loaded(logic: CEUSPerfusionLogic, folder: Path, phantom: Phantom = PHANTOM) -> tuple[Study, Path]:
    study = logic.load_cine(Scanner(phantom, patient_name=_NAME).write_dicom(folder / "doe_jane.dcm"))
    frame = study.cine.reference_frame
    write_image(folder / "roi.nrrd", phantom.lesion(frame).astype(np.uint8), (phantom.spacing_mm,) * 2, frame)
    return study, folder / "roi.nrrd"


def _scribble(logic: CEUSPerfusionLogic, study: Study, phantom: Phantom) -> None:
    for role, label in ((Role.INSIDE, 1), (Role.OUTSIDE, 2)):
        logic.add_segment(study, role, phantom.scribbles(study.cine.reference_frame) == label)
    logic.outline_lesion(study)


def _values(node: Any) -> np.ndarray:
    return slicer.util.arrayFromVolume(node)[0].copy()


def assert_agrees_with_the_command(study: Study, cine: Path, folder: Path) -> None:
    """The study's maps and markers are those of the API, given the cine's file and the study's masks and settings."""
    arguments = perfusion.arguments_of(study)
    arguments["cine"] = cine
    result = perfusion_maps(**arguments)
    assert_equal({key.name: _values(study.get(key)) for key in study.keys(Kind.MAP)}, dict(result.maps))
    result.save(folder)
    with (folder / "markers.csv").open(encoding="utf-8-sig", newline="") as file:
        written = list(csv.reader(file))
    copied = tables.as_text(study.get(nodes.MARKERS_TABLE))
    assert_equal(list(csv.reader(copied.splitlines(), csv.excel_tab)), written)


def maps_match_the_truth(logic: CEUSPerfusionLogic, folder: Path) -> None:
    study, roi = _loaded(logic, folder)
    sequence = study.get("sequence 1")
    assert_equal((sequence.GetIndexUnit(), float(sequence.GetNthIndexValue(10))), ("s", 2.5))
    assert_allclose(sequence.GetNthDataNode(0).GetSpacing()[:2], 0.2)
    maps = logic.compute_maps(study, logic.load_roi(study, roi))
    truth = PHANTOM.truth(study.cine.reference_frame)
    core = PHANTOM.lesion(study.cine.reference_frame, 0.85)
    for name, tolerance in {"peak": 0.04, "ttp": 0.03, "wash_in": 0.12, "auc": 0.04}.items():
        assert_array_less(np.median(np.abs(_values(maps[name]) / truth[name] - 1)[core]), tolerance, name)
    assert_equal(np.isfinite(_values(maps["peak"])), PHANTOM.lesion(study.cine.reference_frame))
    again = logic.compute_maps(study, model="lognormal")
    assert_equal(again["ttp"].GetID(), maps["ttp"].GetID())


def exports_equal_the_command_and_lie_on_the_cine(logic: CEUSPerfusionLogic, folder: Path) -> None:
    study, roi = _loaded(logic, folder)
    logic.export_maps(study, folder / "scene", logic.load_roi(study, roi), dynamic_range=50)
    perfusion_maps(folder / "doe_jane.dcm", roi, **study.settings.given()).save(folder / "command")
    for name in ("markers.csv", "tic.csv", "motion.csv", "summary.json"):
        assert_equal((folder / "scene" / name).read_text("utf-8"), (folder / "command" / name).read_text("utf-8"))
    assert_array_equal(*(nrrd.read(str(folder / way / "maps" / "auc.nrrd"))[0] for way in ("scene", "command")))
    loaded = slicer.vtkMRMLScalarVolumeNode()
    storage = slicer.vtkMRMLVolumeArchetypeStorageNode()
    storage.SetFileName(str(folder / "scene" / "maps" / "ttp.nrrd"))
    assert_equal(logic.scene.AddNode(storage).ReadData(logic.scene.AddNode(loaded)), 1)
    assert_array_equal(_values(loaded), _values(study.get("map ttp")))
    bounds = np.zeros((2, 6))
    loaded.GetRASBounds(bounds[0])
    study.get("playback 1").GetRASBounds(bounds[1])
    assert_allclose(bounds[0], bounds[1], atol=1e-6)


def a_saved_scene_computes_again_without_its_file(logic: CEUSPerfusionLogic, folder: Path) -> None:
    study, roi = _loaded(logic, folder)
    before = _values(logic.compute_maps(study, logic.load_roi(study, roi), model="ldrw", interval=0.5)["ttp"])
    logic.save_scene(folder / "saved.mrb")
    with zipfile.ZipFile(folder / "saved.mrb") as bundle:
        assert_equal([name for name in bundle.namelist() if b"jane" in (name.encode() + bundle.read(name)).lower()], [])
    logic.scene.Clear(False)
    (study,) = logic.open_scene(folder / "saved.mrb")
    assert_equal((study.source, study.settings.model, study.settings.interval), (None, "ldrw", 0.5))
    assert_array_equal(_values(study.get("map ttp")), before)
    assert_array_equal(_values(logic.compute_maps(study)["ttp"]), before)


def scribbles_give_outlines_and_features(logic: CEUSPerfusionLogic, folder: Path) -> None:
    study, _ = _loaded(logic, folder)
    frame = study.cine.reference_frame
    _scribble(logic, study, PHANTOM)
    for outline in logic.outlines(study).values():
        assert_array_less(
            0.93, 2 * (outline & PHANTOM.lesion(frame)).sum() / (outline.sum() + PHANTOM.lesion(frame).sum())
        )
    features = logic.measure_lesion(study)
    assert_equal(np.isfinite(list(features.values())).sum(), 86)
    assert_allclose(features["contrast_area"], PHANTOM.lesion(frame).sum() * 0.2**2, rtol=0.08)
    (hot_spot,) = segments.masks_of(study, Role.HOT_SPOT).values()
    assert_array_less(0.2 * np.hypot(*(np.argwhere(hot_spot).mean(axis=0) - PHANTOM.hot_spot(frame))), 1)


def a_cohort_trains_a_model_that_scores_a_new_case(logic: CEUSPerfusionLogic, folder: Path, cases: int = 10) -> None:
    simulate_cohort(cases, folder / "cines")
    assert_equal(logic.run_cohort(folder / "cines" / "manifest.csv", folder / "cohort").failures, [])
    study, _ = _loaded(logic, folder, cohort_phantom(100))
    _scribble(logic, study, cohort_phantom(100))
    for recipe in ("lesion", "voxel"):
        model = str(logic.train(folder / "cohort" / f"{recipe}s.csv", recipe, folder / recipe).model_path)
        prediction = logic.predict(model, study, folder / f"{recipe} prediction")
        assert_equal((prediction.model.simulated, list(prediction.cases["predicted"])), (True, ["malignant"]))
    assert_array_less(0.5, np.nanmean(_values(study.get("map malignancy"))))
    logic.add_to_cohort(study, folder / "own.csv", "007", "=p1", "M")
    assert_equal(logic.run_cohort(folder / "own.csv", folder / "own").failures, [])
    with (folder / "own" / "lesions.csv").open(encoding="utf-8") as file:
        (row,) = csv.DictReader(file)
    assert_equal((row["case"], row["patient"], row["label"]), ("007", "'=p1", "malignant"))
    assert_allclose(float(row["tic_peak"]), logic.measure_lesion(study)["tic_peak"])


SCENARIOS = (
    maps_match_the_truth,
    exports_equal_the_command_and_lie_on_the_cine,
    a_saved_scene_computes_again_without_its_file,
    scribbles_give_outlines_and_features,
    a_cohort_trains_a_model_that_scores_a_new_case,
)

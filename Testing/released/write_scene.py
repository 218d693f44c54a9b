"""Wrote scene.mrb and scene.npz. It runs under version 0.1.0 (commit 8cb14db) only."""

import tempfile
from pathlib import Path

import numpy as np
import slicer

from ceus_perfusion.scene import CEUSPerfusionLogic
from ceus_perfusion.scene.segments import Role
from ceus_perfusion.simulation import Phantom, Scanner

HERE = Path(__file__).parent
logic = CEUSPerfusionLogic()
expected = {}

with tempfile.TemporaryDirectory() as folder:
    for seed, settings in enumerate([{"window": 25}, {"model": "lognormal", "interval": 2, "exclude": [3]}]):
        phantom = Phantom(frames=40, fps=1, shape=(64, 64), spacing_mm=0.5, breathing_px=2, seed=seed)
        study = logic.load_cine(Scanner(phantom).write_dicom(Path(folder) / "cine.dcm"), **settings)
        frame = study.cine.reference_frame
        rois = [phantom.lesion(frame, 0.6), phantom.lesion(frame) & ~phantom.lesion(frame, 0.6)]
        for roi in rois:
            logic.add_segment(study, Role.ROI, roi)
        logic.add_segment(study, Role.REFERENCE, phantom.normal_tissue(frame))
        maps = logic.compute_maps(study)
        expected[f"rois {seed}"] = rois
        expected[f"ttp {seed}"] = slicer.util.arrayFromVolume(maps["ttp"])[0].copy()
        if seed == 0:
            logic.add_segment(study, Role.INSIDE, phantom.scribbles(frame) == 1)
            logic.add_segment(study, Role.OUTSIDE, phantom.scribbles(frame) == 2)
            logic.outline_lesion(study)
            expected["contrast_area"] = logic.measure_lesion(study)["contrast_area"]
            expected["outlines"] = list(logic.outlines(study).values())
            logic.show_frame(study, 5, corrected=True)
            to_reference = study.get("playback 1").GetParentTransformNode().GetTransformToParent()
            expected["corrected point"] = to_reference.TransformPoint(-16, -16, 0)

logic.save_scene(HERE / "scene.mrb")
np.savez_compressed(HERE / "scene.npz", **expected)

"""A simulated trial's cines, its readers' masks and its manifest."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..core.columns import as_columns
from ..progress import Progress, silent
from ..reading import read_cine
from ..simulation import Scanner
from ..simulation.trial import Exam
from ..threads import in_threads
from .folder import Staged, result_folder
from .images import write_image
from .tables import write_table


def write_trial(exams: Sequence[Exam], out: Path, progress: Progress = silent) -> Path:
    """Returns the manifest."""
    with result_folder(out, "demo", {"simulated": True}) as staged:
        cases = in_threads(lambda exam: _write_exam(exam, staged), exams, None, progress, "Simulating exams")
        write_table(staged.path("manifest.csv"), as_columns([row for rows in cases for row in rows]))
    return out / "manifest.csv"


def _write_exam(exam: Exam, staged: Staged) -> list[dict[str, Any]]:
    """Returns its rows of the manifest, one for each reader."""
    phantom = exam.phantom
    name = f"{exam.patient}-{exam.visit.replace(' ', '')}"
    frame = read_cine(Scanner(phantom).write_dicom(staged.path(f"{name}/cine.dcm"))).reference_frame
    masks = {reader: phantom.lesion(frame, scale) for reader, scale in exam.outline_scales.items()}
    for stem, mask in (masks | {"reference": phantom.normal_tissue(frame)}).items():
        write_image(staged.path(f"{name}/{stem}.nrrd"), mask.astype(np.uint8), (phantom.spacing_mm,) * 2, frame)
    return [
        {
            "case": f"{name}-{reader}",
            "patient": exam.patient,
            "cine": f"{name}/cine.dcm",
            "roi": f"{name}/{reader}.nrrd",
            "reference_roi": f"{name}/reference.nrrd",
            "visit": exam.visit,
            "examiner": reader,
            "arm": exam.arm,
            "dose": round(exam.dose, 2),
            "dynamic_range": phantom.dynamic_range,
            "time_zero": 0,
            "maps_only": "yes",
        }
        for reader in masks
    ]

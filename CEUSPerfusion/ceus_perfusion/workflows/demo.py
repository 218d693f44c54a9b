"""``demo``: simulated input, written as a scanner would and then treated like any other."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..core.columns import as_columns
from ..errors import InputError
from ..progress import Progress, silent
from ..reading import read_cine
from ..settings import DEFAULTS, Settings
from ..simulation import BubblePhantom, Phantom, Scanner
from ..threads import in_threads
from ..writing.folder import Staged, result_folder
from ..writing.images import write_image
from ..writing.tables import write_table

DEMO = Scanner(BubblePhantom(frames=600, fps=10), tinted=True, out_of_plane=tuple(range(330, 342)))
_MOST_CASES = 1000


@dataclass(frozen=True)
class SimulatedCohort:
    next_step: str
    warnings: list[str] = field(default_factory=list)


def simulate_demo(folder: Path, settings: Settings = DEFAULTS, progress: Progress = silent) -> tuple[Path, Path]:
    """The demo's cine, and its ROI."""
    with result_folder(folder, "demo", {"simulated": True}) as staged:
        _write_case(DEMO, staged, "", settings, progress)
    return folder / "cine.dcm", folder / "roi.nrrd"


def write_sample(folder: Path, progress: Progress = silent) -> Path:
    """The demo's cine alone, which is simulated only once."""
    folder = folder / "bubbles"  # saved scenes may still refer to an earlier sample in the folder itself
    if not (folder / "cine.dcm").is_file():
        simulate_demo(folder, DEFAULTS, progress)
    return folder / "cine.dcm"


def cohort_phantom(seed: int) -> Phantom:
    return Phantom(frames=180, fps=3, shape=(144, 144), spacing_mm=0.25, malignant=seed % 2 == 0, seed=seed)


def simulate_cohort(cases: int, out: Path, progress: Progress = silent) -> SimulatedCohort:
    if not 1 <= cases <= _MOST_CASES:
        raise InputError(f"--cases is {cases}. Give 1 to {_MOST_CASES}.")
    with result_folder(out, "demo", {"simulated": True}) as staged:

        def simulate(seed: int) -> dict[str, str]:
            phantom = cohort_phantom(seed)
            case = f"sim{seed + 1:03}"
            _write_case(Scanner(phantom), staged, f"{case}/", DEFAULTS, silent)
            files = {"cine": f"{case}/cine.dcm", "scribbles": f"{case}/scribbles.nrrd"}
            return {"case": case, "patient": case} | files | {"label": "malignant" if phantom.malignant else "benign"}

        rows = in_threads(simulate, range(cases), None, progress, "Simulating cases")
        write_table(staged.path("manifest.csv"), as_columns(rows))
    return SimulatedCohort(f"Done. Next: ceus-perfusion cohort {out / 'manifest.csv'} --out DIR")


def _write_case(scanner: Scanner, staged: Staged, prefix: str, settings: Settings, progress: Progress) -> None:
    phantom = scanner.phantom
    frame = read_cine(scanner.write_dicom(staged.path(f"{prefix}cine.dcm"), progress), settings).reference_frame
    masks = {
        "roi": phantom.lesion(frame),
        "scribbles": phantom.scribbles(frame),
        "reference": phantom.normal_tissue(frame),
    }
    for name, mask in masks.items():
        write_image(staged.path(f"{prefix}{name}.nrrd"), mask.astype(np.uint8), (phantom.spacing_mm,) * 2, frame)

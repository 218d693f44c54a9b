"""Simulated input, written as a scanner and a reader would, so that it is then treated like any other."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.columns import as_columns
from ..progress import Progress, silent
from ..reading import read_cine
from ..settings import DEFAULTS, Settings
from ..simulation import DEMO, Phantom, Scanner, liver_phantom
from ..simulation.volume_phantom import VolumePhantom
from ..threads import in_threads
from .folder import Staged, result_folder
from .images import write_image, write_on_grid
from .tables import write_table
from .volume_series import write_volume_series


def write_demo(folder: Path, settings: Settings = DEFAULTS, progress: Progress = silent) -> tuple[Path, Path]:
    """Returns the demo's cine, and its ROI."""
    with result_folder(folder, "demo", {"simulated": True}) as staged:
        _write_case(DEMO, staged, "", settings, progress)
    return folder / "cine.dcm", folder / "roi.nrrd"


def write_volume_demo(folder: Path, settings: Settings = DEFAULTS, progress: Progress = silent) -> tuple[Path, ...]:
    """Returns a series of contrast volumes, its B-mode series, and its ROI."""
    phantom = VolumePhantom()
    with result_folder(folder, "demo", {"simulated": True}) as staged:
        contrast = staged.path("contrast.nrrd")
        write_volume_series(phantom, contrast, staged.path("b_mode.nrrd"), progress)
        frame = read_cine(contrast, settings).reference_frame
        for name, mask in (("roi", phantom.tumour(frame)), ("reference", phantom.normal_tissue(frame))):
            write_on_grid(staged.path(f"{name}.nrrd"), mask.astype(np.uint8), phantom.grid, frame)
    return folder / "contrast.nrrd", folder / "b_mode.nrrd", folder / "roi.nrrd"


def write_liver_demo(folder: Path, lesion: str, progress: Progress = silent) -> str:
    """An exam of an ``hcc``, ``fnh`` or ``metastasis``. Returns the command that maps it."""
    phantom = liver_phantom(lesion, shape=(192, 192), spacing_mm=0.2)
    with result_folder(folder, "demo", {"simulated": True}) as staged:
        _write_case(Scanner(phantom, tinted=True), staged, "", DEFAULTS, progress)
    masks = f"--roi {folder / 'roi.nrrd'} --reference-roi {folder / 'reference.nrrd'}"
    return f"ceus-perfusion maps {folder / 'cine.dcm'} {masks} --dynamic-range {phantom.dynamic_range:g} --out DIR"


def write_sample(folder: Path, progress: Progress = silent) -> Path:
    """Returns the demo's cine, which is simulated only once."""
    folder = folder / "bubbles"  # saved scenes may still refer to an earlier sample in the folder itself
    if not (folder / "cine.dcm").is_file():
        write_demo(folder, DEFAULTS, progress)
    return folder / "cine.dcm"


def write_cases(phantoms: Mapping[str, Phantom], out: Path, progress: Progress) -> Path:
    """A folder for each case, by its name. Returns their manifest."""
    with result_folder(out, "demo", {"simulated": True}) as staged:

        def write(case: str) -> dict[str, str]:
            phantom = replace(phantoms[case])  # a copy, so that the images that it caches are freed
            _write_case(Scanner(phantom), staged, f"{case}/", DEFAULTS, silent)
            return {
                "case": case,
                "patient": case,
                "cine": f"{case}/cine.dcm",
                "scribbles": f"{case}/scribbles.nrrd",
                "label": "malignant" if phantom.malignant else "benign",
            }

        rows = in_threads(write, list(phantoms), None, progress, "Simulating cases")
        write_table(staged.path("manifest.csv"), as_columns(rows))
    return out / "manifest.csv"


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

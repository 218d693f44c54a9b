"""One case of a cohort: analysed from one reading of its cine, and skipped when nothing about it has changed."""

import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..core.columns import Columns, as_columns
from ..errors import InputError
from ..progress import Progress
from ..reading import read_cine
from ..reading.cines.frames import digest_files
from ..reading.masks.rois import read_mask
from ..reading.tables.manifest import Case
from ..settings import DESCRIPTIONS, Settings
from ..threads import at_most
from ..writing.folder import SUMMARY, is_whole, read_summary, remove_results, result_folder
from ..writing.lesion_folder import lesion_summary, write_lesion
from ..writing.maps_folder import write_maps
from ..writing.tables import write_table
from .analysis import Analysis
from .lesion import Lesion, measure_lesion
from .maps import compute_maps, roi_curves
from .outlining import read_outlines
from .voxels import voxel_table

IDS = ("case", "patient", "label", "examiner", "reading", "visit")
_WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Outcome:
    case: str
    state: str  # analysed, unchanged or failed
    notes: list[str]  # the warnings, or the cause of failure


def folder_name(case: str) -> str:
    """The id itself where every file system takes it; else what is safe of it, and a digest to tell it apart."""
    safe = re.sub(r"[^\w .,()+=@#-]", "_", case)[:60].strip(" .")
    if safe == case and not _WINDOWS_DEVICES.fullmatch(case):
        return case
    return f"{safe.replace('.', '_')}-{hashlib.sha256(case.encode()).hexdigest()[:8]}"


def run_case(case: Case, folder: Path, threads: int | None, progress: Progress) -> Outcome:
    try:
        fingerprint = _fingerprint(case)
        if (summary := _finished(folder, fingerprint)) is not None:
            return Outcome(case.case, "unchanged", summary["warnings"])
        with at_most(threads):
            return Outcome(case.case, "analysed", _analyse(case, folder, fingerprint, progress))
    except Exception as error:  # whatever one case does, the others go on
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        return Outcome(case.case, "failed", [_without_paths(cause, case, folder)])


def write_features(
    analysis: Analysis, outlines: Mapping[str, np.ndarray], settings: Settings, folder: Path, progress: Progress
) -> None:
    """Just what ``predict`` reads of a case."""
    lesion, voxels = measure_lesion(analysis, outlines, settings, progress), None
    if not analysis.cine.is_still:
        voxels = voxel_table(roi_curves(analysis, {"lesion": outlines["contrast"]}, None, settings, progress), progress)
    _write_rows(folder, lesion, voxels, {}, {})


def _write_rows(
    folder: Path, lesion: Lesion, voxels: Columns | None, ids: dict[str, Any], notes: dict[str, Any]
) -> None:
    """The case's own rows of both feature tables."""
    with result_folder(folder, "case", lesion_summary(lesion) | notes) as staged:
        write_table(staged.path("lesions.csv"), as_columns([ids | lesion.row()]))
        if voxels:
            write_table(
                staged.path("voxels.csv"),
                {name: [value] * len(voxels["row"]) for name, value in ids.items()} | dict(voxels),
            )


def _analyse(case: Case, folder: Path, fingerprint: str, progress: Progress) -> list[str]:
    settings = case.settings
    analysis = Analysis(read_cine(case.cine, settings, progress))
    outlines = read_outlines(analysis, case.roi, case.scribbles, settings)
    # The model setting is for the maps: each recipe's features have their own models.
    lesion, maps, voxels = measure_lesion(analysis, outlines, settings.updated(model=None), progress), None, None
    if analysis.cine.is_still:
        remove_results(folder / "maps")
    else:
        rois, reference = (
            {"lesion": outlines["contrast"]},
            read_mask(settings.reference_roi, analysis.cine, analysis.cine.contrast).union
            if settings.reference_roi
            else None,
        )
        maps = compute_maps(roi_curves(analysis, rois, reference, settings, progress), progress)
        voxels = voxel_table(maps.curves, progress)
        write_maps(maps, folder / "maps")
    write_lesion(lesion, folder / "lesion", from_scribbles=case.roi is None)
    warnings = list(dict.fromkeys([*(maps.warnings if maps else []), *lesion.warnings]))
    parts = {part: digest_files([folder / part / SUMMARY]) for part in ["lesion"] + ["maps"] * bool(maps)}
    notes = {"fingerprint": fingerprint, "parts": parts, "warnings": warnings}
    _write_rows(folder, lesion, voxels, {name: getattr(case, name) for name in IDS}, notes)
    return warnings


def _inputs(case: Case) -> list[tuple[str, Path]]:
    named = [("cine", clip) for clip in case.cine] + [("roi", case.roi), ("scribbles", case.scribbles)]
    named += [(name, getattr(case.settings, name)) for name in DESCRIPTIONS]
    return [(name, path) for name, path in named if isinstance(path, Path)]


def _fingerprint(case: Case) -> str:
    contents = [
        (name, digest_files(sorted(each for each in (path.rglob("*") if path.is_dir() else [path]) if each.is_file())))
        for name, path in _inputs(case)
    ]
    facts = __version__, [getattr(case, name) for name in IDS], case.settings.record(), contents
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _finished(folder: Path, fingerprint: str) -> dict[str, Any] | None:
    with suppress(InputError, OSError):
        summary = read_summary(folder)
        if summary.get("fingerprint") == fingerprint:
            same_run = all(
                digest_files([folder / part / SUMMARY]) == digest for part, digest in summary["parts"].items()
            )
            folders = [folder, *(folder / part for part in summary["parts"])]
            if same_run and all(map(is_whole, folders)):
                return summary
    return None


def _without_paths(message: str, case: Case, folder: Path) -> str:
    """A file's name may be a patient's, so the manifest's column stands for it."""
    for name, path in sorted([*_inputs(case), ("result", folder)], key=lambda named: -len(str(named[1]))):
        inner = [str(each) for each in path.rglob("*")] if name == "cine" and path.is_dir() else []
        for text in [*sorted(inner, key=len, reverse=True), str(path)]:
            message = message.replace(text, f"the {name} file")
    return message[:1].upper() + message[1:]

"""Adds a case to a cohort: saves its outlines beside the manifest, and its row in it."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..core.columns import as_columns
from ..errors import InputError
from ..reading.cine import Cine
from ..reading.tables.cells import read_label
from ..reading.tables.table import read_table
from ..settings import CINE_STAGES, DEFAULTS, LesionSettings, Settings, WindowSettings, names_of
from ..writing.folder import result_folder
from ..writing.images import write_image
from ..writing.tables import write_table
from .case import folder_name

_HEADER = b"case,patient,cine,roi"
_STAGES = (*CINE_STAGES, WindowSettings, LesionSettings)


def add_case(
    manifest: Path,
    ids: Mapping[str, str],
    clips: Sequence[Path],
    cine: Cine,
    masks: Mapping[str, np.ndarray],
    settings: Settings,
) -> None:
    """``masks`` are named after their columns: roi, and perhaps b_mode_roi and reference_roi."""
    if not (ids["case"].strip() and ids["patient"].strip()):
        raise InputError("A case needs a case id and a patient id. Give both, as codes and not as names.")
    rows = _rows(manifest)
    if ids["case"].casefold() in (row["case"].casefold() for row in rows):
        raise InputError(f"{manifest} already has a case {ids['case']!r}. Give another id, or delete its row.")
    row: dict[str, Any] = {"case": ids["case"], "patient": ids["patient"]}
    row |= {"cine": "|".join(_relative(clip, manifest) for clip in clips), "roi": ""}
    row |= dict(ids) | {"label": read_label(ids.get("label", ""), "The label")}
    for name in names_of(*_STAGES):
        if (value := getattr(settings, name)) != getattr(DEFAULTS, name):
            row[name] = _cell(value, manifest)
    row["reference_frame"] = cine.reference_frame
    folder = manifest.parent / f"{manifest.stem}-rois" / folder_name(ids["case"])
    with result_folder(folder, "rois", {"reference_frame": cine.reference_frame}) as staged:
        for column, mask in masks.items():
            pane = cine.b_mode if cine.b_mode and (column == "b_mode_roi" or cine.is_still) else cine.contrast
            write_image(staged.path(f"{column}.nrrd"), mask.astype(np.uint8), pane.spacing_mm, cine.reference_frame)
            row[column] = _relative(folder / f"{column}.nrrd", manifest)
        if cine.sources["times"] == "--times":
            write_table(staged.path("times.csv"), {"time_s": cine.times_s})
            row["times"] = _relative(folder / "times.csv", manifest)
    draft = folder / ".manifest"
    write_table(draft, as_columns([*rows, row]))
    draft.replace(manifest)


def _rows(manifest: Path) -> list[dict[str, str]]:
    if manifest.suffix.lower() == ".csv" and not (manifest.exists() and manifest.stat().st_size):
        return []
    if manifest.suffix.lower() != ".csv" or not manifest.read_bytes().removeprefix(b"\xef\xbb\xbf").startswith(_HEADER):
        raise InputError(
            f"{manifest} is not a CSV file that starts {_HEADER.decode()}, and rewriting it could lose your layout. "
            "Choose a new .csv file."
        )
    table = read_table(manifest)
    return [dict(zip(table.names, cells, strict=True)) for cells in zip(*map(table.text, table.names), strict=True)]


def _cell(value: Any, manifest: Path) -> Any:
    if isinstance(value, Path):
        return _relative(value, manifest)
    return " ".join(map(str, value)) if isinstance(value, tuple) else value


def _relative(path: Path, manifest: Path) -> str:
    with suppress(ValueError):  # on another drive
        return Path(os.path.relpath(path.resolve(), manifest.parent.resolve())).as_posix()
    return str(path.resolve())

"""Adds a case to a cohort: saves its outlines beside the manifest, and its row in it."""

import csv
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..core import Grid
from ..core.columns import as_columns
from ..errors import InputError
from ..reading.cine import Cine
from ..reading.tables.table import column_key, read_table
from ..settings import CINE_STAGES, LesionSettings, LiverSettings, Settings, WindowSettings, names_of
from .case_folder import folder_name
from .folder import result_folder
from .images import write_on_grid
from .tables import write_table

type Drawn = np.ndarray | Mapping[str, np.ndarray]  # one ROI, or several by name

_STAGES = (*CINE_STAGES, LiverSettings, WindowSettings, LesionSettings)


def add_case(
    manifest: Path,
    ids: Mapping[str, str],
    clips: Sequence[Path],
    cine: Cine,
    masks: Mapping[str, Drawn],
    settings: Settings,
) -> None:
    """``ids`` are case, patient and any other column. ``masks`` are roi, and perhaps b_mode_roi and reference_roi."""
    if not (ids["case"].strip() and ids["patient"].strip()):
        raise InputError("A case needs a case id and a patient id. Give both, as codes and not as names.")
    lines = _lines(manifest)
    if len(lines) > 1 and ids["case"].casefold() in map(str.casefold, read_table(manifest).text("case")):
        raise InputError(f"{manifest} already has a case {ids['case']!r}. Give another id, or delete its row.")

    row: dict[str, Any] = {"case": ids["case"], "patient": ids["patient"]}
    row["cine"] = "|".join(_relative(clip, manifest) for clip in clips)
    row["roi"] = ""
    row |= ids
    row |= {name: _cell(value, manifest) for name, value in settings.given().items() if name in names_of(*_STAGES)}
    row["reference_frame"] = cine.reference_frame

    folder = manifest.parent / f"{manifest.stem}-rois" / folder_name(ids["case"])
    with result_folder(folder, "rois", {"reference_frame": cine.reference_frame}) as staged:
        for column, mask in masks.items():
            pane = cine.b_mode if cine.b_mode and (column == "b_mode_roi" or cine.is_still) else cine.contrast
            _write_rois(staged.path(f"{column}.nrrd"), mask, pane.grid, cine.reference_frame)
            row[column] = _relative(folder / f"{column}.nrrd", manifest)
        if cine.sources["times"] == "--times":
            write_table(staged.path("times.csv"), {"time_s": cine.times_s})
            row["times"] = _relative(folder / "times.csv", manifest)

    draft = folder / ".manifest"  # so that the manifest is never half written
    write_table(draft, as_columns([row]))
    _write_joined(draft, lines, _lines_of(draft))
    draft.replace(manifest)


def _write_rois(path: Path, drawn: Drawn, grid: Grid, frame: int) -> None:
    """Several are named as Slicer names segments."""
    if isinstance(drawn, np.ndarray):
        write_on_grid(path, drawn.astype(np.uint8), grid, frame)
        return
    labels = np.zeros(next(iter(drawn.values())).shape, np.uint8)
    fields = ""
    for index, (name, mask) in enumerate(drawn.items()):
        if labels[mask].any():
            raise InputError(f"The ROI {name!r} overlaps another. Part them, or add each as a case of its own.")
        labels[mask] = index + 1
        about = {"ID": f"Segment_{index + 1}", "Name": " ".join(name.split()), "Layer": 0, "LabelValue": index + 1}
        fields += "".join(f"\nSegment{index}_{key}:={value}" for key, value in about.items())
    write_on_grid(path, labels, grid, frame)
    header, end_of_header, pixels = path.read_bytes().partition(b"\n\n")
    path.write_bytes(header + fields.encode() + end_of_header + pixels)  # pynrrd itself writes only ASCII names


def _lines(manifest: Path) -> list[list[str]]:
    """Its cells exactly as they stand, since they are the user's."""
    if manifest.suffix.lower() == ".csv":
        with suppress(UnicodeDecodeError, csv.Error):
            lines = _lines_of(manifest) if manifest.exists() else []
            if not lines or {"case", "patient", "cine"} <= set(map(column_key, lines[0])):
                return lines
    raise InputError(
        f"{manifest} is not a UTF-8 CSV file with case, patient and cine between the commas of its first line, and "
        "rewriting it could lose your layout. Choose a new .csv file."
    )


def _lines_of(path: Path) -> list[list[str]]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return [line for line in csv.reader(file) if line]


def _write_joined(path: Path, earlier: list[list[str]], added: list[list[str]]) -> None:
    header, *rows = earlier or [[]]
    header += [""] * (max(map(len, rows), default=0) - len(header))  # remarks may stand beyond the last name
    known = set(map(column_key, header))
    header += [name for name in added[0] if column_key(name) not in known]
    cells = dict(zip(map(column_key, added[0]), added[1], strict=True))
    rows.append([cells.get(column_key(name), "") for name in header])
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *(row + [""] * (len(header) - len(row)) for row in rows)])


def _cell(value: Any, manifest: Path) -> Any:
    if isinstance(value, Path):
        return _relative(value, manifest)
    return " ".join(map(str, value)) if isinstance(value, tuple) else value


def _relative(path: Path, manifest: Path) -> str:
    with suppress(ValueError):  # on another drive
        return Path(os.path.relpath(path.resolve(), manifest.parent.resolve())).as_posix()
    return str(path.resolve())

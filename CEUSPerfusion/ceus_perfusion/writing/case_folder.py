"""A case's folder in a cohort: its maps, its lesions, and its own rows of the cohort's tables."""

import hashlib
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.columns import Columns
from ..errors import InputError
from ..reading.cines.frames import digest_files
from ..settings import MapSettings
from ..workflows.case import AnalysedCase, Findings
from . import common
from .folder import (
    SUMMARY,
    check_own_folder,
    is_whole,
    read_summary,
    remove_results,
    replacing_other_input,
    result_folder,
)
from .lesion_folder import lesion_summary, write_lesion
from .maps_folder import write_maps
from .summary import find_summary
from .tables import write_table

if TYPE_CHECKING:
    from pandas import DataFrame

_WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_LONGEST_NAME = 60
_WRITTEN_ANEW = ("format", "format_version", "software_version", "command", "files")


def folder_name(name: str) -> str:
    """The name itself where every file system takes it; else what is safe of it, and a digest to tell it apart."""
    safe = re.sub(r"[^\w .,()+=@#-]", "_", name)[:_LONGEST_NAME].strip(" .")
    if safe == name and not _WINDOWS_DEVICES.fullmatch(name):
        return name
    return f"{safe.replace('.', '_')}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def check_replaceable(folder: Path) -> None:
    """Before any part is written, so that a case is never half replaced."""
    check_own_folder(folder, "case")
    for part in _earlier_parts(folder):
        check_own_folder(folder / part, "maps" if part == "maps" else "lesion")


def write_case(analysed: AnalysedCase, folder: Path, leading: Mapping[str, Any], fingerprint: str) -> None:
    """``leading`` is what the manifest says of the case, which starts each of its rows."""
    lesions = {
        "lesion" if len(analysed.lesions) == 1 else folder_name(f"lesion {name}"): lesion
        for name, lesion in analysed.lesions.items()
    }
    parts = list(lesions)
    with replacing_other_input():
        if analysed.maps:
            curves = analysed.maps.curves
            write_maps(analysed.maps, folder / "maps")
            parts.append("maps")
            summary = common.cine_summary(curves.analysis, curves.settings, curves.analysis.cine.contrast, MapSettings)
        for part, lesion in lesions.items():
            write_lesion(lesion, folder / part)
            if not analysed.analysis.cine.is_volume:  # its voxels lie in the volume, not on the lesion's slice
                summary = lesion_summary(lesion)
        for part in _earlier_parts(folder) - set(parts):
            remove_results(folder / part)
        summary |= asdict(analysed.findings)
        summary["fingerprint"] = fingerprint
        summary["parts"] = {part: digest_files([folder / part / SUMMARY]) for part in parts}
        _write_rows(folder, leading, analysed.tables, summary)


def _write_rows(
    folder: Path, leading: Mapping[str, Any], tables: Mapping[str, Columns], summary: Mapping[str, Any]
) -> None:
    with result_folder(folder, "case", {**summary, "manifest": leading}) as staged:
        for name, table in tables.items():
            write_table(staged.path(f"{name}.csv"), with_leading(leading, table))


def with_leading(leading: Mapping[str, Any], table: Columns) -> Columns:
    return {name: [value] * len(table["curve"]) for name, value in leading.items()} | dict(table)


def reuse_case(folder: Path, leading: Mapping[str, Any], fingerprint: str) -> Findings | None:
    """None where the case must be analysed. A new label or column in the manifest only rewrites its rows."""
    summary = _finished(folder, fingerprint)
    if summary is None:
        return None
    if list(summary["manifest"].items()) != list(leading.items()):
        tables = {name: read_rows(folder / f"{name}.csv").loc[:, "curve":].to_dict("list") for name in summary["rows"]}
        _write_rows(folder, leading, tables, {key: summary[key] for key in summary if key not in _WRITTEN_ANEW})
    return Findings(summary["warnings"], summary["pixel_digest"], summary["rows"], summary["unusable"])


def read_rows(path: Path, text_columns: Collection[str] = ()) -> "DataFrame":
    """A table that we wrote. A name such as 007 stays text in ``text_columns``."""
    import pandas as pd

    as_text = dict.fromkeys([*text_columns, "curve", "warnings"], str)
    frame = pd.read_csv(path, dtype=as_text, keep_default_na=False, na_values="")
    for name in frame.columns.intersection(list(as_text)):
        frame[name] = frame[name].str.removeprefix("'")  # it kept a spreadsheet from running the text
    return frame


def _earlier_parts(folder: Path) -> set[str]:
    summary = find_summary(folder) or {}
    return {"maps", "lesion", *summary.get("parts", ())}


def _finished(folder: Path, fingerprint: str) -> dict[str, Any] | None:
    with suppress(InputError, OSError):
        summary = read_summary(folder)
        if summary.get("fingerprint") == fingerprint:
            parts = summary["parts"]
            of_one_run = all(digest_files([folder / part / SUMMARY]) == digest for part, digest in parts.items())
            if of_one_run and is_whole(folder) and all(is_whole(folder / part) for part in parts):
                return summary
    return None

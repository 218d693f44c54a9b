"""A cohort's manifest: one row per case, checked as a whole before any case is opened."""

import difflib
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ... import parsing
from ...errors import InputError
from ...settings import CASE_STAGES, DEFAULTS, DESCRIPTIONS, Settings, names_of
from .cells import MISSING, is_number, read_label
from .table import Table, TableSource, column_key, read_table

IDS = ("case", "patient", "label", "examiner", "reading", "visit")
_REQUIRED = ("case", "patient", "cine")
_COLUMNS = (*IDS, "cine", "roi", "scribbles", "maps_only")
_SETTINGS = names_of(*CASE_STAGES)
_OTHER_UNITS = ("cm", "um", "px", "ms", "min")
_PROBLEMS_SHOWN = 20
_CODE = re.compile(r"0\d+|\d{16,}")  # as a number, it would lose its zeros or its last digits


@dataclass(frozen=True)
class Case:
    case: str
    patient: str
    cine: tuple[Path, ...]
    roi: Path | None
    scribbles: Path | None
    label: str | None
    examiner: str  # these three are empty where the manifest does not say
    reading: str
    visit: str
    settings: Settings
    maps_only: bool
    own: Mapping[str, str | float | None]  # the user's own columns, such as arm or age


def read_manifest(source: TableSource, settings: Settings = DEFAULTS, maps_only: bool = False) -> list[Case]:
    """A cell beats ``settings`` and ``maps_only``. Files are not opened: a bad one fails its own case, later."""
    return cases_in(read_table(source, units=True), settings, maps_only)


def cases_in(table: Table, settings: Settings, maps_only: bool) -> list[Case]:
    columns, own_names, problems = _sort_columns(table)
    if not (maps_only or columns.keys() & {"roi", "scribbles", "maps_only"}):
        problems.append("header: there is no column roi or scribbles. Add one, or give --maps-only for whole panes.")
    if problems:
        raise InputError(_listing(table, problems))
    columns["label"] = _labels(columns.get("label", [""] * len(table)))
    own_columns = {name: _numbers_or_text(table, name) for name in own_names}

    cases = []
    first_rows: dict[str, int] = {}
    for index, number in enumerate(table.rows.tolist()):
        row = dict.fromkeys(_COLUMNS, "") | {name: cells[index] for name, cells in columns.items()}
        own = {name: cells[index] for name, cells in own_columns.items()}
        found = [f"{name} is empty. Fill it in." for name in _REQUIRED if not row[name].strip("| ")]
        earlier = first_rows.setdefault(row["case"].casefold(), number)  # Windows would give both one folder
        if row["case"] and earlier != number:
            found.append(f"case {row['case']!r} is a duplicate of row {earlier}. Give each row its own case.")
        cases.append(_case(row, own, table.path.parent.absolute(), settings, maps_only, found))
        problems += [f"row {number}: {problem}" for problem in found]
    if problems:
        raise InputError(_listing(table, problems))
    return cases


def _listing(table: Table, problems: list[str]) -> str:
    if len(problems) == 1:
        return f"{table.path}, {problems[0]}"
    lines = [f"{table.path} has {len(problems)} problems:", *problems[:_PROBLEMS_SHOWN]]
    if len(problems) > _PROBLEMS_SHOWN:
        lines.append(f"and {len(problems) - _PROBLEMS_SHOWN} more.")
    return "\n  ".join(lines)


def _sort_columns(table: Table) -> tuple[dict[str, list[str]], list[str], list[str]]:
    """The columns that we know, the names of the user's own, and what looks like a slip."""
    known = {name: name for name in (*_COLUMNS, *_SETTINGS)}
    known |= {column_key(f"{name} {DESCRIPTIONS[name].unit}"): name for name in _SETTINGS}
    known["fps_hz"] = "fps"
    columns: dict[str, list[str]] = {}
    own_names = []
    problems = []
    for name in table.names:
        key = column_key(re.sub(r"[()\[\]]", " ", name))
        stem, _, unit = key.rpartition("_")
        if known.get(key) in columns:
            problems.append(f"header: two columns give {known[key]}. Delete one.")
        elif key in known:
            columns[known[key]] = table.text(name)
        elif stem in _SETTINGS and unit in _OTHER_UNITS:
            problems.append(f"header: column {name!r} is not in the setting's unit. Convert it, and drop the unit.")
        elif (meant := _misspelling_of(key, list(known))) and meant not in table:
            problems.append(f"header: column {name!r} is not known. Name it {known[meant]}, or unlike any setting.")
        else:
            own_names.append(name)
    problems += [f"header: there is no column {name}. Add it." for name in _REQUIRED if name not in columns]
    return columns, own_names, problems


def _misspelling_of(key: str, known: list[str]) -> str | None:
    if key in known or len(key) <= 5:  # short words differ in one letter by chance
        return None
    return next(iter(difflib.get_close_matches(key, known, n=1, cutoff=0.88)), None)


def _labels(cells: list[str]) -> list[str]:
    """Benign and malignant have several spellings, which become one. Other classes stay as they were typed."""
    try:
        return [read_label(cell) or "" for cell in cells]
    except InputError:
        return cells


def _numbers_or_text(table: Table, name: str) -> list[Any]:
    """Numbers are respelt as ours, so that a decimal comma does not reach a table that R is to read."""
    cells = table.text(name)
    filled = [cell for cell in cells if cell.lower() not in MISSING]
    if filled and all(is_number(cell) and not _CODE.fullmatch(cell) for cell in filled):
        with suppress(InputError):  # such as a date with dots
            return [_plain_number(value) for value in table.numbers(name).tolist()]
    return [cell or None for cell in cells]


def _plain_number(value: float) -> float | None:
    if math.isnan(value):
        return None
    return int(value) if value.is_integer() else value


def _case(
    row: dict[str, str], own: dict[str, Any], folder: Path, settings: Settings, maps_only: bool, problems: list[str]
) -> Case:
    given = {name: cell for name, cell in row.items() if not _is_missing(name, cell)}
    roi = _path(given["roi"], folder) if "roi" in given else None
    scribbles = _path(given["scribbles"], folder) if "scribbles" in given else None
    try:
        maps_only = parsing.flag(given.get("maps_only", maps_only))
    except ValueError as expected:
        problems.append(f"maps_only is {given['maps_only']!r}. Give {expected}.")
    meant = _misspelling_of(row["label"].casefold(), ["benign", "malignant"])
    if meant and len(row["label"]) <= len(meant):  # malignant 2 may well be a class
        problems.append(f"the label is {row['label']!r}, which would be a class of its own. Spell it {meant}.")
    if not (roi or scribbles or maps_only):
        problems.append("there is no roi and no scribbles. Give one of them.")
    return Case(
        case=row["case"],
        patient=row["patient"],
        cine=tuple(_path(clip, folder) for clip in row["cine"].split("|") if clip.strip()),
        roi=roi,
        scribbles=scribbles,
        label=row["label"] or None,
        examiner=row["examiner"],
        reading=row["reading"],
        visit=row["visit"],
        settings=_settings(given, folder, settings, problems),
        maps_only=maps_only,
        own=own,
    )


def _is_missing(name: str, cell: str) -> bool:
    if name in _SETTINGS and cell.lower() in DESCRIPTIONS[name].choices:  # as in motion "none"
        return False
    return cell.lower() in MISSING


def _settings(cells: dict[str, str], folder: Path, settings: Settings, problems: list[str]) -> Settings:
    values = {}
    for name in _SETTINGS:
        if name in cells:
            value = _path(cells[name], folder) if DESCRIPTIONS[name].parse is Path else cells[name]
            try:
                values[name] = getattr(DEFAULTS.updated(**{name: value}), name)
            except InputError as error:
                problems.append(str(error))
    try:
        return settings.overridden(**values)
    except InputError as error:
        problems.append(str(error))
        return settings


def _path(cell: str, folder: Path) -> Path:
    """As Windows would find it: with backslashes, in any letter case, and in the quotes of "Copy as path"."""
    path = folder / cell.strip().strip('"').replace("\\", "/")
    with suppress(OSError, ValueError):
        if not path.exists():
            return _in_any_letter_case(path)
    return path


def _in_any_letter_case(path: Path) -> Path:
    """Raises ValueError unless exactly one file fits."""
    found = Path(path.anchor)
    for part in path.relative_to(path.anchor).parts:
        if (found / part).exists():
            found /= part
        else:
            (found,) = [each for each in found.iterdir() if each.name.casefold() == part.casefold()]
    return found

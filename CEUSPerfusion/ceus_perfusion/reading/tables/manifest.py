"""A cohort's manifest: one row per case, checked as a whole before any case is opened."""

import difflib
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...settings import DEFAULTS, DESCRIPTIONS, Settings
from .cells import MISSING, Label, read_label
from .table import Table, column_key, read_table

_COLUMNS = ("case", "patient", "cine", "roi", "scribbles", "label", "examiner", "reading", "visit")
_PROBLEMS_SHOWN = 20


@dataclass(frozen=True)
class Case:
    case: str
    patient: str
    cine: tuple[Path, ...]
    roi: Path | None
    scribbles: Path | None
    label: Label | None
    examiner: str  # these three are empty where the manifest does not say
    reading: str
    visit: str
    settings: Settings


def read_manifest(path: Path | str, settings: Settings = DEFAULTS) -> list[Case]:
    """A cell beats ``settings``. Files are not opened: a bad one fails its own case, later."""
    table = read_table(path, units=True)
    columns, problems = _columns(table)
    if problems:
        raise InputError(_listing(table, problems))
    cases, first_rows = [], dict[str, int]()
    for index, number in enumerate(table.rows.tolist()):
        row = dict.fromkeys(_COLUMNS, "") | {name: cells[index] for name, cells in columns.items()}
        found = [f"{name} is empty. Fill it in." for name in ("case", "patient", "cine") if not row[name].strip("| ")]
        earlier = first_rows.setdefault(row["case"].casefold(), number)  # Windows would give both one folder
        if row["case"] and earlier != number:
            found.append(f"case {row['case']!r} is a duplicate of row {earlier}. Give each row its own case.")
        cases.append(_case(row, table.path.parent, settings, found))
        problems += [f"row {number}: {problem}" for problem in found]
    if problems:
        raise InputError(_listing(table, problems))
    return cases


def _listing(table: Table, problems: list[str]) -> str:
    if len(problems) == 1:
        return f"{table.path}, {problems[0]}"
    more = [f"and {len(problems) - _PROBLEMS_SHOWN} more."] * (len(problems) > _PROBLEMS_SHOWN)
    return "\n  ".join([f"{table.path} has {len(problems)} problems:", *problems[:_PROBLEMS_SHOWN], *more])


def _columns(table: Table) -> tuple[dict[str, list[str]], list[str]]:
    """A setting's column may carry its unit. Other columns are the user's own, unless they look like a slip."""
    known = {name: name for name in (*_COLUMNS, *DESCRIPTIONS)}
    known |= {column_key(f"{name} {about.unit}"): name for name, about in DESCRIPTIONS.items() if about.unit}
    known["fps_hz"] = "fps"
    columns, problems = {}, []
    for name in table.names:
        key = column_key(re.sub(r"[()\[\]]", " ", name))
        if known.get(key) in columns:
            problems.append(f"header: two columns give {known[key]}. Delete one.")
        elif key in known:
            columns[known[key]] = table.text(name)
        elif key.rpartition("_")[0] in DESCRIPTIONS and key.rpartition("_")[2] in ("cm", "um", "px", "ms", "min"):
            problems.append(f"header: column {name!r} is not in the setting's unit. Convert it, and drop the unit.")
        elif len(key) > 5 and (close := difflib.get_close_matches(key, known, 1, 0.88)) and close[0] not in table:
            problems.append(f"header: column {name!r} is not known. Name it {known[close[0]]}, or unlike any setting.")
    problems += [f"header: there is no column {name}. Add it." for name in _COLUMNS[:3] if name not in columns]
    if not columns.keys() & {"roi", "scribbles"}:
        problems.append("header: there is no column roi or scribbles. Add one.")
    return columns, problems


def _case(row: dict[str, str], folder: Path, settings: Settings, problems: list[str]) -> Case:
    given = {
        name: cell
        for name, cell in row.items()
        if cell.lower() not in MISSING or (name, cell.lower()) == ("motion", "none")
    }
    roi, scribbles = (_path(given[name], folder) if name in given else None for name in ("roi", "scribbles"))
    if not (roi or scribbles):
        problems.append("there is no roi and no scribbles. Give one of them.")
    label, values = None, dict[str, Any]()
    try:
        label = read_label(row["label"], "the label")
    except InputError as error:
        problems.append(str(error))
    for name in [name for name in given if name in DESCRIPTIONS]:
        value = _path(given[name], folder) if DESCRIPTIONS[name].parse is Path else given[name]
        try:
            values[name] = getattr(Settings(**{name: value}), name)  # type: ignore[arg-type]
        except InputError as error:
            problems.append(str(error))
    try:
        settings = settings.overridden(**values)
    except InputError as error:
        problems.append(str(error))
    clips = tuple(_path(clip, folder) for clip in row["cine"].split("|") if clip.strip())
    return Case(
        row["case"],
        row["patient"],
        clips,
        roi,
        scribbles,
        label,
        row["examiner"],
        row["reading"],
        row["visit"],
        settings,
    )


def _path(cell: str, folder: Path) -> Path:
    """As Windows would find it: with backslashes, in any letter case, and in the quotes of "Copy as path"."""
    path = folder / cell.strip().strip('"').replace("\\", "/")
    with suppress(OSError, ValueError):
        if not path.exists():
            found = Path(path.anchor)
            for part in path.relative_to(path.anchor).parts:
                alike = (
                    [found / part]
                    if (found / part).exists()
                    else [each for each in found.iterdir() if each.name.casefold() == part.casefold()]
                )
                (found,) = alike
            return found
    return path

"""The files of ``cohort``: its cases' rows joined into tables, and its report."""

import csv
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from .. import METHOD_VERSION
from ..core.columns import Columns
from ..settings import CASE_STAGES
from ..workflows.cohort_outcome import TABLES, Cohort, leading_columns
from .case_folder import with_leading
from .folder import result_folder
from .report import Link, Section, Table, write_report
from .summary import find_summary
from .tables import write_table


def would_lose_rows(cohort: Cohort, out: Path) -> bool:
    """Whether the run as a whole failed, and its tables would replace those of one that did not."""
    failures = cohort.failures
    has_failed = len(failures) == len(cohort.outcomes) or any(failure.lacked_room for failure in failures)
    earlier = find_summary(out) or {}
    return has_failed and bool(earlier.get("cases"))


def write_cohort(cohort: Cohort, out: Path) -> None:
    folders = {outcome.case: outcome.folder for outcome in cohort.outcomes if outcome.state != "failed"}
    summary = {
        "method_version": METHOD_VERSION,
        "settings": cohort.settings.record(*CASE_STAGES),
        "input_sha256": cohort.manifest_digest,
        "cases": {case: _link(folder, out) for case, folder in folders.items()},
        "rows": {name: cohort.rows(name) for name in TABLES},
        "unusable": {name: cohort.unusable(name) for name in TABLES},
        "units": "as in each case's summary.json",
        "warnings": cohort.warnings,
    }
    with result_folder(out, "cohort", summary) as staged:
        for name in TABLES:
            path = staged.path(f"{name}.csv")
            if parts := stored_parts(cohort, name):
                _join_files(parts, path)
            else:
                write_table(path, joined_in_memory(cohort, name))
        write_table(staged.path("failures.csv"), cohort.failure_table())
        write_report(staged.path("report.html"), "Cohort", _sections(cohort, out), cohort.warnings, _answer(cohort))


def stored_parts(cohort: Cohort, table: str) -> list[Path]:
    return [each.folder / f"{table}.csv" for each in cohort.outcomes if each.folder and table in each.findings.rows]


def joined_in_memory(cohort: Cohort, table: str) -> Columns:
    parts = [
        with_leading(leading_columns(case), outcome.tables[table])
        for case, outcome in zip(cohort.cases, cohort.outcomes, strict=True)
        if table in outcome.tables
    ]
    headers = [list(part) for part in parts] or [[*leading_columns(cohort.cases[0]), "curve"]]
    joined: dict[str, list[Any]] = {name: [] for name in merged_header(headers)}
    for part in parts:
        empty = [None] * len(part["curve"])
        for name, cells in joined.items():
            cells.extend(part.get(name, empty))
    return joined


def merged_header(headers: Iterable[Sequence[str]]) -> list[str]:
    """Every column once. One that only some cases have, such as a ratio, stays beside its neighbour."""
    merged: list[str] = []
    for header in dict.fromkeys(map(tuple, headers)):
        place = 0
        for name in header:
            if name not in merged:
                merged.insert(place, name)
            place = merged.index(name) + 1
    return merged


def _join_files(parts: list[Path], path: Path) -> None:
    """Copies the cells as they are, one case at a time, so that memory stays small."""
    headers = []
    for part in parts:
        with part.open(newline="", encoding="utf-8") as file:
            headers.append(next(csv.reader(file)))
    with path.open("w", newline="", encoding="utf-8") as joined:
        writer = csv.DictWriter(joined, merged_header(headers))
        writer.writeheader()
        for part in parts:
            with part.open(newline="", encoding="utf-8") as file:
                header = next(csv.reader(file))
                if header == list(writer.fieldnames):
                    shutil.copyfileobj(file, joined)
                else:
                    writer.writerows(csv.DictReader(file, header))


def _link(folder: Path | None, out: Path) -> str | None:
    """None where the case has no folder inside ``out``."""
    return f"cases/{folder.name}" if folder and folder.parent.parent == out.absolute() else None


def _answer(cohort: Cohort) -> list[str]:
    analysed = len(cohort.outcomes) - len(cohort.failures)
    answer = f"{analysed} of {len(cohort.outcomes)} cases were analysed."
    if cohort.rows("markers"):
        answer += " For changes over visits, groups and repeatability, run stats on markers.csv."
    return [answer]


def _case_table(cohort: Cohort, out: Path) -> Columns:
    """With a link to each of a case's reports."""
    table = {name.capitalize(): cells for name, cells in cohort.table().items() if any(cells)}
    links = [_link(outcome.folder, out) if outcome.state != "failed" else None for outcome in cohort.outcomes]
    for part in ("maps", "lesion"):
        pages = [f"{link}/{part}/report.html" if link else "" for link in links]
        cells = [Link("report", page) if page and (out / page).is_file() else "" for page in pages]
        if any(cells):
            table[part.capitalize()] = cells
    return table


def _sections(cohort: Cohort, out: Path) -> list[Section]:
    filled = [name for name in TABLES if cohort.rows(name)]
    tables = {
        "Table": [f"{name}.csv" for name in filled],
        "Rows": [f"{cohort.rows(name):,} {TABLES[name]}" for name in filled],
        "Not to be used": [f"{cohort.unusable(name):,}" for name in filled],
    }
    return [Section("Tables", items=[Table("", tables)]), Section("Cases", items=[Table("", _case_table(cohort, out))])]

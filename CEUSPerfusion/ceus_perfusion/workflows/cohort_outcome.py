"""What came of a cohort's cases, and what its user must be told."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from ..core.columns import Columns
from ..reading.tables.manifest import IDS, Case
from ..reading.tables.table import column_key
from ..settings import Settings
from .case import Findings
from .lesion import FEATURES
from .marker_kinds import is_marker

TABLES = {"markers": "ROIs", "lesions": "lesions", "voxels": "pixels"}  # and what their rows are
_OUR_COLUMNS = re.compile(
    r"curve|usable|warnings|span_s|signal_unit|simulated|method_version|baseline_setting|slice|row|column|enhancing"
    r"|(spot|emg|gamma_variate)_.+|curve_(mean|median|max|sd)"
)
_CASES_NAMED = 8
_WARNINGS_SHOWN = 12


@dataclass(frozen=True, eq=False)
class Outcome:
    case: str
    state: Literal["analysed", "unchanged", "failed"]
    findings: Findings = field(default_factory=Findings)
    cause: str = ""  # of a failure
    lacked_room: bool = False  # the disk failed it, and not its input
    folder: Path | None = None  # where its rows are, if they were written
    tables: Mapping[str, Columns] = field(default_factory=dict)  # its rows, if they were not

    @property
    def notes(self) -> list[str]:
        return [self.cause] if self.state == "failed" else self.findings.warnings


@dataclass(frozen=True, eq=False)
class Cohort:
    cases: list[Case]
    outcomes: list[Outcome]  # in the manifest's order
    settings: Settings
    manifest_digest: str
    kept_earlier_tables: bool = False

    @property
    def failures(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.state == "failed"]

    @property
    def warnings(self) -> list[str]:
        warnings = [f"Case {failure.case} failed. {failure.cause}" for failure in self.failures]
        if self.kept_earlier_tables:
            return [*warnings, "The earlier run's tables and report were left as they were."]
        warnings += self._unusable_warnings() + self._renamed_warnings() + self._mixture_warnings()
        return warnings + self._case_warnings()

    def table(self) -> Columns:
        return {
            "case": [outcome.case for outcome in self.outcomes],
            "state": [outcome.state for outcome in self.outcomes],
            "notes": [" ".join(outcome.notes) for outcome in self.outcomes],
        }

    def failure_table(self) -> Columns:
        return {"case": [each.case for each in self.failures], "reason": [each.cause for each in self.failures]}

    def rows(self, table: str) -> int:
        return sum(outcome.findings.rows.get(table, 0) for outcome in self.outcomes)

    def unusable(self, table: str) -> int:
        return sum(outcome.findings.unusable.get(table, 0) for outcome in self.outcomes)

    def _unusable_warnings(self) -> list[str]:
        return [
            f"In {table}.csv, {self.unusable(table):,} of {self.rows(table):,} {rows} have a curve that should not be "
            f"used, and 0 in the column usable; status says why. They are of "
            f"{_named([each.case for each in self.outcomes if each.findings.unusable.get(table)])}."
            for table, rows in TABLES.items()
            if self.unusable(table)
        ]

    def _case_warnings(self) -> list[str]:
        """Each once, however many cases it is about."""
        cases_by_warning: dict[str, list[str]] = {}
        for outcome in self.outcomes:
            for warning in outcome.findings.warnings:
                cases_by_warning.setdefault(warning, []).append(outcome.case)
        commonest = sorted(cases_by_warning.items(), key=lambda pair: len(pair[1]), reverse=True)
        warnings = [f"In {_named(cases)}: {warning}" for warning, cases in commonest[:_WARNINGS_SHOWN]]
        if len(commonest) > _WARNINGS_SHOWN:
            warnings.append(f"The report's table of cases has {len(commonest) - _WARNINGS_SHOWN} more warnings.")
        return warnings

    def _mixture_warnings(self) -> list[str]:
        ranges = {case.settings.dynamic_range for case in self.cases}
        if len(ranges) == 1:
            return []
        return ["The cases differ in dynamic range, so their amplitudes compare only as ratios to a reference ROI."]

    def _renamed_warnings(self) -> list[str]:
        return [
            f"The manifest's column {name!r} is written as {_column_for(name)!r}, since the tables use that name."
            for name in self.cases[0].own
            if _column_for(name) != name
        ]


def leading_columns(case: Case) -> dict[str, Any]:
    """What the manifest says of a case, which starts each of its rows. File names never do."""
    ids = {name: getattr(case, name) or None for name in IDS}
    return ids | {_column_for(name): value for name, value in case.own.items()}


def _column_for(own_name: str) -> str:
    key = column_key(own_name)
    is_ours = is_marker(key) or key in FEATURES or _OUR_COLUMNS.fullmatch(key)
    return f"manifest_{own_name}" if is_ours else own_name


def _named(cases: list[str]) -> str:
    if len(cases) == 1:
        return f"case {cases[0]}"
    more = f" and {len(cases) - _CASES_NAMED} more" if len(cases) > _CASES_NAMED else ""
    return f"cases {', '.join(cases[:_CASES_NAMED])}{more}"

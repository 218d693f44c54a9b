"""``cohort``: ``maps`` and ``lesion`` for every case of a manifest, and the feature tables that ``train`` reads."""

import csv
from dataclasses import dataclass
from pathlib import Path
from threading import Event

import joblib

from ..core.columns import Columns
from ..errors import Cancelled, InputError, about
from ..progress import Progress, silent
from ..reading.cines.frames import digest_files
from ..reading.tables.manifest import Case, read_manifest
from ..settings import CASE_STAGES, DEFAULTS, Settings
from ..writing.folder import check_own_folder, result_folder
from ..writing.report import Section, Table, write_report
from ..writing.tables import write_table
from .case import IDS, Outcome, folder_name, run_case


@dataclass(frozen=True)
class Cohort:
    outcomes: list[Outcome]  # in the manifest's order

    @property
    def failures(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.state == "failed"]

    @property
    def warnings(self) -> list[str]:
        return [f"Case {failure.case} failed. {failure.notes[0]}" for failure in self.failures]

    def table(self) -> Columns:
        return {
            "case": [outcome.case for outcome in self.outcomes],
            "state": [outcome.state for outcome in self.outcomes],
            "notes": [" ".join(outcome.notes) for outcome in self.outcomes],
        }


class _Crew:
    """Lets a cancelled cohort stop its running cases and wait for them, which joblib does not do for threads."""

    def __init__(self) -> None:
        self._stopped, self._cases_done = False, list[Event]()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Crew, ()  # another process stops its own

    def run(self, case: Case, folder: Path, threads: int) -> Outcome:
        self._cases_done.append(done := Event())
        try:
            return run_case(case, folder, threads, self._progress)
        finally:
            done.set()

    def stop(self) -> None:
        self._stopped = True
        for done in self._cases_done:
            done.wait()

    def _progress(self, stage: str, fraction: float) -> None:
        if self._stopped:
            raise Cancelled


def run_cohort(
    manifest: Path, out: Path, settings: Settings = DEFAULTS, progress: Progress = silent, jobs: int | None = None
) -> Cohort:
    """Runs on threads, or on the back end of an enclosing ``joblib.parallel_config``, such as Dask."""
    check_own_folder(out, "cohort")
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs is {jobs}. Give 1 or more.")
    cases = read_manifest(manifest.absolute(), settings)
    if not cases:
        raise InputError(f"{manifest} has no cases. Add one row for each.")
    for case in cases:
        with about(f"{manifest}, case {case.case}"):
            case.settings.for_maps()
    folders = {case.case: out.absolute() / "cases" / folder_name(case.case) for case in cases}
    threads = max(1, joblib.cpu_count() // min(jobs or len(cases), len(cases)))
    parallel = joblib.Parallel(
        jobs or -1, prefer="threads", return_as="generator_unordered", batch_size=1, pre_dispatch="n_jobs"
    )
    finished: dict[str, Outcome] = {}
    progress("Analysing cases", 0.0)
    crew = _Crew()
    try:
        for outcome in parallel(joblib.delayed(crew.run)(case, folders[case.case], threads) for case in cases):
            finished[outcome.case] = outcome
            progress("Analysing cases", len(finished) / len(cases))
    finally:
        crew.stop()

    cohort = Cohort([finished[case.case] for case in cases])
    analysed = [folders[outcome.case] for outcome in cohort.outcomes if outcome.state != "failed"]
    summary = {
        "settings": settings.record(*CASE_STAGES),
        "input_sha256": digest_files([manifest]),
        "cases": {case: f"cases/{folder.name}" for case, folder in folders.items() if folder in analysed},
        "units": "as in each case's summary.json",
        "warnings": cohort.warnings,
    }
    with result_folder(out, "cohort", summary) as staged:
        for name in ("lesions.csv", "voxels.csv"):
            _join_tables([folder / name for folder in analysed if (folder / name).is_file()], staged.path(name))
        failures = {
            "case": [each.case for each in cohort.failures],
            "reason": [each.notes[0] for each in cohort.failures],
        }
        write_table(staged.path("failures.csv"), failures)
        text = (
            f"{len(analysed)} of {len(cases)} cases are in the feature tables. Each has its own reports under cases/."
        )
        write_report(
            staged.path("report.html"), "Cohort", [Section("Cases", text, [Table("", cohort.table())])], cohort.warnings
        )
    return cohort


def _join_tables(parts: list[Path], path: Path) -> None:
    """Copies the cells as they are, one part at a time. A still's row lacks some columns."""
    headers = []
    for part in parts:
        with part.open(newline="", encoding="utf-8") as file:
            headers.append(next(csv.reader(file)))
    names = dict.fromkeys(name for header in sorted([list(IDS), *headers], key=len, reverse=True) for name in header)
    with path.open("w", newline="", encoding="utf-8") as joined:
        writer = csv.DictWriter(joined, list(names))
        writer.writeheader()
        for part in parts:
            with part.open(newline="", encoding="utf-8") as file:
                writer.writerows(csv.DictReader(file))

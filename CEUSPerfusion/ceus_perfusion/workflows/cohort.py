"""``cohort``: every case of a manifest, on threads or on the back end of an enclosing ``joblib.parallel_config``."""

import errno
from dataclasses import replace
from pathlib import Path
from threading import Event

import joblib

from ..errors import Cancelled, InputError, about
from ..progress import Progress, silent
from ..reading.tables.manifest import Case, cases_in
from ..reading.tables.table import TableSource, read_table
from ..settings import DEFAULTS, Settings
from ..threads import at_most
from ..writing.case_folder import check_replaceable, folder_name, reuse_case, write_case
from ..writing.cohort_folder import would_lose_rows, write_cohort
from ..writing.folder import reserved
from .case import analyse_case
from .case_files import check_clips_not_shared, check_one_patient_each, fingerprint, without_file_names
from .cohort_outcome import Cohort, Outcome, leading_columns

_NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)


def run_cohort(
    manifest: TableSource,
    out: Path | None,
    settings: Settings = DEFAULTS,
    progress: Progress = silent,
    jobs: int | None = None,
    maps_only: bool = False,
) -> Cohort:
    """With ``out``, each case is written as it finishes, and only what changed since the last run is analysed."""
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs is {jobs}. Give 1 or more.")
    table = read_table(manifest, units=True)
    cases = cases_in(table, settings, maps_only)
    for case in cases:
        with about(f"{table.path}, case {case.case}"):
            case.settings.for_maps()
    check_clips_not_shared(cases)
    if out is None:
        return Cohort(cases, _run_cases(cases, None, jobs, progress), settings, table.digest())

    out = Path(out).absolute()
    with reserved(out, "cohort"):
        cohort = Cohort(cases, _run_cases(cases, out / "cases", jobs, progress), settings, table.digest())
        if would_lose_rows(cohort, out):
            return replace(cohort, kept_earlier_tables=True)
        write_cohort(cohort, out)
    return cohort


def _run_cases(cases: list[Case], folder: Path | None, jobs: int | None, progress: Progress) -> list[Outcome]:
    at_a_time = min(jobs or len(cases), len(cases))
    threads = max(1, joblib.cpu_count() // at_a_time)
    runner = _CaseRunner(folder, threads, needs_features=any(case.label for case in cases))
    parallel = joblib.Parallel(
        jobs or -1, prefer="threads", return_as="generator_unordered", batch_size=1, pre_dispatch="n_jobs"
    )
    finished: dict[str, Outcome] = {}
    progress("Analysing cases", 0.0)
    try:
        for outcome in parallel(joblib.delayed(runner.run)(case) for case in cases):
            finished[outcome.case] = outcome
            progress("Analysing cases", len(finished) / len(cases))
    finally:
        runner.stop()
    digests = [(case, finished[case.case].findings.pixel_digest) for case in cases]
    check_one_patient_each((case, digest) for case, digest in digests if digest)
    return [finished[case.case] for case in cases]


class _CaseRunner:
    """Runs one case on a worker. It can stop running cases and wait for them, which joblib does not do for threads."""

    def __init__(self, folder: Path | None, threads: int, needs_features: bool) -> None:
        self._folder = folder
        self._threads = threads
        self._needs_features = needs_features
        self._stopped = False
        self._cases_done: list[Event] = []

    def __reduce__(self) -> tuple[type, tuple[Path | None, int, bool]]:
        return _CaseRunner, (self._folder, self._threads, self._needs_features)  # another process stops its own

    def run(self, case: Case) -> Outcome:
        done = Event()
        self._cases_done.append(done)
        folder = self._folder and self._folder / folder_name(case.case)
        try:
            with at_most(self._threads):
                return self._in_folder(case, folder) if folder else self._in_memory(case)
        except Exception as error:  # whatever one case does, the others go on
            cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            cause = without_file_names(cause, case, folder)
            return Outcome(case.case, "failed", cause=cause, lacked_room=_lacked_room(error))
        finally:
            done.set()

    def stop(self) -> None:
        self._stopped = True
        for done in self._cases_done:
            done.wait()

    def _in_memory(self, case: Case) -> Outcome:
        analysed = analyse_case(case, self._needs_features, self._check_stopped)
        return Outcome(case.case, "analysed", analysed.findings, tables=analysed.tables)

    def _in_folder(self, case: Case, folder: Path) -> Outcome:
        leading = leading_columns(case)
        inputs = fingerprint(case)
        has_own_model = not isinstance(case.settings.model, str | None)  # its code may have changed under its name
        findings = None if has_own_model else reuse_case(folder, leading, inputs)
        wants_features = self._needs_features and not case.maps_only
        if findings and ("lesions" in findings.rows or not wants_features):
            return Outcome(case.case, "unchanged", findings, folder=folder)
        check_replaceable(folder)
        analysed = analyse_case(case, self._needs_features, self._check_stopped)
        write_case(analysed, folder, leading, inputs)
        return Outcome(case.case, "analysed", analysed.findings, folder=folder)

    def _check_stopped(self, stage: str, fraction: float) -> None:
        if self._stopped:
            raise Cancelled


def _lacked_room(error: BaseException | None) -> bool:
    while error is not None:
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            return True
        error = error.__context__
    return False

"""The ``cohort``, ``compare`` and ``stats`` commands."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from ..settings import CASE_STAGES, names_of
from .command import add_command, announce, progress_bar, settings_in, warn


def add_to(commands: Any) -> None:
    purpose = "run maps and lesion for every case of a manifest"
    cohort = add_command(commands, "cohort", purpose, _cohort, names_of(*CASE_STAGES))
    cohort.add_argument(
        "manifest", type=Path, metavar="MANIFEST", help="a table: case, patient, cine, roi or scribbles, and your own"
    )
    cohort.add_argument("--maps-only", action="store_true", help="maps and markers, without features to train on")
    cohort.add_argument("--jobs", type=int, metavar="N", help="cases at a time. Default: one per core")

    compare = add_command(commands, "compare", "set the visits of one patient side by side", _compare)
    compare.add_argument(
        "results", type=Path, nargs="+", metavar="RESULT", help="folders written by maps, fit or lesion, first to last"
    )

    stats = add_command(commands, "stats", "follow markers over visits, by group, and measure repeatability", _stats)
    stats.add_argument("table", type=Path, metavar="TABLE", help="a cohort's markers.csv, or any table with patient")
    stats.add_argument("--by", metavar="COLUMN", help="the column that puts patients into groups")


def _cohort(arguments: Namespace) -> int:
    from ..api.cohort import analyse_cohort

    options = {"maps_only": arguments.maps_only, "jobs": arguments.jobs} | settings_in(arguments)
    with progress_bar() as progress:
        cohort = analyse_cohort(arguments.manifest, arguments.out, progress=progress, **options).computed
    if cohort.kept_earlier_tables:
        warn(cohort.warnings)
    else:
        announce(cohort.warnings, arguments.out)
    return 1 if cohort.failures else 0


def _compare(arguments: Namespace) -> int:
    from ..api.visits import compare_visits

    result = compare_visits(arguments.results)
    result.save(arguments.out)
    return announce(result.warnings, arguments.out)


def _stats(arguments: Namespace) -> int:
    from ..api.statistics import study_statistics

    result = study_statistics(arguments.table, arguments.by)
    result.save(arguments.out)
    return announce(result.warnings, arguments.out)

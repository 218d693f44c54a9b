"""The ``cohort`` and ``compare`` commands."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from ..settings import (
    CASE_STAGES,
    Settings,
    names_of,
)
from .command import add_command, announce, progress_bar, settings_in


def add_to(commands: Any) -> None:
    purpose = "run maps and lesion for every case of a manifest"
    cohort = add_command(commands, "cohort", purpose, _cohort, names_of(*CASE_STAGES))
    cohort.add_argument(
        "manifest", type=Path, metavar="MANIFEST", help="a table: case, patient, cine, roi or scribbles, label"
    )
    cohort.add_argument("--jobs", type=int, metavar="N", help="cases at a time. Default: one per core")

    compare = add_command(commands, "compare", "set two visits of one patient side by side", _compare)
    compare.add_argument(
        "results", type=Path, nargs=2, metavar="RESULT", help="a folder written by maps, fit or lesion"
    )


def _cohort(arguments: Namespace) -> int:
    from ..workflows.cohort import run_cohort

    with progress_bar() as progress:
        result = run_cohort(
            arguments.manifest, arguments.out, Settings(**settings_in(arguments)), progress, arguments.jobs
        )
    announce(result.warnings, arguments.out)
    return 1 if result.failures else 0


def _compare(arguments: Namespace) -> int:
    from ..workflows.compare import run_compare

    result = run_compare(arguments.results[0], arguments.results[1], arguments.out)
    return announce(result.warnings, arguments.out)

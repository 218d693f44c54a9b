"""The ``demo`` command."""

from argparse import Namespace
from contextlib import nullcontext
from typing import Any

from ..settings import CINE_STAGES, ExportSettings, MapSettings, Settings, names_of
from .command import add_command, announce, progress_bar, settings_in


def add_to(commands: Any) -> None:
    purpose = "simulate a dual-pane DICOM cine, then analyse it like any other"
    demo = add_command(commands, "demo", purpose, _demo, names_of(*CINE_STAGES, MapSettings, ExportSettings))
    demo.add_argument("--cases", type=int, metavar="N", help="simulate N cases and their manifest for cohort instead")


def _demo(arguments: Namespace) -> int:
    from ..api.maps import perfusion_maps
    from ..workflows.demo import simulate_cohort, simulate_demo
    from ..writing.folder import SUMMARY, check_own_folder, replacing_other_input

    if arguments.cases is not None:
        with progress_bar() as progress:
            cohort = simulate_cohort(arguments.cases, arguments.out, progress)
        print(cohort.next_step)
        return 0
    settings = settings_in(arguments)
    check_own_folder(arguments.out, "maps")
    is_rerun = (arguments.out / "input" / SUMMARY).is_file()  # an earlier demo's cine may differ from this one
    with progress_bar() as progress, replacing_other_input() if is_rerun else nullcontext():
        cine, roi = simulate_demo(arguments.out / "input", Settings(**settings), progress)
        result = perfusion_maps(cine, roi, progress=progress, **settings)
        result.save(arguments.out, progress)
    return announce(result.warnings, arguments.out)

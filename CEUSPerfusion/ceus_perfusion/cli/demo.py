"""The ``demo`` command."""

from argparse import Namespace
from contextlib import nullcontext
from typing import Any

from ..settings import CINE_STAGES, ExportSettings, MapSettings, Settings, names_of
from .command import add_command, announce, progress_bar, settings_in


def add_to(commands: Any) -> None:
    purpose = "simulate a dual-pane DICOM cine, then analyse it like any other"
    demo = add_command(commands, "demo", purpose, _demo, names_of(*CINE_STAGES, MapSettings, ExportSettings))
    instead = demo.add_mutually_exclusive_group()
    instead.add_argument("--volume", action="store_true", help="simulate a series of 3D volumes instead")
    instead.add_argument("--cases", type=int, metavar="N", help="simulate N cases and their manifest for cohort")
    instead.add_argument(
        "--trial",
        type=int,
        metavar="N",
        help="simulate a therapy trial of N patients an arm, and its manifest",
    )
    instead.add_argument(
        "--liver",
        choices=("hcc", "fnh", "metastasis"),
        help="simulate a liver exam of five minutes with such a lesion, and its masks",
    )


def _demo(arguments: Namespace) -> int:
    from ..api.maps import perfusion_maps
    from ..writing.demo_folder import write_demo, write_liver_demo, write_volume_demo
    from ..writing.folder import SUMMARY, check_own_folder, replacing_other_input

    if arguments.cases is not None or arguments.trial is not None:
        return _cohort(arguments)
    if arguments.liver:
        with progress_bar() as progress:
            next_step = write_liver_demo(arguments.out, arguments.liver, progress)
        print(f"Done. Next: {next_step}")
        return 0
    settings = settings_in(arguments)
    check_own_folder(arguments.out, "maps")
    is_rerun = (arguments.out / "input" / SUMMARY).is_file()  # an earlier demo's cine may differ from this one
    with progress_bar() as progress, replacing_other_input() if is_rerun else nullcontext():
        if arguments.volume:
            cine, b_mode, roi = write_volume_demo(arguments.out / "input", Settings(**settings), progress)
            settings["b_mode"] = b_mode
        else:
            cine, roi = write_demo(arguments.out / "input", Settings(**settings), progress)
        result = perfusion_maps(cine, roi, progress=progress, **settings)
        result.save(arguments.out, progress)
    return announce(result.warnings, arguments.out)


def _cohort(arguments: Namespace) -> int:
    from ..simulation.trial import trial_exams
    from ..workflows.demo import SimulatedCohort, check_count, simulate_cohort
    from ..writing.trial_folder import write_trial

    with progress_bar() as progress:
        if arguments.trial is None:
            cohort = simulate_cohort(arguments.cases, arguments.out, progress)
        else:
            check_count("--trial", arguments.trial)
            cohort = SimulatedCohort.listed_in(write_trial(list(trial_exams(arguments.trial)), arguments.out, progress))
    print(cohort.next_step)
    return 0

"""The ``lesion`` command."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from ..settings import CINE_STAGES, LesionSettings, WindowSettings, names_of
from .command import CINE_HELP, MASK_HELP, add_command, announce, progress_bar, settings_in


def add_to(commands: Any) -> None:
    settings = names_of(*CINE_STAGES, WindowSettings, LesionSettings)
    lesion = add_command(commands, "lesion", "outline a lesion and measure its 86 features", _lesion, settings)
    lesion.add_argument("cine", type=Path, nargs="+", metavar="CINE", help=CINE_HELP)
    drawing = lesion.add_mutually_exclusive_group(required=True)
    drawing.add_argument("--scribbles", type=Path, metavar="MASK", help="1 inside the lesion and 2 outside it")
    drawing.add_argument("--roi", type=Path, metavar="MASK", help=f"the lesion's outline: {MASK_HELP}")


def _lesion(arguments: Namespace) -> int:
    from ..api.lesion import measure_lesion
    from ..writing.folder import check_own_folder

    check_own_folder(arguments.out, "lesion")
    settings = settings_in(arguments)
    with progress_bar() as progress:
        result = measure_lesion(arguments.cine, arguments.roi, arguments.scribbles, progress=progress, **settings)
        result.save(arguments.out)
    return announce(result.warnings, arguments.out)

"""The ``lesion`` command."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from ..settings import (
    CINE_STAGES,
    LesionSettings,
    WindowSettings,
    names_of,
)
from .command import CINE_HELP, MASK_HELP, add_command, announce, progress_bar, settings_in


def add_to(commands: Any) -> None:
    settings = names_of(*CINE_STAGES, WindowSettings, LesionSettings)
    lesion = add_command(commands, "lesion", "outline a lesion and measure its 86 features", _lesion, settings)
    lesion.add_argument("cine", type=Path, nargs="+", metavar="CINE", help=CINE_HELP)
    drawing = lesion.add_mutually_exclusive_group(required=True)
    drawing.add_argument("--scribbles", type=Path, metavar="MASK", help="1 inside the lesion and 2 outside it")
    drawing.add_argument("--roi", type=Path, metavar="MASK", help=f"the lesion's outline: {MASK_HELP}")


def _lesion(arguments: Namespace) -> int:
    from ..api.inputs import analysis_of
    from ..workflows.lesion import measure_lesion
    from ..workflows.outlining import read_outlines
    from ..writing.folder import check_own_folder
    from ..writing.lesion_folder import write_lesion

    check_own_folder(arguments.out, "lesion")
    with progress_bar() as progress:
        analysis, settings = analysis_of(arguments.cine, settings_in(arguments), progress)
        outlines = read_outlines(analysis, arguments.roi, arguments.scribbles, settings)
        result = measure_lesion(analysis, outlines, settings, progress)
        write_lesion(result, arguments.out, from_scribbles=arguments.roi is None)
    return announce(result.warnings, arguments.out)

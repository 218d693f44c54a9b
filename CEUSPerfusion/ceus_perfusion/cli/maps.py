"""The ``maps`` and ``fit`` commands."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from ..settings import (
    CINE_STAGES,
    CURVE_SETTINGS,
    ExportSettings,
    LiverSettings,
    MapSettings,
    names_of,
)
from .command import CINE_HELP, MASK_HELP, add_command, announce, progress_bar, settings_in


def add_to(commands: Any) -> None:
    settings = names_of(*CINE_STAGES, MapSettings, LiverSettings, ExportSettings)
    maps = add_command(commands, "maps", "correct motion and fit every pixel's curve", _maps, settings)
    maps.add_argument("cine", type=Path, nargs="+", metavar="CINE", help=CINE_HELP)
    maps.add_argument("--roi", type=Path, metavar="MASK", help=f"{MASK_HELP}. Default: the whole pane")

    settings = [*CURVE_SETTINGS, "export", "limits"]
    fit = add_command(commands, "fit", "fit a table of time-intensity curves", _fit, settings)
    fit.add_argument("curves", type=Path, metavar="CURVES", help="a CSV, Excel or QLAB table with a column of times")


def _maps(arguments: Namespace) -> int:
    from ..api.maps import perfusion_maps
    from ..writing.folder import check_own_folder

    check_own_folder(arguments.out, "maps")
    with progress_bar() as progress:
        result = perfusion_maps(arguments.cine, arguments.roi, progress=progress, **settings_in(arguments))
        result.save(arguments.out, progress)
    return announce(result.warnings, arguments.out)


def _fit(arguments: Namespace) -> int:
    from ..api.curves import fit_table

    result = fit_table(arguments.curves, **settings_in(arguments))
    result.save(arguments.out)
    return announce(result.warnings, arguments.out)

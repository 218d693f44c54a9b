"""The ``info`` command."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from ..settings import ReadSettings, names_of
from .command import CINE_HELP, add_command, settings_in, warn


def add_to(commands: Any) -> None:
    purpose = "show a cine's frames, times, panes, pixel size and reference frame"
    info = add_command(commands, "info", purpose, _info, names_of(ReadSettings), writes=False)
    info.add_argument("cine", type=Path, nargs="+", metavar="CINE", help=CINE_HELP)
    info.add_argument("--json", action="store_true", help="print JSON")
    info.add_argument("--save-reference", type=Path, metavar="FILE", help="save the frame to draw on, as .png or .nrrd")


def _info(arguments: Namespace) -> int:
    from ..reading import read_cine
    from ..workflows.info import cine_facts, cine_in_words

    cine = read_cine(arguments.cine, **settings_in(arguments))
    if arguments.save_reference:
        from ..writing.reference_picture import save_reference

        save_reference(cine, arguments.save_reference)
    warn(cine.warnings)
    if arguments.json:
        print(json.dumps(cine_facts(cine)))
    else:
        for title, words in cine_in_words(cine).items():
            print(f"{title + ':':17}{words}")
    return 0

"""What the commands share: their common options, the progress bar, and how a result is announced."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .. import parsing
from ..progress import Progress
from ..settings import DEFAULTS, DESCRIPTIONS, option

# It imports what it needs only when it runs, so that no command pays for another. It returns the exit status.
type Run = Callable[[Namespace], int]

CINE_HELP = "a DICOM file, a folder of numbered frames, a video or an image; several are the clips of one acquisition"
MASK_HELP = "a PNG, NRRD, NIfTI or .seg.nrrd, the size of a pane or of the frame, drawn on the reference frame"


def add_command(
    commands: Any, name: str, purpose: str, run: Run, settings: Iterable[str] = (), writes: bool = True
) -> ArgumentParser:
    parser = commands.add_parser(name, help=purpose, description=purpose.capitalize() + ".")
    parser.set_defaults(run=run)
    if writes:
        parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    group = parser.add_argument_group("settings")
    for setting in settings:
        about = DESCRIPTIONS[setting]
        default = getattr(DEFAULTS, setting)
        text = about.help.replace("%", "%%")  # argparse formats it
        if default and "Default" not in text:
            text += f". Default: {default}"
        if about.parse is parsing.flag:
            group.add_argument(option(setting), action="store_true", default=None, help=text)
        else:
            group.add_argument(option(setting), metavar=about.metavar or "|".join(about.choices), help=text)
    return parser


def settings_in(arguments: Namespace) -> dict[str, Any]:
    """Those that were given, as the API's keyword arguments."""
    return {name: value for name, value in vars(arguments).items() if name in DESCRIPTIONS and value is not None}


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"Warning: {warning}", file=sys.stderr)


def announce(warnings: Iterable[str], out: Path) -> int:
    from ..writing.staging import KEPT

    warn(warnings)
    if (out / KEPT).is_dir():
        print(f"Results of another input or version are kept in {out / KEPT}")
    print(f"Done. Open {out / 'report.html'}")
    return 0


@contextmanager
def progress_bar() -> Iterator[Progress]:
    from tqdm import tqdm

    # In a log, a quick refusal should stand alone and a long run should still show life.
    pace = {} if sys.stderr.isatty() else {"delay": 1.0, "mininterval": 1.0}
    layout = "{desc:24}{percentage:3.0f}% |{bar:30}| {elapsed}"
    with tqdm(total=100, bar_format=layout, leave=False, miniters=0, **pace) as bar:

        def show(stage: str, fraction: float) -> None:
            bar.set_description_str(stage, refresh=False)
            bar.update(100 * fraction - bar.n)

        yield show

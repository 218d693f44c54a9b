"""The parser of all commands."""

from argparse import ArgumentParser

from .. import __version__
from . import cohort, demo, info, learning, lesion, maps


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="ceus-perfusion",
        description="Perfusion maps, lesion measurements and classifiers from contrast-enhanced ultrasound.",
        epilog="Research software, not a medical device. Start with: ceus-perfusion demo --out demo",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for group in (demo, info, maps, lesion, cohort, learning):
        group.add_to(commands)
    return parser

"""Messages are written for the command line. Here they come to speak of the panel's own controls."""

import re

from ..settings import DESCRIPTIONS, option

_PHRASES = {
    "another --out": "another folder",
    ", by attach_source": "",
    "--scribbles MASK or --roi MASK": "scribbles or an ROI",
    "--reference-roi MASK": "a reference ROI",
    "--reference-roi": "the reference ROI",
    "--out": "the folder",
}
_SETTINGS = {option(name): about for name, about in DESCRIPTIONS.items()}
_tabs: dict[str, str] = {}  # by option
# An option, and perhaps its placeholder in capitals: --fps N, --colour-bar X,Y,W,H.
_OPTION = re.compile(r"(?<![\w/\\-])(--[a-z][a-z-]*[a-z])( [A-Z]+(?:[:,][A-Z]+)*\b)?")


def note_tab(setting: str, tab: str) -> None:
    """Messages then say where the setting's control is."""
    _tabs[option(setting)] = tab


def in_panel_words(message: str) -> str:
    for phrase, replacement in _PHRASES.items():
        message = re.sub(rf"{phrase}(?![\w-])", replacement, message)
    return _OPTION.sub(_control, message)


def _control(match: re.Match[str]) -> str:
    about = _SETTINGS.get(match[1])
    if about is None:
        return match[0]
    quoted = f"\N{LEFT DOUBLE QUOTATION MARK}{about.title}\N{RIGHT DOUBLE QUOTATION MARK}"
    return f"{quoted} (under {_tabs[match[1]]})" if match[1] in _tabs else quoted

"""How a setting is described, and what the settings of every stage share."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from .. import parsing
from ..errors import InputError
from ..parsing import Parser

# What becomes of results that differ in a setting, when they are trained on, scored or compared together:
#   refuse  they measure different things
#   warn    they measure one thing in two ways, and a hard case may need its own
#   clock   each cine has its own clock, so the number may differ, but all are given one or none is
#   allow   the setting changes no number, or belongs to one cine; it is not recorded with the features
type Mixing = Literal["refuse", "warn", "clock", "allow"]

_OF_ONE_CINE = (Path, parsing.frames, parsing.box)


@dataclass(frozen=True)
class Description:
    title: str
    help: str
    parse: Parser
    metavar: str = ""
    unit: str = ""
    choices: Sequence[str] = ()
    mixing: Mixing = "refuse"


def setting(
    default: Any, title: str, help: str, parse: Parser, metavar: str, unit: str = "", mixing: Mixing | None = None
) -> Any:
    """Unless ``mixing`` says otherwise, cases must agree in all but files, frames and boxes."""
    if mixing is None:
        mixing = "allow" if parse in _OF_ONE_CINE else "refuse"
    return field(default=default, metadata={"about": Description(title, help, parse, metavar, unit, mixing=mixing)})


def choice(default: Any, title: str, help: str, *choices: str, mixing: Mixing = "refuse") -> Any:
    about = Description(title, help, parsing.word(*choices), choices=choices, mixing=mixing)
    return field(default=default, metadata={"about": about})


def option(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class Stage:
    """All that one stage may read of the settings, and therefore its cache key and its provenance.

    Values may be given as text. ``None`` leaves the choice to the file or the analysis.
    """

    as_published: bool = setting(
        False, "As published", "Follow the papers where the defaults depart from them", parsing.flag, ""
    )

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            if value is None or (isinstance(value, str) and not value.strip()):
                value = each.default
            else:
                try:
                    value = each.metadata["about"].parse(value)
                except ValueError as expected:
                    raise InputError(f"{option(each.name)} is {value!r}. Give {expected}.") from None
            object.__setattr__(self, each.name, value)

    def record(self, *stages: type["Stage"]) -> dict[str, Any]:
        """As JSON values: those of the given stages, or else all."""
        return {name: _recorded(getattr(self, name)) for name in names_of(*stages or [type(self)])}


def names_of(*stages: type[Stage]) -> list[str]:
    return list(dict.fromkeys(each.name for stage in stages for each in fields(stage)))


def names_recorded(*stages: type[Stage]) -> list[str]:
    """The settings of these stages that say how a result was made."""
    described = {each.name: each.metadata["about"] for stage in stages for each in fields(stage)}
    return [name for name, about in described.items() if about.mixing != "allow"]


def _recorded(value: Any) -> Any:
    if isinstance(value, Path):
        return "given"  # its name may be a patient's
    if hasattr(value, "own_quantities"):  # a user's own model
        return str(value)
    return value

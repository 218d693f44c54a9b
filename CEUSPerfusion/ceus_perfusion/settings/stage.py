"""How a setting is described, and what the settings of every stage share."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from .. import parsing
from ..errors import InputError
from ..parsing import Parser


@dataclass(frozen=True)
class Description:
    title: str
    help: str
    parse: Parser
    metavar: str = ""
    unit: str = ""
    choices: tuple[str, ...] = ()


def setting(default: Any, title: str, help: str, parse: Parser, metavar: str, unit: str = "") -> Any:
    return field(default=default, metadata={"about": Description(title, help, parse, metavar, unit)})


def choice(default: Any, title: str, help: str, *choices: str) -> Any:
    return field(default=default, metadata={"about": Description(title, help, parsing.word(*choices), choices=choices)})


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


def _recorded(value: Any) -> Any:
    if isinstance(value, Path):
        return "given"  # its name may be a patient's
    return value

"""How a feature is described, and what measuring gives."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from math import nan

NO_PIXEL_SIZE = "The pixel size is unknown. Give --spacing MM."


@dataclass(frozen=True)
class Feature:
    name: str
    title: str
    unit: str = ""  # none: a ratio or a count


@dataclass(frozen=True)
class Measured:
    """A value that cannot be computed is NaN, and has a reason."""

    values: dict[str, float] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)

    def without(self, names: Iterable[str], reason: str) -> "Measured":
        reasons = dict.fromkeys(names, reason)
        return Measured(self.values | dict.fromkeys(reasons, nan), self.reasons | reasons)

    def prefixed(self, prefix: str) -> "Measured":
        return Measured(
            {f"{prefix}_{name}": value for name, value in self.values.items()},
            {f"{prefix}_{name}": reason for name, reason in self.reasons.items()},
        )

    def __or__(self, other: "Measured") -> "Measured":
        return Measured(self.values | other.values, self.reasons | other.reasons)

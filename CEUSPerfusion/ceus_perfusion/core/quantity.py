"""What a number means. Tables, legends, headers and exports all derive from this one description."""

from dataclasses import dataclass, field

SIGNAL_UNITS = {"grey": "grey level", "db": "dB", "linear": "a.u."}


@dataclass(frozen=True)
class Quantity:
    key: str  # its column, and its map's file
    title: str
    unit_pattern: str  # {} stands for the signal's unit
    abbreviation: str = ""  # VueBox's, which holds on the linear scale only
    codes: dict[int, str] = field(default_factory=dict, hash=False)  # the words for its values, if they are classes

    def unit(self, signal_unit: str) -> str:
        return self.unit_pattern.format(signal_unit)

    @property
    def is_amplitude(self) -> bool:
        return "{}" in self.unit_pattern

    @property
    def is_time(self) -> bool:
        return self.unit_pattern == "s"

    def standard_error(self) -> "Quantity":
        return Quantity(f"{self.key}_se", f"{self.title}, standard error", self.unit_pattern)

    def relative(self) -> "Quantity":
        """Against another region: a time as a difference, and all else as a ratio, which no gain changes."""
        if self.is_time:
            return Quantity(f"{self.key}_difference", f"{self.title}, difference", "s")
        return Quantity(f"{self.key}_ratio", f"{self.title}, ratio", "1")

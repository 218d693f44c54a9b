"""What happened during an exam, besides the bolus."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Event:
    kind: str  # "view", "zoom", "gain", "probe", "flash" or "injection"
    time_s: float  # on the cine's clock
    words: str  # such as "the gain changed at 44 s"
    consequence: str  # a sentence on what was done about it
    is_harmless: bool = False  # whether the markers are still those of an undisturbed exam

    @property
    def warning(self) -> str:
        return f"{self.words[0].upper()}{self.words[1:]}. {self.consequence}"

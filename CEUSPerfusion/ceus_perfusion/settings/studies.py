"""The settings of a liver reading."""

from dataclasses import dataclass

from ..parsing import number
from .stage import Stage, setting


@dataclass(frozen=True)
class LiverSettings(Stage):
    """How a lesion is read against the reference ROI."""

    washout_db: float = setting(
        1.0, "Washout", "How far under the reference counts as washout", number(0.1, 30), "DB", "dB"
    )

"""The settings of writing."""

from dataclasses import dataclass

from .stage import Stage, choice


@dataclass(frozen=True)
class ExportSettings(Stage):
    """What is written besides the usual files."""

    # fmt: off
    export: str | None = choice(None, "Also export", "Write the maps as DICOM Parametric Maps", "dicom")
    # fmt: on

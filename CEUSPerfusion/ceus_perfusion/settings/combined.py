"""The settings of all stages as one value, which is how users give them."""

from dataclasses import dataclass, fields, replace
from typing import Any

from ..errors import InputError
from .curves import FitSettings, MapSettings, SamplingSettings, SignalSettings
from .export import ExportSettings
from .learning import LearningSettings
from .lesion import LesionSettings, WindowSettings
from .motion import FrameSettings, MotionSettings
from .reading import ReadSettings
from .stage import Description, Stage, names_of
from .studies import LiverSettings

# From a cine's file to its fitted curves.
CINE_STAGES = (ReadSettings, MotionSettings, FrameSettings, SignalSettings, SamplingSettings, FitSettings)
CASE_STAGES = (*CINE_STAGES, MapSettings, LiverSettings, WindowSettings, LesionSettings, ExportSettings)

_AS_PUBLISHED = {"interval": 1.0, "smooth": 0.0}


@dataclass(frozen=True)
class Settings(
    ExportSettings,
    LearningSettings,
    LesionSettings,
    WindowSettings,
    LiverSettings,
    MapSettings,
    FitSettings,
    SamplingSettings,
    SignalSettings,
    FrameSettings,
    MotionSettings,
    ReadSettings,
):
    def __post_init__(self) -> None:
        super().__post_init__()
        if self.start is not None and self.end is not None and self.start >= self.end:
            raise InputError(f"--start ({self.start:g} s) is not before --end ({self.end:g} s). Swap or widen them.")
        if self.fps is not None and self.times is not None:
            raise InputError("--fps and --times both set the frames' times. Give one of them.")

    def updated(self, **values: Any) -> "Settings":
        unknown = sorted(values.keys() - DESCRIPTIONS.keys())
        if unknown:
            raise InputError(f"There is no setting {unknown[0]!r}. The settings are {', '.join(DESCRIPTIONS)}.")
        return replace(self, **values)

    @property
    def usual_model(self) -> str:
        return "emg" if self.as_published else "recirculation"

    def for_maps(self) -> "Settings":
        """With the choices that are left open made as ``maps`` makes them."""
        if self.as_published:
            return self._decided(**_AS_PUBLISHED, motion="rigid", scale="grey", model=self.usual_model)
        return self._decided(motion="auto", scale="linear", model=self.usual_model)

    def for_lesion(self) -> "Settings":
        """With the choices that are left open made as ``lesion`` makes them."""
        if self.as_published:
            return self._decided(**_AS_PUBLISHED, motion="kcf", scale="db", model="piecewise", segmenter="grabcut")
        return self._decided(motion="auto", scale="db", model="piecewise", segmenter="learned")

    def overridden(self, **values: Any) -> "Settings":
        """As ``updated``, but a new frame rate or file of times replaces both of the earlier ones."""
        cleared = {"fps": None, "times": None} if values.keys() & {"fps", "times"} else {}
        return self.updated(**cleared | values)

    def given(self) -> dict[str, Any]:
        """Those that differ from their defaults, as keyword arguments."""
        return {
            each.name: getattr(self, each.name) for each in fields(self) if getattr(self, each.name) != each.default
        }

    def of[Part: Stage](self, stage: type[Part]) -> Part:
        """One stage's own settings."""
        return stage(**{name: getattr(self, name) for name in names_of(stage)})

    def _decided(self, scale: str, **choices: Any) -> "Settings":
        if self.dynamic_range is None and self.scale in ("db", "linear"):
            raise InputError(f"--scale {self.scale} needs the scanner's dynamic range. Give --dynamic-range DB.")
        choices["scale"] = scale if self.dynamic_range else "grey"
        return replace(self, **{name: value for name, value in choices.items() if getattr(self, name) is None})


DESCRIPTIONS: dict[str, Description] = {setting.name: setting.metadata["about"] for setting in fields(Settings)}
DEFAULTS = Settings()
# Those that bear on a table of curves.
CURVE_SETTINGS = (
    "dynamic_range",
    "scale",
    "start",
    "end",
    "model",
    "baseline",
    "time_zero",
    "as_published",
    "compare_models",
)

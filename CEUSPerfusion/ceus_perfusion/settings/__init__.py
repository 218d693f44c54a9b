"""Every setting, once, with the stage that reads it. Options, manifest columns and controls are made from these."""

from .combined import CASE_STAGES, CINE_STAGES, CURVE_SETTINGS, DEFAULTS, DESCRIPTIONS, Settings
from .curves import MODEL_NAMES, FitSettings, MapSettings, SamplingSettings, SignalSettings
from .export import ExportSettings
from .learning import CLASSIFIER_NAMES, LearningSettings
from .lesion import LesionSettings, WindowSettings
from .motion import FrameSettings, MotionSettings
from .reading import SIDES, ReadSettings
from .stage import Description, Stage, names_of, option
from .studies import LiverSettings

__all__ = [
    "CASE_STAGES",
    "CINE_STAGES",
    "CLASSIFIER_NAMES",
    "CURVE_SETTINGS",
    "DEFAULTS",
    "DESCRIPTIONS",
    "MODEL_NAMES",
    "SIDES",
    "Description",
    "ExportSettings",
    "FitSettings",
    "FrameSettings",
    "LearningSettings",
    "LesionSettings",
    "LiverSettings",
    "MapSettings",
    "MotionSettings",
    "ReadSettings",
    "SamplingSettings",
    "Settings",
    "SignalSettings",
    "Stage",
    "WindowSettings",
    "names_of",
    "option",
]

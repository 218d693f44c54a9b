"""Which settings say how a result was made. They follow from the stages that it went through."""

from .curves import FitSettings, SamplingSettings, SignalSettings
from .lesion import LesionSettings, WindowSettings
from .motion import FrameSettings, MotionSettings
from .stage import names_recorded
from .studies import LiverSettings

_CURVE_STAGES = (SignalSettings, MotionSettings, FrameSettings, SamplingSettings, FitSettings)

OF_LESIONS = names_recorded(*_CURVE_STAGES, WindowSettings, LesionSettings)
OF_VOXELS = names_recorded(*_CURVE_STAGES, WindowSettings)
OF_MARKERS = names_recorded(*_CURVE_STAGES, LiverSettings)
# A single picture goes through no stage of curves, and has no hot spot.
OF_PICTURES = [*names_recorded(SignalSettings), "segmenter"]
RECORDED = list(dict.fromkeys([*OF_LESIONS, *OF_MARKERS]))

# Ends the name of a setting's column where the table has a measurement of that name, as markers.csv has a baseline.
SETTING_SUFFIX = "_setting"

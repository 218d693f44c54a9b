"""Perfusion maps, lesion measurements and classifiers from contrast-enhanced ultrasound. For research only."""

from importlib import import_module
from typing import Any

from .errors import InputError

__version__ = "0.2.0"
SIMULATOR = "CEUSPerfusion simulator"  # the Manufacturer of simulated cines, whose results are marked
# Raised whenever the same cine and settings give other numbers. Results of different methods are never mixed.
METHOD_VERSION = 2

# Imported on first use, so that Slicer starts, and --help answers, without the numerical libraries.
_HOMES = {
    "read_cine": ".reading",
    "cine_from_array": ".reading",
    "Cine": ".reading",
    "perfusion_maps": ".api.maps",
    "PerfusionMaps": ".api.maps",
    "fit_curves": ".kinetics",
    "Fit": ".kinetics",
    "CurveModel": ".kinetics",
    "Status": ".kinetics",
    "fit_table": ".api.curves",
    "FittedTable": ".api.curves",
    "measure_lesion": ".api.lesion",
    "outline_lesion": ".api.lesion",
    "LesionMeasurements": ".api.lesion",
    "analyse_cohort": ".api.cohort",
    "CohortTables": ".api.cohort",
    "compare_visits": ".api.visits",
    "VisitComparison": ".api.visits",
    "study_statistics": ".api.statistics",
    "StudyStatistics": ".api.statistics",
    "train_model": ".api.learning",
    "Training": ".api.learning",
    "Prediction": ".api.learning",
    "read_model": ".api.learning",
    "predict": ".api.learning",
}
__all__ = ["InputError", *_HOMES]


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)

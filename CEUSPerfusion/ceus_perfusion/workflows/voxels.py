"""The voxel recipe's features of every pixel in a lesion."""

import numpy as np

from ..core.columns import Columns
from ..kinetics.regions import curve_statistics
from ..progress import Progress, silent
from . import provenance
from .fitting import fit_episode
from .maps import RoiCurves
from .window import feature_window, window_s

_MODELS = ("emg", "gamma-variate")
_MARKERS = ("wash_in", "wash_out", "ttp", "tmsp", "auc", "msi")


def voxel_table(curves: RoiCurves, progress: Progress = silent) -> Columns:
    analysis, settings, lesion = curves.analysis, curves.settings, curves.union & curves.analysis.usable
    window = feature_window(analysis, curves.aligned, curves.series, lesion, settings)
    fitted, measured = curves.series.between(-np.inf, window.end_s), curves.series.between(window.start_s, window.end_s)
    features: dict[str, np.ndarray] = {}
    for model in _MODELS:
        options = {"weights": fitted.counts, "thorough": False, "progress": progress}
        fit = fit_episode(
            fitted.times_s, fitted.pixels(lesion), window, settings.updated(model=model), curves.baseline, **options
        )
        features |= {f"{model.replace('-', '_')}_{name}": fit.markers[name] for name in _MARKERS}
    statistics = curve_statistics(measured.times_s, measured.pixels(lesion)[:])
    features |= {f"curve_{name}": values for name, values in statistics.items()}
    rows, columns = np.nonzero(lesion)
    how = provenance.of_voxels(settings, window_s=window_s(settings), simulated=analysis.simulated)
    places = {"row": rows, "column": columns, "enhancing": np.isfinite(features["emg_ttp"])}
    return places | features | {name: [value] * len(rows) for name, value in how.items()}

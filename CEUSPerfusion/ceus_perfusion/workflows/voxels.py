"""The voxel recipe's features of every pixel in a lesion."""

import numpy as np

from ..core.columns import Columns
from ..kinetics.regions import curve_statistics
from ..progress import Progress, silent
from ..reading.tables.roles import PIXEL_PLACES
from ..threads import libraries_on_one_thread
from . import provenance
from .pixels import Pixels
from .roi_curves import RoiCurves
from .window import feature_window, window_s

_MODELS = ("emg", "gamma-variate")
_MARKERS = ("wash_in", "wash_out", "ttp", "tmsp", "auc", "msi")


@libraries_on_one_thread()
def voxel_table(curves: RoiCurves, progress: Progress = silent) -> Columns:
    analysis = curves.analysis
    settings = curves.settings
    lesion = curves.union & analysis.usable
    window = feature_window(analysis, curves.aligned, curves.series, lesion, settings)
    pixels = Pixels.under(lesion, curves.series, analysis.pooled(curves.series, settings, progress))
    with_baseline = pixels.between(-np.inf, window.end_s)
    width_s = curves.fitted.narrowest_width_s()
    features: dict[str, np.ndarray] = {}
    for model in _MODELS:
        markers, _ = with_baseline.fit(window, settings.updated(model=model), width_s, progress, errors=False)
        features |= {f"{model.replace('-', '_')}_{name}": markers[name] for name in _MARKERS}
    measured = pixels.between(window.start_s, window.end_s)
    statistics = curve_statistics(measured.pooled.times_s, measured.curves[:])
    features |= {f"curve_{name}": pixels.values(values) for name, values in statistics.items()}
    how = provenance.of_voxels(settings, window_s=window_s(settings), simulated=analysis.simulated)
    places = dict(zip(PIXEL_PLACES[-lesion.ndim :], np.nonzero(lesion), strict=True))
    places["enhancing"] = np.isfinite(features["emg_ttp"])
    return places | features | {name: [value] * len(places["row"]) for name, value in how.items()}

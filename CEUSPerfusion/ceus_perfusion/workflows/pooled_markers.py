"""What adaptive pooling means for the markers of its curves, and for their errors."""

from collections.abc import Mapping

import numpy as np

from ..kinetics import Status
from ..kinetics.markers import MARKERS
from ..sampling.adaptive import averaged
from ..sampling.pooling import Pooled


def allowing_for_pooling(markers: Mapping[str, np.ndarray], pooled: Pooled, cells: np.ndarray) -> dict[str, np.ndarray]:
    """The markers and errors that change. There is one value for each cell of the mask ``cells``."""
    assert pooled.heights is not None
    averages = pooled.averages
    names = [name for name in markers if f"{name}_se" in markers or _is_amplitude(name) or _is_time(name)]
    names = [name for name in names if name != "baseline"]
    places = np.flatnonzero(cells)

    # Amplitudes over the peak, like times, depend on the curve's shape alone.
    scales = np.stack([markers["peak"] + 1e-20 if _is_amplitude(name) else np.ones(len(places)) for name in names], 1)
    fitted = np.stack([markers[name] for name in names], axis=1)
    shapes = np.full((cells.size, len(names)), np.nan, np.float32)
    shapes[places] = np.where(markers["status"][:, None] == Status.NO_ENHANCEMENT, np.nan, fitted / scales)

    # Curves that are all but alike may fall to different templates, and a broad peak's markers then jump.
    shapes = averaged(shapes, averages.shape)
    values = np.where(np.isnan(shapes[places]), fitted, scales * shapes[places]).astype(np.float32)
    changed = dict(zip(names, values.T, strict=True))
    if "peak_se" not in markers:
        return changed

    # Pooling a map again shows half of the blur, as the detail at stake is halved already.
    blur = 2 * (averaged(shapes, [*averages.height, *averages.shape]) - shapes)
    blur = scales * np.sqrt(averaged(blur**2, averages.height))[places]
    height_error = np.minimum(pooled.heights.error[cells], 1)
    for name, blurred in zip(names, np.nan_to_num(blur).T, strict=True):
        if f"{name}_se" not in markers:
            continue
        # The fit's error and the shape's blur both hold the noise that pooling left.
        error = np.maximum(markers[f"{name}_se"], blurred)
        if _is_amplitude(name):
            error = np.hypot(error, changed[name] * height_error)
        changed[f"{name}_se"] = error.astype(np.float32)
    return changed


def _is_amplitude(name: str) -> bool:
    return name in MARKERS and MARKERS[name].is_amplitude


def _is_time(name: str) -> bool:
    return name in MARKERS and MARKERS[name].is_time

"""A model's features as benign and malignant box plots, with the cases that are being scored."""

import numpy as np

from ..core.quantity import SIGNAL_UNITS
from ..kinetics.markers import MARKERS
from ..learning.model import Model
from ..lesion.curve import CURVE_FEATURES
from ..lesion.shape import SHAPE_FEATURES
from .report import Chart, Trace

BOXES_SHOW = (
    "Boxes hold the middle half of the training cases, with their median; whiskers reach the 5th and 95th centiles."
)
_MOST_PLOTS = 40


def box_plots(model: Model, values: np.ndarray | None = None, label: str = "") -> list[Chart]:
    """``values`` (cases x features) are drawn as points; a single case as a line through both boxes."""
    charts, units = [], _units(model.made_with.get("scale", ""))
    for index, name in enumerate(model.features[:_MOST_PLOTS]):
        traces = [trace for level in (0, 1) for trace in _box(model.boxes[level, :, index], level)]
        rows, title = ["benign", "malignant"], name
        if values is not None and len(values) == 1:
            value = values[0, index]
            traces.append(Trace("", [value, value], [-0.6, 1.6], colour=6))
            title = f"{name}: {'empty' if np.isnan(value) else f'{value:.4g}'}"
        elif values is not None:
            rows.append(label)
            traces.append(Trace("", values[:, index], 2 + np.linspace(-0.25, 0.25, len(values)), "points", 6))
        charts.append(Chart(title, units.get(name, ""), "", traces, y_names=rows, height=52 + 24 * len(rows)))
    return charts


def _units(scale: str) -> dict[str, str]:
    """Of our own features. Only our tables record a scale."""
    if scale not in SIGNAL_UNITS:
        return {}
    patterns = {f"{pane}_{each.name}": each.unit for pane in ("bmode", "contrast") for each in SHAPE_FEATURES}
    patterns |= {f"tic_{each.name}": each.unit for each in CURVE_FEATURES}
    patterns |= {f"{fit}_{name}": MARKERS[name].unit_pattern for fit in ("emg", "gamma_variate") for name in MARKERS}
    patterns |= {f"curve_{name}": "{}" for name in ("mean", "median", "max", "sd")}
    return {name: pattern.format(SIGNAL_UNITS[scale]) for name, pattern in patterns.items()}


def _box(levels: np.ndarray, row: int) -> list[Trace]:
    _, low, first, median, third, high, _ = levels
    top, bottom, gap = row + 0.32, row - 0.32, np.nan
    return [
        Trace("", [first, third, third, first, first], [bottom, bottom, top, top, bottom], "area", row),
        Trace("", [low, first, gap, third, high, gap, median, median], [row] * 6 + [bottom, top], colour=row),
    ]

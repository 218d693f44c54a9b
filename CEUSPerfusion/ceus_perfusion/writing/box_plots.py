"""A model's features in charts: box plots of its classes with the cases that are being scored, and bars."""

import numpy as np

from ..learning.model import Model
from .feature_words import feature_title, feature_unit
from .report import Chart, Trace

BOXES_SHOW = (
    "Boxes hold the middle half of the training cases, with their median; whiskers reach the 5th and 95th centiles."
)
_MOST_PLOTS = 40
_LONGEST_NAME = 48
_GREY = 6  # in the palette


def box_plots(model: Model, values: np.ndarray | None = None, label: str = "") -> list[Chart]:
    """``values`` (cases x features) are drawn as points; a single case as a line through both boxes."""
    scale = model.made_with.get("scale", "")
    classes = len(model.classes)
    charts = []
    for index, name in enumerate(model.features[:_MOST_PLOTS]):
        traces = [trace for row in range(classes) for trace in _box(model.boxes[row, :, index], row)]
        rows = [each[:_LONGEST_NAME] for each in model.classes]
        title = feature_title(name)
        if values is not None and len(values) == 1:
            value = values[0, index]
            traces.append(Trace("", [value, value], [-0.6, classes - 0.4], colour=_GREY))
            title += ", empty" if np.isnan(value) else f", {value:.4g}"
        elif values is not None:
            rows.append(label)
            jitter = np.linspace(-0.25, 0.25, len(values))
            traces.append(Trace("", values[:, index], classes + jitter, "points", _GREY))
        charts.append(Chart(title, feature_unit(name, scale), "", traces, y_names=rows, height=52 + 24 * len(rows)))
    return charts


def bar(label: str, length: float, row: int, colour: int = 0) -> Trace:
    return Trace(label, [0, length, length, 0], row + np.array([-1, -1, 1, 1]) / 3, "area", colour)


def named_rows_chart(title: str, x_label: str, bars: list[Trace], names: list[str]) -> Chart:
    short = [name[:_LONGEST_NAME] for name in names]
    return Chart(title, x_label, "", bars, y_names=short, height=60 + 15 * len(names))


def _box(levels: np.ndarray, row: int) -> list[Trace]:
    _, low, first, median, third, high, _ = levels
    top = row + 0.32
    bottom = row - 0.32
    gap = np.nan
    return [
        Trace("", [first, third, third, first, first], [bottom, bottom, top, top, bottom], "area", row),
        Trace("", [low, first, gap, third, high, gap, median, median], [row] * 6 + [bottom, top], colour=row),
    ]

"""Pictures and charts as figures for a journal. Only this file imports matplotlib, which is slow to load."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from matplotlib.ticker import FuncFormatter, MaxNLocator

from .report import COLOURS, Chart, Key, Legend, Picture, ScaleBar
from .ticks import tick_label

DPI = 300
# In inches. A figure is about as wide as a journal's column, so its type keeps its size in print.
_IMAGE = 3.0
_LEAST_SIDE = 3.1
_MARGIN = 0.1
_TITLE = 0.3
_TITLE_ROW = 0.17  # each further one
_COLOUR_BAR = 0.85  # with its labels
_KEY_ROW = 0.2
_KEYS_PER_ROW = 2
_CHART_SIZE = 4.6, 3.3
_TYPE_PT = 9
_LONGEST_TITLE = 38  # characters in a row
IMAGE_PX = round(_IMAGE * DPI)
_STYLES: dict[str, dict[str, Any]] = {
    "line": {"linewidth": 1.5},
    "dashed": {"linewidth": 1, "linestyle": "--"},
    "points": {"linestyle": "", "marker": "o", "markersize": 2.5, "markeredgewidth": 0, "alpha": 0.6},
}
_HATCHES = {"hatched": "//////", "dotted": "...."}
drawing = Lock()  # matplotlib draws on one thread at a time, and a cohort's cases are written on several


def picture_figure(picture: Picture) -> Figure:
    height, width = _IMAGE * np.divide(picture.rgb.shape[:2], max(picture.rgb.shape))
    title = textwrap.wrap(picture.title, _LONGEST_TITLE) or [""]
    above = _TITLE + _TITLE_ROW * (len(title) - 1)
    below = _MARGIN + _KEY_ROW * np.ceil(len(picture.keys) / _KEYS_PER_ROW)
    needed = np.array([_MARGIN + width + (_COLOUR_BAR if picture.legend else _MARGIN), below + height + above])
    size = np.maximum(needed, _LEAST_SIDE)
    left, bottom = (size - needed) / 2 + (_MARGIN, below)

    figure = Figure(figsize=tuple(size), dpi=DPI)
    axes = figure.add_axes((left / size[0], bottom / size[1], width / size[0], height / size[1]))
    axes.imshow(picture.rgb, interpolation="none", aspect="auto")
    axes.set_axis_off()
    axes.set_title("\n".join(title), fontsize=_TYPE_PT + 1, parse_math=False)
    if picture.legend:
        _add_colour_bar(axes, picture.legend, width)
    if picture.scale_bar:
        _add_scale_bar(axes, picture.scale_bar, height)
    if picture.keys:
        swatches = [_swatch(key) for key in picture.keys]
        labels = [key.label for key in picture.keys]
        _add_legend(axes, swatches, labels, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=_KEYS_PER_ROW)
    return figure


def chart_figure(chart: Chart, size: tuple[float, float] = _CHART_SIZE, dpi: float = DPI) -> Figure:
    figure = Figure(figsize=size, dpi=dpi, layout="constrained")
    axes = figure.add_subplot()
    lines: dict[str, tuple] = {}
    for trace in chart.traces:
        (line,) = axes.plot(trace.x, trace.y, color=COLOURS[trace.colour], **_STYLES[trace.style])
        lines[trace.label] = (*lines.get(trace.label, ()), line)
    axes.set_xlabel(chart.x_label, fontsize=_TYPE_PT)
    axes.set_ylabel(chart.y_label, fontsize=_TYPE_PT, parse_math=False)
    axes.margins(x=0.01)
    if chart.y_limits:
        axes.set_ylim(chart.y_limits)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(lambda value, _: tick_label(value)))
    axes.tick_params(labelsize=_TYPE_PT - 1)
    axes.spines[["top", "right"]].set_visible(False)
    _add_legend(axes, list(lines.values()), list(lines), loc="lower left", bbox_to_anchor=(0, 1), ncols=3)
    return figure


def save_figure(figure: Figure, paths: Sequence[Path]) -> None:
    """A PDF's text stays text, in TrueType, which journals ask for. It has no date, so a rerun gives the same file."""
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        for path in paths:
            figure.savefig(path, dpi=DPI, metadata={"CreationDate": None} if path.suffix == ".pdf" else None)


def _add_colour_bar(axes: Axes, legend: Legend, image_width: float) -> None:
    place = axes.inset_axes((1 + 0.08 / image_width, 0, 0.12 / image_width, 1))
    colours = ScalarMappable(Normalize(legend.low, legend.high), ListedColormap(legend.colours / 255))
    bar = axes.figure.colorbar(colours, cax=place)
    bar.set_ticks(list(legend.ticks), labels=[tick_label(tick) for tick in legend.ticks], fontsize=_TYPE_PT - 1)
    is_short = len(legend.unit) <= 2  # an s on its side reads as a squiggle
    bar.set_label(legend.unit, fontsize=_TYPE_PT, rotation=0 if is_short else 90, labelpad=7, parse_math=False)


def _add_scale_bar(axes: Axes, bar: ScaleBar, image_height: float) -> None:
    right = 0.95
    level = 0.12 / image_height
    edged = [withStroke(linewidth=3.5, foreground="black")]  # so that it shows on any colour
    place: dict[str, Any] = {"transform": axes.transAxes, "color": "white"}
    axes.plot([right - bar.share, right], [level] * 2, linewidth=2, solid_capstyle="butt", path_effects=edged, **place)
    label = axes.text(right - bar.share / 2, 1.5 * level, bar.label, ha="center", fontsize=_TYPE_PT - 1, **place)
    label.set_bbox({"facecolor": "black", "alpha": 0.5, "linewidth": 0, "pad": 1})


def _swatch(key: Key) -> Patch:
    if key.pattern in _HATCHES:
        return Patch(facecolor="black", edgecolor=key.hex, hatch=_HATCHES[key.pattern], linewidth=0.5)
    return Patch(facecolor=key.hex, edgecolor="0.3", linewidth=0.5)


def _add_legend(axes: Axes, handles: Sequence, labels: Sequence[str], **place: Any) -> None:
    legend = axes.legend(handles, labels, fontsize=_TYPE_PT - 1, frameon=False, borderaxespad=0, **place)
    for text in legend.get_texts():
        text.set_parse_math(False)  # an ROI's name may hold dollar signs

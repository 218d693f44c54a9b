"""report.html: one self-contained page. Charts are SVG from a template, as a plotting library would take longer to
load and draw than the analysis takes."""

import base64
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import jinja2
import numpy as np
from PIL import Image

from .. import __version__
from ..core.columns import REFERENCE, Columns

# Okabe and Ito's colours, which stay distinct under colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#777777", "#000000")


def colour_of(curve: str, index: int) -> int:
    """An ROI has the same place in every palette, and the reference ROI the neutral one."""
    return 6 if curve == REFERENCE else index % 6


@dataclass(frozen=True)
class Trace:
    """NaN breaks a line. An ``area`` is the filled polygon through the points."""

    label: str
    x: Any
    y: Any
    style: Literal["line", "dashed", "points", "area"] = "line"
    colour: int = 0  # into COLOURS


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    traces: Sequence[Trace]
    x_names: Sequence[str] = ()  # categories at 0, 1, ... in place of numbers
    y_names: Sequence[str] = ()
    height: int = 300


@dataclass(frozen=True)
class Legend:
    low: float
    high: float
    unit: str
    colours: Sequence[str]


@dataclass(frozen=True)
class Picture:
    title: str
    rgb: np.ndarray  # with square pixels
    legend: Legend | None = None
    keys: Sequence[tuple[str, str]] = ()  # label, colour


@dataclass(frozen=True)
class Table:
    title: str
    columns: Columns


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    items: Sequence[Chart | Picture | Table] = field(default_factory=tuple)


def write_report(path: Path, title: str, sections: Sequence[Section], warnings: Sequence[str] = ()) -> None:
    loader = jinja2.FileSystemLoader(Path(__file__).parent / "templates")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.globals.update(COLOURS=COLOURS, Axes=_Axes, zip=zip)
    environment.filters.update(shown=shown, jpeg=_jpeg, kind=lambda item: type(item).__name__)
    page = environment.get_template("report.html")
    path.write_text(page.render(title=title, sections=sections, warnings=warnings, version=__version__), "utf-8")


def shown(value: Any) -> str:
    """A cell as it is printed: three significant digits, and a dash for no value."""
    if value is not None and not isinstance(value, float | np.floating):
        return str(value)
    number = math.nan if value is None else float(value)
    if not math.isfinite(number):
        return "\N{EN DASH}"
    return f"{number:,.0f}" if 100 <= abs(number) < 1e7 else f"{number:.3g}"


def _jpeg(rgb: np.ndarray) -> str:
    encoded = io.BytesIO()
    Image.fromarray(rgb).save(encoded, "JPEG", quality=88)
    return base64.b64encode(encoded.getvalue()).decode()


class _Axis:
    def __init__(self, values: list[Any], names: Sequence[str], start_px: float, end_px: float) -> None:
        self._ends_px = start_px, end_px
        if names:
            self._ends = -0.6, len(names) - 0.4
            self.ticks = [(self.place(index), name) for index, name in enumerate(names)]
            return
        pooled = np.concatenate([np.empty(0), *(np.asarray(each, float).ravel() for each in values)])
        finite = pooled[np.isfinite(pooled)]
        low, high = (finite.min(), finite.max()) if finite.size else (0.0, 1.0)
        rough_step = (high - low or abs(high) or 1) / 6
        decade = 10.0 ** math.floor(math.log10(rough_step))
        step = decade * next(multiple for multiple in (1, 2, 5, 10) if multiple * decade >= rough_step)
        first = math.floor(low / step + 1e-6)
        ticks = step * np.arange(first, max(math.ceil(high / step - 1e-6), first + 1) + 1)
        self._ends = ticks[0], ticks[-1]
        self.ticks = [(self.place(tick), f"{tick:.6g}") for tick in ticks]

    def place(self, values: Any) -> Any:
        return np.interp(np.asarray(values, float), self._ends, self._ends_px).round(1)


class _Axes:
    """Lays a chart out in SVG pixels."""

    width, right, top = 460, 446, 8

    def __init__(self, chart: Chart) -> None:
        self.left = max(66, 12 + 7 * max(map(len, chart.y_names), default=0))
        self.bottom = chart.height - 40
        self.x = _Axis([trace.x for trace in chart.traces], chart.x_names, self.left, self.right)
        self.y = _Axis([trace.y for trace in chart.traces], chart.y_names, self.bottom, self.top)

    def path(self, trace: Trace) -> str:
        steps, pen = [], "M"
        for x, y in zip(self.x.place(trace.x).tolist(), self.y.place(trace.y).tolist(), strict=True):
            if math.isnan(x + y):
                pen = "M"
            else:
                steps.append(f"M{x} {y}h0" if trace.style == "points" else f"{pen}{x} {y}")
                pen = "L"
        return "".join(steps)

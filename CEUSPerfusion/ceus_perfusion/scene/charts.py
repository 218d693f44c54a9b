"""Columns as table nodes, and curves as plot nodes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk

from ..core.columns import Columns
from ..workflows.fitting import Fitted
from ..writing.report import COLOURS, colour_of, shown
from .study import Study

_PIXEL_COLOUR = "#000000"


class Line(NamedTuple):
    label: str
    x: np.ndarray
    y: np.ndarray
    colour: str
    points: bool = False


def fill_table(node: Any, columns: Columns, as_text: bool = False) -> Any:
    """``as_text`` rounds the numbers for reading."""
    table = vtk.vtkTable()
    for name, values in columns.items():
        if as_text or any(isinstance(value, str) for value in values):
            column = vtk.vtkStringArray()
            for value in values:
                column.InsertNextValue(shown(value))
        else:
            column = numpy_to_vtk(np.array(values, float), deep=True)
        column.SetName(name)
        table.AddColumn(column)
    with slicer.util.NodeModify(node):
        node.SetAndObserveTable(table)
        node.SetUseColumnTitleAsColumnHeader(True)
        node.SetLocked(True)
    return node


def publish_table(study: Study, role: str, columns: Columns, as_text: bool = False) -> Any:
    if not columns:
        return study.discard(f"table {role}")
    return fill_table(study.ensure(f"table {role}", "vtkMRMLTableNode", role), columns, as_text)


def lines_of(fitted: Fitted) -> list[Line]:
    fine_s, lines = np.linspace(fitted.times_s[0], fitted.times_s[-1], 300), []
    for index, (name, curve) in enumerate(fitted.curves.items()):
        colour = COLOURS[colour_of(name, index)]
        lines.append(Line(name, fitted.times_s - fitted.zero_s, curve, colour, points=True))
        lines.append(Line(f"{name} fit", fine_s - fitted.zero_s, fitted.predict(name, fine_s), colour))
    return lines


def pixel_lines(times_s: np.ndarray, measured: np.ndarray, fitted: np.ndarray) -> list[Line]:
    return [Line("pixel", times_s, measured, _PIXEL_COLOUR, True), Line("pixel fit", times_s, fitted, _PIXEL_COLOUR)]


def publish_chart(study: Study, name: str, lines: Sequence[Line], x_title: str, y_title: str) -> Any:
    chart = study.ensure(f"chart {name}", "vtkMRMLPlotChartNode", f"{name} plot")
    with slicer.util.NodeModify(chart):
        chart.SetXAxisTitle(x_title)
        chart.SetYAxisTitle(y_title)
        chart.SetTitleVisibility(False)
        chart.SetAxisTitleFontSize(13)
        chart.SetLegendFontSize(12)
        set_lines(study, chart, name, lines)
    return chart


def set_lines(study: Study, chart: Any, group: str, lines: Sequence[Line]) -> None:
    """Replace one group of a chart's series. Each has a table of its own, as a plot cannot skip a missing sample."""
    for index, line in enumerate(lines):
        known = np.isfinite(line.y)
        points = study.ensure(
            f"line {group} {index} points", "vtkMRMLTableNode", f"{group} points {index + 1}", hidden=True
        )
        fill_table(points, {"x": line.x[known], "y": line.y[known]})
        series = study.ensure(f"line {group} {index} series", "vtkMRMLPlotSeriesNode")
        with slicer.util.NodeModify(series):
            series.SetName(line.label)
            series.SetAndObserveTableNodeID(points.GetID())
            series.SetXColumnName("x")
            series.SetYColumnName("y")
            series.SetPlotType(series.PlotTypeScatter)
            series.SetColor(*(value / 255 for value in bytes.fromhex(line.colour[1:])))
            series.SetLineStyle(series.LineStyleNone if line.points else series.LineStyleSolid)
            series.SetMarkerStyle(series.MarkerStyleCircle if line.points else series.MarkerStyleNone)
            series.SetMarkerSize(5)
        if not chart.HasPlotSeriesNodeID(series.GetID()):
            chart.AddAndObservePlotSeriesNodeID(series.GetID())
    for role in study.roles(f"line {group} "):  # spare series are kept, as adding nodes would slow the hovering
        if int(role.split()[-2]) >= len(lines) and chart.HasPlotSeriesNodeID(study.get(role).GetID()):
            chart.RemovePlotSeriesNodeID(study.get(role).GetID())

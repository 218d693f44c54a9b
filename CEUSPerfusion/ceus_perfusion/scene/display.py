"""The colours that panes and maps are shown in: palettes, ranges and legends of volume nodes."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import slicer

from ..writing.colour_scales import PALETTES, display_range
from ..writing.pictures import CLASS_COLOURS
from .volumes import array_of

type Range = tuple[float, float]

_AMBER = 255 * np.linspace(0, 1, 256)[:, np.newaxis] ** [0.72, 1.0, 1.6]  # as scanners show contrast
_TABLE_PREFIX = "CEUS "
_AUTOMATIC_RANGE = "CEUSPerfusion.AutomaticRange"


def show_as_pane(volume: Any, is_amber: bool) -> None:
    display = _display_of(volume)
    if is_amber:
        display.SetAndObserveColorNodeID(_colour_table(volume.GetScene(), "amber", _AMBER).GetID())
    else:
        display.SetAndObserveColorNodeID("vtkMRMLColorTableNodeGrey")
    display.SetWindowLevelMinMax(0, 255)


def show_as_map(volume: Any, palette: str) -> None:
    display = _display_of(volume)
    with slicer.util.NodeModify(display):
        # NaN is transparent only when thresholded and not interpolated.
        display.SetInterpolate(False)
        display.SetThreshold(-1e30, 1e30)
        display.ApplyThresholdOn()
        set_palette(volume, palette)


def set_title(volume: Any, title: str) -> None:
    volume.SetDescription(title)
    _legend_of(volume).SetTitleText(title)


def classes_of(volume: Any) -> Mapping[int, str]:
    """The words for a map's values, if they are codes. They are those of its own colour table, of whatever version."""
    legend = slicer.vtkSlicerColorLogic.GetColorLegendDisplayNode(volume)
    if not (legend and legend.GetUseColorNamesForLabels()):
        return {}
    table = volume.GetDisplayNode().GetColorNode()
    first_code = math.ceil(range_of(volume)[0])
    return {first_code + index: table.GetColorName(index) for index in range(table.GetNumberOfColors())}


def range_of(volume: Any) -> Range:
    display = volume.GetDisplayNode()
    return display.GetWindowLevelMin(), display.GetWindowLevelMax()


def set_range(volume: Any, low: float, high: float) -> None:
    volume.GetDisplayNode().SetWindowLevelMinMax(low, high)
    legend = slicer.vtkSlicerColorLogic.GetColorLegendDisplayNode(volume)
    if legend is None:  # only the panel shows it, with a legend of its own
        return
    digits = int(np.floor(np.log10(max(abs(low), abs(high))))) + 1  # before the point; 0 or less under 1
    # The labels' length sets the size of all the legend's text, so it is kept steady.
    label = f"%5.{np.clip(3 - digits, 0, 4)}f" if -2 <= digits <= 5 else "%.1e"
    legend.SetLabelFormat(label)


def set_automatic_range(volume: Any, limits: Range | None) -> None:
    """Without limits, they are taken from its values."""
    limits = limits or display_range(array_of(volume.GetImageData()))
    if limits != range_of(volume):
        set_range(volume, *limits)
    store_range(volume, _AUTOMATIC_RANGE, limits)


def has_automatic_range(volume: Any) -> bool:
    """Whether nobody has changed it, in the panel or by Slicer's own window and level."""
    automatic = stored_range(volume, _AUTOMATIC_RANGE)
    if automatic is None:
        return True
    # A saved scene keeps six digits of a range.
    return math.dist(range_of(volume), automatic) <= 1e-4 * max(map(abs, automatic))


def forget_chosen_range(volume: Any) -> None:
    store_range(volume, _AUTOMATIC_RANGE, None)


def store_range(volume: Any, attribute: str, limits: Range | None) -> None:
    volume.SetAttribute(attribute, "{} {}".format(*limits) if limits else None)


def stored_range(volume: Any, attribute: str) -> Range | None:
    if text := volume.GetAttribute(attribute):
        low, high = text.split()
        return float(low), float(high)
    return None


def palette_of(volume: Any) -> str:
    return volume.GetDisplayNode().GetColorNode().GetName().removeprefix(_TABLE_PREFIX)


def set_palette(volume: Any, palette: str) -> None:
    table = _colour_table(volume.GetScene(), palette, PALETTES[palette])
    volume.GetDisplayNode().SetAndObserveColorNodeID(table.GetID())


def show_classes(volume: Any, name: str, classes: Mapping[int, str]) -> None:
    # The count is in the name, as a scene of another version may hold a table with fewer classes.
    table_name = f"{name.split('_')[-1]} ({len(classes)} classes)"
    table = _colour_table(volume.GetScene(), table_name, CLASS_COLOURS[list(classes)], list(classes.values()))
    volume.GetDisplayNode().SetAndObserveColorNodeID(table.GetID())
    volume.GetDisplayNode().SetWindowLevelMinMax(min(classes) - 0.5, max(classes) + 0.5)
    legend = _legend_of(volume)
    with slicer.util.NodeModify(legend):
        legend.SetTitleText("")
        legend.SetUseColorNamesForLabels(True)
        legend.SetLabelFormat("%s")
        legend.SetSize(0.42, 0.42)


def _legend_of(volume: Any) -> Any:
    legend = slicer.vtkSlicerColorLogic.GetColorLegendDisplayNode(volume)
    if legend is None:
        legend = slicer.vtkSlicerColorLogic.AddDefaultColorLegendDisplayNode(volume)
        with slicer.util.NodeModify(legend):
            legend.SetSize(0.13, 0.5)
            legend.SetPosition(0.99, 0.92)
            legend.GetTitleTextProperty().SetFontFamilyToArial()
            legend.GetLabelTextProperty().SetFontFamilyToArial()
    return legend


def _display_of(volume: Any) -> Any:
    if volume.GetDisplayNode() is None:
        display = slicer.vtkMRMLScalarVolumeDisplayNode()
        display.AutoWindowLevelOff()
        volume.SetAndObserveDisplayNodeID(volume.GetScene().AddNode(display).GetID())
    volume.GetDisplayNode().AutoWindowLevelOff()
    return volume.GetDisplayNode()


def _colour_table(scene: Any, name: str, rgb: np.ndarray, labels: list[str] | None = None) -> Any:
    """Our own, since slicer-core has none of the tables that are read from files."""
    table = scene.GetFirstNode(_TABLE_PREFIX + name, "vtkMRMLColorTableNode")
    if table is None:
        table = slicer.vtkMRMLColorTableNode()
        table.SetName(_TABLE_PREFIX + name)
        table.SetTypeToUser()
        table.SetNumberOfColors(len(rgb))
        table.GetLookupTable().SetTableRange(0, 255)
        for index, colour in enumerate((rgb / 255).tolist()):
            table.SetColor(index, labels[index] if labels else str(index), *colour, 1.0)
        scene.AddNode(table)
    return table

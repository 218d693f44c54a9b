"""Maps as volume nodes, and the colours that they and the panes are shown in."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
import slicer

from ..core import Quantity
from ..kinetics.markers import describe
from ..reading.cine import Pane
from ..settings import Settings
from ..writing.colour_scales import colour_scale
from ..writing.common import marker_title, with_unit
from ..writing.pictures import CLASS_COLOURS, display_range
from ..writing.ucum import ucum_code
from . import nodes
from .nodes import Key
from .study import Study
from .volumes import array_of, ijk_to_ras, set_pixels


def _colours(colour_map: int) -> np.ndarray:
    bgr = cv2.applyColorMap(np.arange(256, dtype=np.uint8), colour_map)
    return bgr.reshape(256, 3)[:, ::-1]


_RISING = {
    "viridis": _colours(cv2.COLORMAP_VIRIDIS),
    "plasma": _colours(cv2.COLORMAP_PLASMA),
    "inferno": _colours(cv2.COLORMAP_INFERNO),
    "turbo": _colours(cv2.COLORMAP_TURBO),
    "grey": np.repeat(np.arange(256)[:, np.newaxis], 3, axis=1),
}
PALETTES = _RISING | {f"{name} reversed": rgb[::-1] for name, rgb in _RISING.items()}
_AMBER = 255 * np.linspace(0, 1, 256)[:, np.newaxis] ** [0.72, 1.0, 1.6]  # as scanners show contrast
_TABLE_PREFIX = "CEUS "
_UNIT = "CEUSPerfusion.Unit"
_AUTOMATIC_RANGE = "CEUSPerfusion.AutomaticRange"


def show_as_pane(volume: Any, pane: Pane) -> None:
    display = _display_of(volume)
    if pane.role == "contrast":
        display.SetAndObserveColorNodeID(_colour_table(volume.GetScene(), "amber", _AMBER).GetID())
    else:
        display.SetAndObserveColorNodeID("vtkMRMLColorTableNodeGrey")
    display.SetWindowLevelMinMax(0, 255)


def publish_map(study: Study, name: str, values: np.ndarray, signal_unit: str, settings: Settings) -> Any:
    """A marker's map. ``settings`` are those that it was computed with."""
    title = marker_title(name, settings.scale, settings.model)
    return _publish(
        study, nodes.of_map(name), values, replace(describe(name, settings.model), title=title), signal_unit
    )


def publish_probability(study: Study, label: str, values: np.ndarray, is_simulated: bool) -> Any:
    """The map of one class of a voxel model."""
    key = nodes.of_probability(label)
    title = f"Probability of {key.name if key == nodes.MALIGNANCY_MAP else label}"
    if is_simulated:
        title += "\n(simulated model)"
    return _publish(study, key, values, Quantity(key.name, title, "1"), "", limits=(0, 1))


def _publish(
    study: Study,
    key: Key,
    values: np.ndarray,
    quantity: Quantity,
    signal_unit: str,
    limits: tuple[float, float] | None = None,
) -> Any:
    """A palette stays as the user set it, and so does a range while the unit is the same."""
    is_new = study.get(key) is None
    volume = study.ensure(key)
    unit = quantity.unit(signal_unit)
    keeps_range = not is_new and volume.GetAttribute(_UNIT) == unit and not has_automatic_range(volume)

    set_pixels(volume, values, ijk_to_ras(study.cine, study.cine.contrast))
    volume.SetAttribute(_UNIT, unit)
    volume.SetDescription(with_unit(quantity.title, unit))
    coded_unit = slicer.vtkCodedEntry()
    coded_unit.SetValueSchemeMeaning(ucum_code(quantity, signal_unit), "UCUM", unit)
    volume.SetVoxelValueUnits(coded_unit)

    display = _display_of(volume)
    with slicer.util.NodeModify(display):
        # NaN is transparent only when thresholded and not interpolated.
        display.SetInterpolate(False)
        display.SetThreshold(-1e30, 1e30)
        display.ApplyThresholdOn()
    if quantity.codes:
        _show_classes(volume, key.name, quantity.codes)
        return volume
    if is_new:
        set_palette(volume, _usual_palette(quantity, signal_unit))
    with slicer.util.NodeModify(_legend_of(volume)) as legend:
        legend.SetTitleText(volume.GetDescription())
        if not keeps_range:
            set_automatic_range(volume, limits)
    return volume


def classes_of(volume: Any) -> Mapping[int, str]:
    """The words for a map's values, if they are codes. They are those of its own colour table, of whatever version."""
    legend = slicer.vtkSlicerColorLogic.GetColorLegendDisplayNode(volume)
    if not (legend and legend.GetUseColorNamesForLabels()):
        return {}
    table = volume.GetDisplayNode().GetColorNode()
    first_code = math.ceil(range_of(volume)[0])
    return {first_code + index: table.GetColorName(index) for index in range(table.GetNumberOfColors())}


def range_of(volume: Any) -> tuple[float, float]:
    display = volume.GetDisplayNode()
    return display.GetWindowLevelMin(), display.GetWindowLevelMax()


def set_range(volume: Any, low: float, high: float) -> None:
    volume.GetDisplayNode().SetWindowLevelMinMax(low, high)
    digits = int(np.floor(np.log10(max(abs(low), abs(high))))) + 1  # before the point; 0 or less under 1
    # The labels' length sets the size of all the legend's text, so it is kept steady.
    label = f"%5.{np.clip(3 - digits, 0, 4)}f" if -2 <= digits <= 5 else "%.1e"
    _legend_of(volume).SetLabelFormat(label)


def set_automatic_range(volume: Any, limits: tuple[float, float] | None = None) -> None:
    low, high = limits or display_range(array_of(volume.GetImageData()))
    set_range(volume, low, high)
    volume.SetAttribute(_AUTOMATIC_RANGE, f"{low} {high}")


def has_automatic_range(volume: Any) -> bool:
    """Whether nobody has changed it, in the panel or by Slicer's own window and level."""
    automatic = volume.GetAttribute(_AUTOMATIC_RANGE)
    if automatic is None:
        return True
    low, high = map(float, automatic.split())
    # A saved scene keeps six digits of a range.
    return np.allclose(range_of(volume), (low, high), rtol=0, atol=1e-4 * max(abs(low), abs(high)))


def palette_of(volume: Any) -> str:
    return volume.GetDisplayNode().GetColorNode().GetName().removeprefix(_TABLE_PREFIX)


def set_palette(volume: Any, palette: str) -> None:
    table = _colour_table(volume.GetScene(), palette, PALETTES[palette])
    volume.GetDisplayNode().SetAndObserveColorNodeID(table.GetID())


def _usual_palette(quantity: Quantity, signal_unit: str) -> str:
    """That of the exported figures, if it is among ours."""
    if quantity.key == "accumulation":
        return "grey"
    in_figures = colour_scale(quantity, (0, 1), signal_unit).colours
    return next((name for name, rgb in PALETTES.items() if np.array_equal(rgb, in_figures)), "viridis")


def _show_classes(volume: Any, name: str, classes: Mapping[int, str]) -> None:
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

"""Arrays as volume nodes, and how they are displayed."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from ..kinetics.markers import describe
from ..reading.cine import Cine, Pane
from ..writing.common import marker_title, with_unit
from ..writing.images import origin_of
from ..writing.maps_report import CLASSES
from ..writing.pictures import CLASS_COLOURS, VIRIDIS, display_range
from .study import Study

AMBER = 255 * np.linspace(0, 1, 256)[:, None] ** [0.72, 1.0, 1.6]  # as scanners show contrast


def ijk_to_ras(cine: Cine, pane: Pane) -> Any:
    """Slicer's own geometry for a cine, which our files have too."""
    (row_mm, column_mm), (x_mm, y_mm) = pane.spacing_mm or (1.0, 1.0), origin_of(cine, pane)
    matrix = vtk.vtkMatrix4x4()
    matrix.DeepCopy([-column_mm, 0, 0, -x_mm, 0, -row_mm, 0, -y_mm, 0, 0, 1, 0, 0, 0, 0, 1])
    return matrix


def fill_image(image: Any, array: np.ndarray) -> Any:
    image.SetDimensions(array.shape[1], array.shape[0], 1)
    image.GetPointData().SetScalars(numpy_to_vtk(array.ravel(), deep=True))
    return image


def array_of(image: Any) -> np.ndarray:
    """A view that keeps the pixels alive, so that a worker is safe if the scene closes."""
    pixels = vtk_to_numpy(image.GetPointData().GetScalars())
    return pixels.reshape(image.GetDimensions()[1::-1] + pixels.shape[1:])


def images_of(sequence: Any) -> Iterator[Any]:
    """One image, showing each frame's pixels in turn. Wrapping each frame's own image takes VTK quadratic time."""
    relay = vtk.vtkImageChangeInformation()
    for index in range(sequence.GetNumberOfDataNodes()):
        relay.SetInputConnection(sequence.GetNthDataNode(index).GetImageDataConnection())
        relay.Update()
        yield relay.GetOutput()


def set_pixels(volume: Any, array: np.ndarray, geometry: Any) -> Any:
    volume.SetIJKToRASMatrix(geometry)
    volume.SetAndObserveImageData(fill_image(vtk.vtkImageData(), array))
    return volume


def show_as_pane(study: Study, volume: Any, pane: Pane) -> None:
    display = _display(study, volume)
    if pane.role == "contrast":
        display.SetAndObserveColorNodeID(_colour_table(study.scene, "CEUS amber", AMBER).GetID())
    else:
        display.SetAndObserveColorNodeID("vtkMRMLColorTableNodeGrey")
    display.SetWindowLevelMinMax(0, 255)


def publish_map(study: Study, name: str, values: np.ndarray, signal_unit: str, remark: str = "") -> Any:
    volume = study.ensure(f"map {name}", "vtkMRMLScalarVolumeNode", name)
    set_pixels(volume, values, ijk_to_ras(study.cine, study.cine.contrast))
    unit, classes = describe(name).unit(signal_unit), CLASSES.get(name.split("_")[-1])
    title = marker_title(name, study.settings.for_maps().scale) + remark
    volume.SetAttribute("CEUSPerfusion.Unit", unit)
    volume.SetDescription(with_unit(title, unit))
    units = slicer.vtkCodedEntry()
    units.SetValueSchemeMeaning(describe(name).ucum(signal_unit), "UCUM", unit)
    volume.SetVoxelValueUnits(units)

    display = _display(study, volume)
    if classes:
        colours = _colour_table(
            study.scene, f"CEUS {name.split('_')[-1]}", CLASS_COLOURS[list(classes)], list(classes.values())
        )
        low, high = min(classes) - 0.5, max(classes) + 0.5
    else:
        colours = _colour_table(study.scene, "CEUS viridis", VIRIDIS)
        low, high = (0, 1) if name == "malignancy" else display_range(values)
    with slicer.util.NodeModify(display):
        display.SetAndObserveColorNodeID(colours.GetID())
        display.SetWindowLevelMinMax(low, high)
        # NaN is transparent only when thresholded and not interpolated.
        display.SetInterpolate(False)
        display.SetThreshold(-1e30, 1e30)
        display.ApplyThresholdOn()
    legend = slicer.vtkSlicerColorLogic.AddDefaultColorLegendDisplayNode(volume)
    with slicer.util.NodeModify(legend):
        legend.SetTitleText("" if classes else volume.GetDescription())
        legend.SetUseColorNamesForLabels(bool(classes))
        digits = int(np.log10(max(abs(low), abs(high), 1))) + 1
        # The labels' length sets the size of all the legend's text, so it is kept steady.
        legend.SetLabelFormat("%s" if classes else "%.1e" if digits > 5 else f"%5.{max(4 - digits, 0)}f")
        legend.SetSize(*((0.42, 0.42) if classes else (0.15, 0.5)))
        legend.SetPosition(0.97, 0.85)
        for text in (legend.GetTitleTextProperty(), legend.GetLabelTextProperty()):
            text.SetFontFamilyToArial()
    return volume


def _display(study: Study, volume: Any) -> Any:
    if volume.GetDisplayNode() is None:
        display = slicer.vtkMRMLScalarVolumeDisplayNode()
        display.AutoWindowLevelOff()
        volume.SetAndObserveDisplayNodeID(study.scene.AddNode(display).GetID())
    volume.GetDisplayNode().AutoWindowLevelOff()
    return volume.GetDisplayNode()


def _colour_table(scene: Any, name: str, rgb: np.ndarray, labels: list[str] | None = None) -> Any:
    """Our own, since slicer-core has none of the tables that are read from files."""
    if (table := scene.GetFirstNode(name, "vtkMRMLColorTableNode")) is None:
        table = slicer.vtkMRMLColorTableNode()
        table.SetName(name)
        table.SetTypeToUser()
        table.SetNumberOfColors(len(rgb))
        table.GetLookupTable().SetTableRange(0, 255)
        for index, colour in enumerate((rgb / 255).tolist()):
            table.SetColor(index, labels[index] if labels else str(index), *colour, 1.0)
        scene.AddNode(table)
    return table

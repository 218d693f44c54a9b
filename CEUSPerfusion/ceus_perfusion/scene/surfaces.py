"""A map of a volume as a surface for the 3D view: the voxels that have a value, with one eighth cut away."""

from typing import Any

import numpy as np
import vtk

from ..core import Region
from .volumes import array_of, fill_image, matrix_of


def map_surface(volume: Any) -> Any:
    """The faces of the outer voxels in scene points, each with its voxel's value. The cut shows what lies inside."""
    values = array_of(volume.GetImageData())
    has_value = np.isfinite(values)
    if not has_value.any():
        return vtk.vtkPolyData()
    box = Region.bounding(has_value)
    shown = box.crop(values).copy()
    shown[tuple(slice(side // 2) for side in box.shape)] = np.nan

    voxels = vtk.vtkImageData()
    voxels.SetDimensions([side + 1 for side in box.shape[::-1]])  # a voxel is a cell between eight corners
    voxels.SetOrigin([start - 0.5 for start in box.start[::-1]])
    voxels.GetCellData().SetScalars(fill_image(vtk.vtkImageData(), shown).GetPointData().GetScalars())
    voxels.GetCellData().GetScalars().SetName("value")
    kept = vtk.vtkThreshold()
    kept.SetInputData(voxels)
    kept.SetInputArrayToProcess(0, 0, 0, vtk.vtkDataObject.FIELD_ASSOCIATION_CELLS, "value")
    kept.SetLowerThreshold(-1e30)  # which NaN does not reach
    faces = vtk.vtkDataSetSurfaceFilter()
    faces.SetInputConnection(kept.GetOutputPort())

    to_scene = vtk.vtkTransform()
    to_scene.SetMatrix(matrix_of(volume).ravel())
    placed = vtk.vtkTransformPolyDataFilter()
    placed.SetTransform(to_scene)
    placed.SetInputConnection(faces.GetOutputPort())
    placed.Update()
    return placed.GetOutput()

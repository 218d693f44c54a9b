"""The motion of a volume's tissue as a transform of the scene."""

from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk


def field_in_volume(before: np.ndarray, after: np.ndarray) -> Any:
    """Both are scene points, by the lattice's slices, rows and columns."""
    origin = before[0, 0, 0]
    steps = np.column_stack([before[0, 0, 1], before[0, 1, 0], before[1, 0, 0]]) - origin[:, np.newaxis]
    spacing = np.linalg.norm(steps, axis=0)
    directions = np.eye(4)
    directions[:3, :3] = steps / spacing
    grid = vtk.vtkImageData()
    grid.SetDimensions(before.shape[2::-1])
    grid.SetOrigin(origin)
    grid.SetSpacing(spacing)
    grid.GetPointData().SetScalars(numpy_to_vtk((after - before).reshape(-1, 3), deep=True))
    transform = slicer.vtkOrientedGridTransform()
    transform.SetGridDirectionMatrix(slicer.util.vtkMatrixFromArray(directions))
    transform.SetDisplacementGridData(grid)
    transform.SetInterpolationModeToCubic()
    return transform

"""What can be done with a frame's transform, whether it is a matrix or a field."""

import numpy as np

from ..core import Affine, Transform
from ..core.displacement import Displacement

_INVERSION_STEPS = 12


def shifted(transform: Transform, shift_px: np.ndarray) -> Transform:
    """The same, with all tissue moved on by ``shift_px``."""
    if isinstance(transform, Displacement):
        return Displacement(transform.lattice, transform.shifts_px + shift_px)
    assert isinstance(transform, Affine)
    matrix = transform.matrix.copy()
    matrix[:-1, -1] += shift_px
    return Affine(matrix)


def inverse(transform: Transform) -> Transform:
    """From the frame back to the reference frame. That of a field is exact at its nodes."""
    if isinstance(transform, Affine):
        return Affine(np.linalg.inv(transform.matrix))
    assert isinstance(transform, Displacement)
    lattice = transform.lattice
    # A fixed-point iteration, which converges because no field is let stretch tissue to twice its length.
    back_px = -transform.shifts_px
    for _ in range(_INVERSION_STEPS):
        back_px = -lattice.at_points(transform.shifts_px, lattice.nodes + back_px)
    return Displacement(lattice, back_px)


def rotation_deg(transform: Transform, point: np.ndarray, steps: tuple[float, ...]) -> float:
    """How far the tissue at a point is turned within the plane of rows and columns, clockwise on the screen."""
    one_row, one_column = np.eye(len(point))[-2:]
    centre, below, beside = transform.apply(np.array([point, point + one_row, point + one_column]))[:, -2:]
    down = (below - centre) * steps[-2:] / steps[-2]
    right = (beside - centre) * steps[-2:] / steps[-1]
    return float(np.degrees(np.arctan2(right[0] - down[1], down[0] + right[1])))

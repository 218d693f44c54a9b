"""The values that every stage shares. They hold for any number of dimensions, and know no file format.

Axes are always in the order of the array: (row, column) in a plane, and (slice, row, column) in a volume.
"""

from .acquisition import Acquisition, Frame
from .grid import Grid
from .quantity import Quantity
from .region import Region
from .series import ImageSeries, StoredSeries
from .transform import Affine, Transform

__all__ = ["Acquisition", "Affine", "Frame", "Grid", "ImageSeries", "Quantity", "Region", "StoredSeries", "Transform"]

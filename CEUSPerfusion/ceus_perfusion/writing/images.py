"""Maps and masks as NRRD, in the geometry that Slicer gives a cine."""

from collections.abc import Mapping
from pathlib import Path

import nrrd
import numpy as np

from ..core import Grid
from ..reading.cine import Cine, Pane, Spacing
from ..reading.masks.drawings import FRAME_KEY


def origin_of(cine: Cine, pane: Pane) -> tuple[float, float]:
    """The x and y of a pane's first pixel. The contrast pane is at 0, and the others lie on its anatomy."""
    main = next((each for each in cine.panes if each.role == "contrast"), pane)
    row_mm, column_mm = pane.spacing_mm or (1, 1)
    main_row_mm, main_column_mm = main.spacing_mm or (1, 1)
    # Panes share the middle of their top edge, where the probe is.
    x_mm = ((main.width - 1) * main_column_mm - (pane.width - 1) * column_mm) / 2
    y_mm = (row_mm - main_row_mm) / 2
    return x_mm, y_mm


def write_image(
    path: Path,
    image: np.ndarray,
    spacing_mm: Spacing | None,
    reference_frame: int,
    unit: str = "",
    origin_mm: tuple[float, float] = (0.0, 0.0),
    fields: Mapping[str, str] | None = None,
) -> None:
    """A plane that lies along the world's axes."""
    grid = Grid.upright(image.shape, spacing_mm)
    grid.affine[:2, 3] = origin_mm
    write_on_grid(path, image, grid, reference_frame, unit, fields)


def write_on_grid(
    path: Path,
    image: np.ndarray,
    grid: Grid,
    reference_frame: int,
    unit: str = "",
    fields: Mapping[str, str] | None = None,
) -> None:
    """With LPS axes; a plane is one slice. Without a pixel size the header claims no millimetres."""
    header = {
        "space": "left-posterior-superior",
        "space directions": grid.affine[:3, :3].T,
        "space origin": grid.affine[:3, 3],
        "space units": [grid.unit] * 3,
        "encoding": "raw" if image.dtype.kind == "f" else "gzip",
        FRAME_KEY: str(reference_frame),
        **(fields or {}),
    }
    if unit:
        header["ceus_unit"] = unit
    nrrd.write(str(path), image.reshape(-1, *image.shape[-2:]), header, index_order="C", compression_level=1)

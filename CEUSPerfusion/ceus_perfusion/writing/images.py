"""Maps and masks as NRRD, in the geometry that Slicer gives a cine."""

from pathlib import Path

import nrrd
import numpy as np

from ..reading.cine import Cine, Pane, Spacing
from ..reading.masks.drawings import FRAME_KEY


def origin_of(cine: Cine, pane: Pane) -> tuple[float, float]:
    """The x and y of a pane's first pixel. The contrast pane is at 0, and the others lie on its anatomy."""
    main = next((each for each in cine.panes if each.role == "contrast"), pane)
    (row, column), (main_row, main_column) = pane.spacing_mm or (1, 1), main.spacing_mm or (1, 1)
    return ((main.width - 1) * main_column - (pane.width - 1) * column) / 2, (row - main_row) / 2


def write_image(
    path: Path,
    image: np.ndarray,
    spacing_mm: Spacing | None,
    reference_frame: int,
    unit: str = "",
    origin_mm: tuple[float, float] = (0.0, 0.0),
) -> None:
    """One slice with LPS axes. Without a pixel size the header claims no millimetres."""
    row, column = spacing_mm or (1.0, 1.0)
    header = {
        "space": "left-posterior-superior",
        "space directions": np.diag([column, row, 1.0]),
        "space origin": np.array([*origin_mm, 0.0]),
        "space units": ["mm" if spacing_mm else "px"] * 3,
        "encoding": "raw" if image.dtype.kind == "f" else "gzip",
        FRAME_KEY: str(reference_frame),
    }
    if unit:
        header["ceus_unit"] = unit
    nrrd.write(str(path), image[np.newaxis], header, index_order="C", compression_level=1)

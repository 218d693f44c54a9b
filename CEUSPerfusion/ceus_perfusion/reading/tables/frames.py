"""A pandas data frame as the text that a file of it would hold, so that both are checked alike."""

from typing import TYPE_CHECKING

import numpy as np

from .cells import as_text

if TYPE_CHECKING:
    from pandas import DataFrame


def names_and_cells(frame: "DataFrame") -> tuple[list[str], np.ndarray]:
    """A named index becomes a column. One without a name only numbers the rows, and is left out."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if named:
        frame = frame.reset_index(named)
    cells = np.full(frame.shape, "", np.dtypes.StringDType())
    for place, (_, column) in enumerate(frame.items()):
        cells[column.notna().to_numpy(), place] = [as_text(value) for value in column.dropna()]
    return [str(name).strip() for name in frame.columns], np.strings.strip(cells)

"""Tables as named columns. They become data frames only in the API, since pandas is slow to import."""

from collections.abc import Mapping, Sequence
from typing import Any

type Columns = Mapping[str, Any]  # each a sequence or an array, all of one length

REFERENCE = "reference"  # the reference ROI's name in every table


def as_columns(rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """A cell that a row lacks is None."""
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}

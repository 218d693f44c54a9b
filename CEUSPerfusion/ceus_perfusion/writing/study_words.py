"""How the reports of ``compare`` and ``stats`` word markers and changes."""

import math
from typing import Any

from ..core.columns import Columns
from ..kinetics.markers import describe
from ..workflows.marker_kinds import is_marker
from .report import shown

# A report opens with those of these that it has. A ratio comes before its amplitude, as the dose does not move it.
HEADLINE_MARKERS = (
    *("peak_ratio", "auc_ratio", "wash_in_ratio", "flow_ratio", "volume_ratio"),
    *("peak", "auc", "wash_in", "flow", "volume", "velocity"),
    *("ttp", "rise_time", "mtt", "perfused_fraction", "arterial_db", "washout_onset", "relative_db_120s"),
    *("tic_peak", "tic_ttp", "tic_auc_all", "contrast_area", "bmode_area"),
)
_MOST_DECIMALS = 5


def rows_of(table: Columns) -> list[dict[str, Any]]:
    return [dict(zip(table, cells, strict=True)) for cells in zip(*table.values(), strict=True)]


def title_of(marker: str, unit: str | None) -> str:
    title = describe(marker).title if is_marker(marker) else marker
    return f"{title} ({unit})" if unit and unit != "1" else title


def spoken_marker(marker: str) -> str:
    """Within a sentence."""
    if not is_marker(marker):
        return marker
    title = describe(marker).title.replace(", ratio", " relative to the reference")
    return f"the {title[0].lower()}{title[1:]}"


def percent(fraction: float) -> str:
    return f"{fraction:+z.0%}" if math.isfinite(fraction) else shown(None)


def signed(number: float, beside: float = 0.0) -> str:
    """To the second significant digit of itself or, if that is larger, of a number that it stands beside."""
    if not math.isfinite(number):
        return shown(None)
    size = max(abs(number), abs(beside) if math.isfinite(beside) else 0)
    decimals = max(1 - math.floor(math.log10(size)), 0) if size else 0
    return f"{number:+z,.{decimals}f}" if decimals <= _MOST_DECIMALS else f"{number:+.2g}"

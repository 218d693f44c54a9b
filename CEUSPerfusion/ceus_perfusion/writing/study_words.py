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


def rows_of(table: Columns) -> list[dict[str, Any]]:
    return [dict(zip(table, cells, strict=True)) for cells in zip(*table.values(), strict=True)]


def title_of(marker: str, unit: str | None) -> str:
    title = describe(marker).title if is_marker(marker) else marker
    return f"{title} ({unit})" if unit and unit != "1" else title


def percent(fraction: float) -> str:
    return f"{fraction:+.0%}" if math.isfinite(fraction) else shown(None)


def signed(number: float) -> str:
    if not math.isfinite(number):
        return shown(None)
    return f"{number:+.2g}" if abs(number) < 10 else f"{number:+,.0f}"

"""One visit's results, as ``compare`` needs them, whether they come from a folder or from memory."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.columns import REFERENCE, Columns
from ..kinetics import Status
from .marker_kinds import AREAS

PICTURED = ("peak", "ttp", "rise_time", "auc")


@dataclass(frozen=True, eq=False)
class Visit:
    name: str
    summary: Mapping[str, Any]  # as in summary.json
    rows: Mapping[str, Mapping[str, float]]  # by curve, then by marker or feature
    curves: Columns  # as in tic.csv; a still has none
    maps: Mapping[str, np.ndarray]  # those of PICTURED that it has

    def setting(self, name: str) -> Any:
        return self.summary["settings"].get(name)

    @property
    def is_lesion(self) -> bool:
        return self.summary["command"] == "lesion"

    @property
    def signal_unit(self) -> str:
        return self.summary["units"].get("signal", "none")

    @property
    def scale(self) -> str:
        """Amplitudes carry over only within one of these. A scanner that changes its dynamic range may hold black
        or white fixed, so not even decibels can be converted."""
        decibels = self.setting("dynamic_range")
        return f"{self.signal_unit} at a dynamic range of {decibels:g} dB" if decibels else self.signal_unit

    @property
    def rois(self) -> list[str]:
        return [name for name in self.rows if name != REFERENCE] or [REFERENCE]

    @property
    def has_reference(self) -> bool:
        return REFERENCE in self.rows and len(self.rows) > 1

    @property
    def has_believable_reference(self) -> bool:
        status = self.status(REFERENCE) if self.has_reference else None
        return status is not None and status.is_believable_reference

    @property
    def span_s(self) -> tuple[float, float]:
        """From its first sample to its last, counted from its time zero."""
        return float(self.curves["time_s"][0]), float(self.curves["time_s"][-1])

    def value(self, curve: str, marker: str) -> float:
        return self.rows[curve].get(marker, np.nan)

    def status(self, curve: str) -> Status | None:
        code = self.value(curve, "status")
        return Status(int(code)) if np.isfinite(code) else None

    def enhancement(self, curve: str, part: str) -> np.ndarray:
        """``part`` is mean or fit."""
        return np.asarray(self.curves[f"{curve}_{part}"], float) - self.value(curve, "baseline")

    def with_areas_over(self, span_s: tuple[float, float]) -> "Visit":
        rows = {curve: dict(row) for curve, row in self.rows.items()}
        for curve, row in rows.items():
            for marker, part in AREAS.items():
                if whole := row.get(marker):
                    share = _area(self.curves["time_s"], self.enhancement(curve, part), span_s) / whole
                    row[marker] = whole * share
                    row[f"{marker}_se"] = row.get(f"{marker}_se", np.nan) * abs(share)
        return replace(self, rows=rows)


def rows_by_curve(table: Columns) -> dict[str, dict[str, float]]:
    """Of markers.csv. An empty cell is NaN."""
    numbers = {name: np.array(cells, float) for name, cells in table.items() if name != "curve"}
    return {curve: {name: cells[row] for name, cells in numbers.items()} for row, curve in enumerate(table["curve"])}


def _area(times_s: np.ndarray, values: np.ndarray, span_s: tuple[float, float]) -> float:
    known = np.isfinite(values)
    if not known.any():
        return np.nan
    corners_s = np.unique(np.clip(times_s, *span_s))
    return float(np.trapezoid(np.interp(corners_s, times_s[known], values[known]), corners_s))

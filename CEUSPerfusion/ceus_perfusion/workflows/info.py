"""``info``: what was found in a cine, and where each fact came from."""

from typing import Any

import numpy as np

from ..core import Grid
from ..reading.cine import Cine, Spacing

_TITLES = {"times": "Times", "panes": "Panes", "spacing": "Pixel size", "reference_frame": "Reference frame"}
_GAP_STEPS = 5  # a gap is longer than so many usual steps, and than the next
_SHORTEST_GAP_S = 2.0


def cine_facts(cine: Cine) -> dict[str, Any]:
    return {
        "frames": cine.frames.count,
        "times_s": None if cine.times_s is None else cine.times_s.round(6).tolist(),
        "panes": [
            {name: getattr(pane, name) for name in ("role", "x", "y", "width", "height", "spacing_mm")}
            for pane in cine.panes
        ],
        **({"volume": grid_facts(cine.contrast.grid)} if cine.is_volume else {}),
        "reference_frame": cine.reference_frame,
        "sources": dict(cine.sources),
        "warnings": list(cine.warnings),
    }


def grid_facts(grid: Grid) -> dict[str, Any]:
    return {"shape": grid.shape, "spacing_mm": grid.spacing_mm, "affine_lps": grid.affine.tolist()}


def cine_in_words(cine: Cine, sources: bool = True) -> dict[str, str]:
    shape, unit = (cine.contrast.shape, "voxels") if cine.is_volume else (cine.frames.shape, "px")
    words = {"Frames": f"{cine.frames.count} of {' x '.join(map(str, shape[::-1]))} {unit}"}
    if not cine.is_still:
        words["Times"] = "unknown" if cine.times_s is None else _times_in_words(cine.times_s)
    words["Panes"] = "; ".join("{} at {},{},{},{}".format(pane.role, *pane.bounds) for pane in cine.panes)
    if cine.is_volume:
        words["Panes"] = " and ".join(pane.role for pane in cine.panes)
    words["Pixel size"] = "; ".join(dict.fromkeys(_size_in_words(pane.spacing_mm) for pane in cine.panes))
    words["Reference frame"] = str(cine.reference_frame)
    for key, title in _TITLES.items():
        if sources and cine.sources.get(key) and words.get(title, "unknown") != "unknown":
            words[title] += f" ({cine.sources[key]})"
    return words


def _times_in_words(times_s: np.ndarray) -> str:
    """The rate is the one within a clip: the gaps between clips are counted apart."""
    steps_s = np.diff(times_s)
    is_gap = steps_s > max(_GAP_STEPS * np.median(steps_s[steps_s > 0]), _SHORTEST_GAP_S)
    rate = (~is_gap).sum() / steps_s[~is_gap].sum()
    words = f"{times_s[0]:.4g} to {times_s[-1]:.4g} s, {rate:.3g} frames/s"
    if is_gap.any():
        gaps = "a gap" if is_gap.sum() == 1 else f"{is_gap.sum()} gaps"
        words += f", with {gaps} of {steps_s[is_gap].sum():.3g} s in all"
    return words


def _size_in_words(spacing_mm: Spacing | None) -> str:
    if spacing_mm is None:
        return "unknown"
    *slices, height, width = (f"{side:.4g}" for side in spacing_mm)
    if slices:
        return f"{height} mm high x {width} mm wide, slices {slices[0]} mm apart"
    return f"{height} x {width} mm" if height == width else f"{height} mm high x {width} mm wide"

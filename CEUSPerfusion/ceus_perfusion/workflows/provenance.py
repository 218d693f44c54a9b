"""The columns that say how a row's numbers were made: the settings of the stages that it went through.

A setting that did not apply is empty, as is one that was left to the analysis. Settings given to these functions have
been through ``for_maps`` or ``for_lesion``.
"""

from collections.abc import Mapping
from typing import Any

from .. import METHOD_VERSION
from ..settings import DESCRIPTIONS, Settings
from ..settings.provenance import OF_LESIONS, OF_MARKERS, OF_PICTURES, OF_VOXELS, RECORDED, SETTING_SUFFIX


def of_lesion(settings: Settings, *, window_s: float | None, from_scribbles: bool, simulated: bool) -> dict[str, Any]:
    """For a row of lesions.csv. A still has no ``window_s``."""
    columns = _columns(settings, OF_LESIONS, simulated) | {"window": window_s}
    if window_s is None:
        columns |= {name: None for name in OF_LESIONS if name not in OF_PICTURES}
    if not from_scribbles:
        columns["segmenter"] = None
    return columns


def of_voxels(settings: Settings, *, window_s: float, simulated: bool) -> dict[str, Any]:
    """For the rows of voxels.csv."""
    columns = _columns(settings, OF_VOXELS, simulated) | {"window": window_s}
    del columns["model"]  # the recipe fits its own two
    return columns


def of_markers(settings: Settings, *, simulated: bool) -> dict[str, Any]:
    """For the rows of a cohort's markers.csv."""
    columns = _columns(settings, OF_MARKERS, simulated)
    return {name + SETTING_SUFFIX if name == "baseline" else name: value for name, value in columns.items()}


def method_version(summary: Mapping[str, Any]) -> int:
    """Of a result folder. The first methods recorded none."""
    return summary.get("method_version", 1)


def differences(*summaries: Mapping[str, Any]) -> dict[str, list[Any]]:
    """What result folders were not made alike in, with each one's value. It may include ``method_version``."""
    found = {}
    for name in RECORDED:
        values = [summary["settings"].get(name) for summary in summaries]
        compared = [value is None for value in values] if DESCRIPTIONS[name].mixing == "clock" else values
        if any(value != compared[0] for value in compared):
            found[name] = values
    versions = [method_version(summary) for summary in summaries]
    as_published = all(summary["settings"].get("as_published") for summary in summaries)
    if len(set(versions)) > 1 and not as_published:  # the papers' methods never change
        found["method_version"] = versions
    return found


def _columns(settings: Settings, names: list[str], simulated: bool) -> dict[str, Any]:
    record = settings.record()
    columns = {name: record[name] for name in names}
    return columns | {"method_version": METHOD_VERSION, "simulated": simulated}

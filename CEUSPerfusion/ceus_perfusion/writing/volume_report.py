"""Three planes through each ROI of a volume."""

import numpy as np

from ..kinetics import Status
from ..workflows.maps import Maps
from .colour_scales import as_shown, round_limits
from .map_pictures import MapPictures, Plane, main_maps
from .pictures import REPORT_PX
from .report import Picture, Section

_MOST_ROIS = 6
_MAPS_SHOWN = 2  # the first of the main maps: the peak and its time, or the blood volume and its rate
_TEXT = (
    "Each row cuts the volume along its own three axes, where the region is widest, and has one colour scale. "
    "The other sections show one slice."
)


def plane_sections(maps: Maps) -> list[Section]:
    """None for a 2D cine."""
    curves = maps.curves
    if not curves.analysis.cine.is_volume:
        return []
    sections: list[Section] = []
    for name, mask in list(curves.rois.items())[:_MOST_ROIS]:
        cuts = [MapPictures(maps, REPORT_PX, Plane(curves, axis, mask)) for axis in range(3)]
        pictures = [next(iter(cut.regions().values())) for cut in cuts]
        for marker in main_maps(maps)[:_MAPS_SHOWN]:
            pictures += _on_one_scale(maps, marker, mask, cuts)
        sections.append(Section(f"Three planes through {name}", "" if sections else _TEXT, pictures))
    return sections


def _on_one_scale(maps: Maps, marker: str, mask: np.ndarray, cuts: list[MapPictures]) -> list[Picture]:
    curves = maps.curves
    quantity = curves.describe(marker)
    enhancing = mask & np.isfinite(maps.maps[marker]) & (maps.maps["status"] != Status.NO_ENHANCEMENT)
    shown = as_shown(quantity, maps.maps[marker][enhancing], curves.unit)
    known = np.isfinite(shown)
    if not known.any():
        return []
    errors = maps.maps[f"{marker}_se"][enhancing][known] if f"{marker}_se" in maps.maps else None
    limits = curves.settings.fixed_limits().get(marker) or round_limits(quantity, shown[known], errors, curves.unit)
    return [cut.of_map(marker, limits) for cut in cuts]

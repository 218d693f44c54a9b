"""Three planes through each ROI of a volume."""

from ..workflows.maps import Maps
from .map_pictures import MapPictures, Plane, main_maps
from .pictures import REPORT_PX
from .report import Section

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
            if any(cut.has_values(marker) for cut in cuts):
                pictures += [cut.of_map(marker) for cut in cuts]
        sections.append(Section(f"Three planes through {name}", "" if sections else _TEXT, pictures))
    return sections

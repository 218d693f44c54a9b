"""Lays a loaded cine out anew when its panes, times, pixel size or reference frame are corrected."""

from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..reading import Cine, Pane, read_cine
from ..reading.cines.describe import describe_clip
from ..reading.cines.frames import Clip
from ..reading.screen.twins import to_pane
from ..settings import Settings
from ..workflows.analysis import Analysis
from . import panes, segments
from .segments import Role
from .steps import Steps
from .study import Study


def lay_out_again(study: Study, settings: Settings) -> Steps[Settings]:
    """Returns the settings as they then hold. Drawings are kept, and results dropped."""
    before, is_drawn, file = study.cine, bool(segments.checksums(study)), study.source
    if is_drawn and settings.reference_frame not in (None, before.reference_frame):
        raise InputError(
            f"The ROIs were drawn on frame {before.reference_frame}, and the tissue lies elsewhere on frame "
            f"{settings.reference_frame}. Remove them first, or keep the reference frame."
        )
    if is_drawn:
        settings = replace(settings, reference_frame=before.reference_frame)
    if study.clips:
        cine = yield lambda progress: read_cine(study.clips, settings, progress)
        if before.sources["times"] == "--times" and not (settings.fps or settings.times):  # a reopened scene's
            cine = replace(cine, times_s=before.times_s, sources={**cine.sources, "times": "--times"})
    else:
        regions = tuple(replace(pane, role="unknown") for pane in before.panes)
        clip = Clip((file or before).frames, study.name, before.times_s, before.sources["times"], regions)
        cine = yield lambda progress: describe_clip(clip, settings, progress)
        cine = cine if file else replace(cine, scanned=before.scanned, overlay=before.overlay)
    source, facts = Analysis(cine), study.stored("source")
    sequences = yield from panes.fill_sequences(cine)
    if file:
        facts = yield lambda _: panes.source_facts(source, settings.colour_bar)
    elif [pane.role for pane in cine.panes] != [pane.role for pane in before.panes]:
        facts |= {"tint": None}  # it was the other pane's

    node, old_pane = study.get("segmentation"), segments.drawing_pane(study)
    drawings = {
        each: segments.mask_of(study, node, each, old_pane) for role in Role for each in segments.ids_of(node, role)
    }
    study.discard(*(role for prefix in ("map", "table", "chart", "line") for role in study.roles(prefix)))
    for key in ("maps warnings", "lesion warnings", "matrices"):
        study.store(key, [])
    study.source = cine if file else None
    panes.publish_stills(study, cine, source.reference)
    panes.publish_cine(study, cine, sequences, facts)
    new_pane = segments.drawing_pane(study)
    for segment_id, mask in drawings.items():
        segments.overwrite(study, segment_id, _carried(mask, old_pane, new_pane, cine))
    if node:
        segments.lay_on_cine(study)
    return settings


def side_of(pane: Pane, other: Pane) -> str:
    if abs(pane.x - other.x) >= abs(pane.y - other.y):
        return "left" if pane.x < other.x else "right"
    return "top" if pane.y < other.y else "bottom"


def _carried(mask: np.ndarray, old: Pane, new: Pane, cine: Cine) -> np.ndarray:
    """A drawing stays on its pixels of the screen, or, if the contrast pane moved away, on its anatomy."""
    if not old.overlap(new):
        return to_pane(mask, old, new)
    screen = np.zeros(cine.frames.shape, bool)
    old.crop(screen)[:] = mask
    return new.crop(screen)

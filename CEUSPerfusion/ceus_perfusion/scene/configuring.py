"""Changes a study's settings. Its cine is laid out anew when the panes, times, pixel size or reference frame change."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..reading import Cine, Pane, read_cine
from ..reading.cines.describe import describe_clip, retimed
from ..reading.cines.frames import Clip
from ..reading.masks.rois import read_mask
from ..reading.screen.twins import to_pane
from ..settings import ReadSettings, Settings, option
from ..workflows.analysis import Analysis
from ..workflows.outlining import read_outline
from . import nodes, panes, results, segments
from .record import Fact
from .segments import Role
from .steps import Steps
from .stored_cine import source_facts
from .study import Study


def configure(study: Study, **settings: Any) -> Steps[Settings]:
    if segments.is_segmentation(settings.get("reference_roi")):
        _use_as_reference(study, settings.pop("reference_roi"))
    earlier = study.settings
    wanted = earlier.overridden(**settings)
    if wanted.of(ReadSettings) != earlier.of(ReadSettings):
        wanted = yield from _lay_out_again(study, wanted)
    source = study.source
    if source and wanted.colour_bar != earlier.colour_bar:
        study.store(Fact.SOURCE, (yield lambda _: source_facts(Analysis(source), wanted.colour_bar)))
    study.settings = yield from read_mask_settings(study, wanted)
    return study.settings


def read_mask_settings(study: Study, settings: Settings) -> Steps[Settings]:
    """Masks that settings name become segments, since a scene keeps no file's name. Returns the settings without."""
    cine = study.cine
    if settings.reference_roi:
        segments.put(study, Role.REFERENCE, read_mask(settings.reference_roi, cine, cine.contrast).union)
    b_mode = cine.b_mode
    if b_mode and b_mode != study.drawing_pane and (settings.b_mode_roi or settings.b_mode_scribbles):
        analysis = study.analysis
        files = settings.b_mode_roi, settings.b_mode_scribbles
        outline = yield lambda _: read_outline(analysis, b_mode, *files, settings)
        segments.put(study, Role.BMODE, outline)
        study.store(Fact.B_MODE_IS_GIVEN, True)
    return replace(settings, reference_roi=None, b_mode_roi=None, b_mode_scribbles=None)


def swap_panes(study: Study) -> Steps[Settings]:
    if study.cine.sources["panes"] == "--b-mode":
        raise InputError(f"The B-mode of {study.name} is a series of its own. Load that one as the cine instead.")
    present = study.drawing_pane
    other = next((pane for pane in study.cine.panes if pane != present), None)
    if other is None:
        raise InputError(f"{study.name} has one pane. Give the contrast pane's side or box instead.")
    if abs(other.x - present.x) >= abs(other.y - present.y):
        side = "left" if other.x < present.x else "right"
    else:
        side = "top" if other.y < present.y else "bottom"
    return (yield from configure(study, contrast_pane=side))


def set_frames_used(study: Study, frames: Iterable[int], used: bool) -> None:
    settings = study.settings
    frames = set(frames)
    included = set(settings.include) - frames
    excluded = set(settings.exclude) - frames
    (included if used else excluded).update(frames)
    study.settings = settings.updated(include=included, exclude=excluded)


def _use_as_reference(study: Study, node: Any) -> None:
    union = np.zeros(study.drawing_pane.shape, bool)
    for segment in segments.segments_in(node):
        if segment.role is Role.ROI:
            union |= segments.mask_of(study, segment)
    segments.put(study, Role.REFERENCE, union)


def _lay_out_again(study: Study, settings: Settings) -> Steps[Settings]:
    """Returns the settings as they then hold. Drawings are kept, and results dropped."""
    before = study.cine
    if segments.drawn_roles(study):
        if settings.reference_frame not in (None, before.reference_frame):
            raise InputError(
                f"The ROIs were drawn on frame {before.reference_frame}, and the tissue lies elsewhere on frame "
                f"{settings.reference_frame}. Remove them first, or keep the reference frame."
            )
        settings = replace(settings, reference_frame=before.reference_frame)
    cine = yield from _read_again(study, settings)
    source = Analysis(cine)
    sequences = yield from panes.fill_sequences(cine)
    facts = study.stored(Fact.SOURCE)
    if study.source:
        facts = yield lambda _: source_facts(source, settings.colour_bar)
        study.source = cine
    elif [pane.role for pane in cine.panes] != [pane.role for pane in before.panes]:
        facts["tint"] = None  # it was the other pane's

    study.curves = study.maps = study.lesion = study.motion = None
    yield from results.drop_all(study)

    # Nothing is yielded from here on, so that a cancelled job leaves the study whole.
    old_pane = study.drawing_pane
    segments.remove(study, Role.HOT_SPOT)
    drawings = [(segment, segments.mask_of(study, segment, old_pane)) for segment in segments.segments_of(study)]
    panes.publish_stills(study, cine, source.reference)
    panes.publish_cine(study, cine, sequences, facts)
    new_pane = study.drawing_pane
    for segment, mask in drawings:
        role = segment.role
        carried = to_pane(_carried(mask, old_pane, new_pane, cine), new_pane, segments.pane_of(study, role))
        if role is Role.BMODE:  # it may now need another segmentation
            segment.remove()
            study.discard(nodes.B_MODE_SEGMENTATION)
            segments.put(study, role, carried)
        else:
            segments.overwrite(study, segment, carried)
    if segmentation := study.get(nodes.SEGMENTATION):
        segments.lay_on_pane(study, segmentation, new_pane)
    if (cine.reference_frame, new_pane.bounds) != (before.reference_frame, old_pane.bounds):
        settings = replace(settings, corrections="")  # they name points of that frame and pane
    return settings


def _read_again(study: Study, settings: Settings) -> Steps[Cine]:
    """From the files if they are at hand, and else from the frames that there are."""
    before = study.cine
    clips = study.clips
    if clips:
        cine = yield lambda progress: read_cine(clips, settings, progress)
        if before.sources["times"] == "--times" and not (settings.fps or settings.times):  # a reopened scene's
            return replace(cine, times_s=before.times_s, sources={**cine.sources, "times": "--times"})
        return cine
    if before.is_volume or before.sources["panes"] == "--b-mode":
        return (yield from _paired_again(study, settings))
    regions = tuple(replace(pane, role="unknown") for pane in before.panes)
    times_s = before.times_s
    if settings.fps not in (None, study.settings.fps):
        if panes.gaps(before):  # only the file knows where each clip began
            raise InputError(f"{study.name} has gaps, which a new rate would lose. Load the cine again with that rate.")
        times_s = None
    clip = Clip((study.source or before).frames, study.name, times_s, before.sources["times"], regions)
    cine = yield lambda progress: describe_clip(clip, settings, progress)
    return cine if study.source else replace(cine, scanned=before.scanned, overlay=before.overlay)


def _paired_again(study: Study, settings: Settings) -> Steps[Cine]:
    """Its panes are no boxes on a screen, so only its times and its reference frame can change without its files."""
    before = study.cine
    earlier = study.settings
    for name in ("spacing", "contrast_pane", "b_mode"):
        if getattr(settings, name) != getattr(earlier, name):
            raise InputError(f"{study.name} is not at hand as files, so {option(name)} cannot change. Load it again.")
    is_retimed = settings.fps not in (None, earlier.fps)
    if is_retimed and panes.gaps(before):
        raise InputError(f"{study.name} has gaps, which a new rate would lose. Load the cine again with that rate.")
    clip = Clip(before.frames, study.name, None if is_retimed else before.times_s, before.sources["times"])
    return (yield lambda _: retimed(before, clip, settings))


def _carried(mask: np.ndarray, old: Pane, new: Pane, cine: Cine) -> np.ndarray:
    """A drawing stays on its pixels of the screen, or, if the contrast pane moved away, on its anatomy."""
    if not old.overlap(new):
        return to_pane(mask, old, new)
    screen = np.zeros(cine.frames.shape, bool)
    old.crop(screen)[:] = mask
    return new.crop(screen)

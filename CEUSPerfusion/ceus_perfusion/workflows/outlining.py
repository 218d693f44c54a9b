"""From scribbles to a lesion's outline in one pane."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InputError, about
from ..lesion.outline import outline
from ..motion import Alignment, follow, region_around
from ..progress import silent
from ..reading import ArrayFrames, Pane
from ..reading.acquiring import acquisition_of
from ..reading.masks.rois import read_mask, read_scribbles
from ..reading.screen.twins import to_pane
from ..sampling.series import sample
from ..sampling.signal import Signal
from ..settings import MotionSettings, Settings
from .analysis import Analysis
from .lesion import lesion_panes

_NEAR_S, _MOST_FRAMES = 0.75, 7


def read_outlines(
    analysis: Analysis, roi: Path | None, scribbles: Path | None, settings: Settings
) -> dict[str, np.ndarray]:
    """An ROI is an outline as it stands, and beats scribbles. One set of scribbles is followed in each pane."""
    panes = lesion_panes(analysis.cine)
    key, main = list(panes.items())[-1]
    outlines = {key: read_outline(analysis, main, roi, scribbles, settings)}
    if len(panes) == 2 and (settings.b_mode_roi or settings.b_mode_scribbles):
        outlines["bmode"] = read_outline(
            analysis, panes["bmode"], settings.b_mode_roi, settings.b_mode_scribbles, settings
        )
    elif len(panes) == 2 and roi is None:
        outlines["bmode"] = read_outline(analysis, panes["bmode"], None, scribbles, settings, drawn_on=main)
    return outlines


def read_outline(
    analysis: Analysis,
    pane: Pane,
    roi: Path | None,
    scribbles: Path | None,
    settings: Settings,
    drawn_on: Pane | None = None,
) -> np.ndarray:
    if roi:
        return read_mask(roi, analysis.cine, pane).union
    if scribbles is None:
        raise InputError("No lesion was drawn. Give --scribbles MASK or --roi MASK.")
    inside, outside = (
        to_pane(each, drawn_on or pane, pane) for each in read_scribbles(scribbles, analysis.cine, drawn_on or pane)
    )
    with about(scribbles):
        return outline_in(analysis, pane, inside, outside, settings)


def outline_in(
    analysis: Analysis, pane: Pane, inside: np.ndarray, outside: np.ndarray, settings: Settings
) -> np.ndarray:
    image, segmenter = analysis.cine.picture(pane, analysis.reference), str(settings.for_lesion().segmenter)
    if pane.role == "contrast" and segmenter == "learned" and (inside | outside).any():
        image = _steadied(analysis, image, inside | outside)
    return outline(image, inside, outside, pane.spacing_mm, segmenter)


def _steadied(analysis: Analysis, image: np.ndarray, scribbles: np.ndarray) -> np.ndarray:
    """The aligned mean of a few frames around the reference: in one frame, speckle hides a faint lesion's edge."""
    cine, reference = analysis.cine, analysis.cine.reference_frame
    if cine.times_s is None:
        return image
    near = np.flatnonzero(np.abs(cine.times_s - cine.times_s[reference]) <= _NEAR_S)
    near = near[(near - reference) % -(-len(near) // _MOST_FRAMES) == 0]
    if len(near) < 3:
        return image
    frames, order = ArrayFrames(list(cine.frames.stream(near.tolist()))), np.arange(len(near), dtype=float)
    few = replace(cine, frames=frames, times_s=order, reference_frame=near.tolist().index(reference))
    motion = follow(acquisition_of(few), region_around([scribbles]), MotionSettings(motion="rigid"))
    kept, luminance = np.flatnonzero(~(motion.out_of_plane | motion.flash)), Signal("grey", None, np.arange(256))
    aligned = Alignment(motion, np.full(len(near), ""))
    mean = sample(aligned, analysis.region_for([]), [kept], luminance, None, silent).picture(0)
    return np.where(np.isfinite(mean), np.rint(mean), image).astype(np.uint8)

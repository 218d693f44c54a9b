"""From ROIs and scribbles to a lesion's outline in each pane."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError, about
from ..lesion.contrast_outline import contrast_outline
from ..lesion.outline import outline
from ..lesion.scribbles import interpret_scribbles
from ..progress import Progress, silent
from ..reading import Cine, Pane
from ..reading.masks.rois import Mask, MaskLike, is_all_but_a_hole, read_mask, read_scribbles
from ..reading.screen.twins import to_pane
from ..settings import Settings
from .analysis import Analysis
from .sparse_frames import sparse_frames

type ScribblePair = tuple[np.ndarray, np.ndarray]  # inside and outside, of the pane's size


@dataclass(frozen=True, eq=False)
class Drawn:
    """What the user drew in one pane: files or arrays. An ROI beats scribbles."""

    roi: Path | np.ndarray | None = None
    scribbles: Path | np.ndarray | ScribblePair | None = None

    @property
    def is_empty(self) -> bool:
        return self.roi is None and self.scribbles is None


class Outlines(dict[str, np.ndarray]):
    """A lesion's mask in one pane or both, by the keys of ``lesion_panes``, and how they came about."""

    def __init__(self, masks: Mapping[str, np.ndarray], from_scribbles: bool = False) -> None:
        super().__init__(masks)
        self.from_scribbles = from_scribbles
        self.warnings: list[str] = []


def lesion_panes(cine: Cine) -> dict[str, Pane]:
    """The panes to measure, by their features' prefix."""
    if cine.b_mode is None:
        return {"contrast": cine.contrast}
    if cine.is_still and not any(pane.role == "contrast" for pane in cine.panes):
        return {"bmode": cine.b_mode}
    return {"bmode": cine.b_mode, "contrast": cine.contrast}


def main_pane(cine: Cine) -> Pane:
    """The one that ROIs and scribbles are drawn on."""
    panes = lesion_panes(cine)
    return panes.get("contrast") or panes["bmode"]


def read_outlines(
    analysis: Analysis, roi: Path | None, scribbles: Path | None, settings: Settings, progress: Progress = silent
) -> Outlines:
    b_mode = Drawn(settings.b_mode_roi, settings.b_mode_scribbles)
    return outline_panes(analysis, Drawn(roi, scribbles), b_mode, settings, progress)


def outline_panes(analysis: Analysis, main: Drawn, b_mode: Drawn, settings: Settings, progress: Progress) -> Outlines:
    """Unless the B-mode pane has a drawing of its own, the main pane's scribbles are followed there too."""
    if main.is_empty:
        raise InputError("No lesion was drawn. Give --scribbles MASK or --roi MASK.")
    cine = analysis.cine
    outlines = Outlines({})
    for key, pane in reversed(lesion_panes(cine).items()):
        is_main = pane == main_pane(cine)
        drawn, drawn_on = (main, main_pane(cine)) if is_main or b_mode.is_empty else (b_mode, pane)
        if drawn.roi is None:
            outlines[key] = _from_scribbles(analysis, drawn, drawn_on, pane, settings, progress)
            outlines.from_scribbles = True
        elif drawn_on == pane:
            mask = _read_roi(drawn.roi, cine, pane)
            outlines[key] = mask.union
            outlines.warnings += mask.warnings
            if len(mask.regions) > 1:
                outlines.warnings.append(
                    f"The mask in the {pane.role} pane holds {len(mask.regions)} ROIs, which are taken as one outline. "
                    "To measure one of them, give it a mask of its own."
                )
    return outlines


def read_outline(
    analysis: Analysis, pane: Pane, roi: Path | None, scribbles: Path | None, settings: Settings
) -> np.ndarray:
    """Of one pane, from one of the two files."""
    if roi:
        return _read_roi(roi, analysis.cine, pane).union
    return _from_scribbles(analysis, Drawn(scribbles=scribbles), pane, pane, settings, silent)


def _read_roi(roi: MaskLike, cine: Cine, pane: Pane) -> Mask:
    mask = read_mask(roi, cine, pane)
    if is_all_but_a_hole(mask.union):  # filling the hole would measure the whole picture
        with _naming(roi):
            raise InputError(
                f"The lesion's mask covers {mask.union.mean():.0%} of the pane, all but a hole, so it looks inverted. "
                "Save it with 0 for the background."
            )
    return mask


def _from_scribbles(
    analysis: Analysis, drawn: Drawn, drawn_on: Pane, pane: Pane, settings: Settings, progress: Progress
) -> np.ndarray:
    source = drawn.scribbles
    assert source is not None
    pair = source if isinstance(source, tuple) else read_scribbles(source, analysis.cine, drawn_on)
    inside, outside = (to_pane(scribble, drawn_on, pane) for scribble in pair)
    with _naming(source):
        return outline_in(analysis, pane, inside, outside, settings, progress)


def _naming(source: object) -> AbstractContextManager[None]:
    """A refusal names the file that it is about, if there is one."""
    return about(source) if isinstance(source, Path) else nullcontext()


def outline_in(
    analysis: Analysis,
    pane: Pane,
    inside: np.ndarray,
    outside: np.ndarray,
    settings: Settings,
    progress: Progress = silent,
) -> np.ndarray:
    """GrabCut, as in the paper, sees the reference frame alone."""
    segmenter = str(settings.for_lesion().segmenter)
    if pane.role == "contrast" and segmenter == "learned":
        interpret_scribbles(inside, outside)  # refuses before the frames are read
        if frames := sparse_frames(analysis, inside | outside, settings, progress):
            return contrast_outline(frames, inside, outside, pane.spacing_mm)
    return outline(analysis.cine.picture(pane, analysis.reference), inside, outside, pane.spacing_mm, segmenter)

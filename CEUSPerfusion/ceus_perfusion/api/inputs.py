"""Arguments as users give them, turned into what the workflows take."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.columns import Columns
from ..errors import InputError
from ..progress import Progress
from ..reading import Cine, Pane, read_cine
from ..reading.masks.rois import read_mask
from ..settings import DEFAULTS, ReadSettings, Settings, names_of
from ..workflows.analysis import Analysis

if TYPE_CHECKING:
    from pandas import DataFrame

type PathLike = str | os.PathLike[str]
type CineLike = Cine | Analysis | PathLike | Sequence[PathLike]
type MaskLike = np.ndarray | PathLike


def analysis_of(cine: CineLike, values: Mapping[str, Any], progress: Progress) -> tuple[Analysis, Settings]:
    """A cine that is already read brings the settings that it was read with."""
    if isinstance(cine, Analysis):  # a study's, with its caches
        return cine, DEFAULTS.updated(**values)
    if not isinstance(cine, Cine):
        settings = DEFAULTS.updated(**values)
        return Analysis(read_cine(cine, settings, progress)), settings
    read_with = {name: getattr(cine.settings, name) for name in names_of(ReadSettings)}
    settings = DEFAULTS.updated(**read_with).overridden(**values)
    for name in values.keys() & read_with.keys() - {"as_published"}:
        if getattr(settings, name) not in (read_with[name], getattr(cine, name, None)):
            raise InputError(f"{name} changes how the cine is read. Give it to read_cine.")
    return Analysis(cine), settings


def rois_of(roi: MaskLike | Mapping[str, MaskLike] | None, cine: Cine) -> dict[str, np.ndarray]:
    """A file may hold several ROIs, with names of their own."""
    if roi is None:
        return {}
    if isinstance(roi, Mapping):
        return {str(name): mask_of(mask, cine, cine.contrast) for name, mask in roi.items()}
    if isinstance(roi, str | os.PathLike):
        return dict(read_mask(Path(roi), cine, cine.contrast).regions)
    return {"roi": mask_of(roi, cine, cine.contrast)}


def reference_of(mask: MaskLike | None, cine: Cine) -> np.ndarray | None:
    return None if mask is None else mask_of(mask, cine, cine.contrast)


def mask_of(mask: MaskLike, cine: Cine, pane: Pane) -> np.ndarray:
    if isinstance(mask, str | os.PathLike):
        return read_mask(Path(mask), cine, pane).union
    drawn = np.asarray(mask) > 0
    if drawn.shape == pane.shape:
        return drawn
    if drawn.shape == cine.frames.shape:
        return pane.crop(drawn)
    raise InputError(
        f"The mask has shape {drawn.shape}. Give the pane's {pane.shape}, or the frame's {cine.frames.shape}."
    )


def data_frame(columns: Columns) -> "DataFrame":
    from pandas import DataFrame  # a quarter of a second, which the command does not pay

    return DataFrame(columns)

"""Arguments as users give them, turned into what the workflows take."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ..core.columns import Columns
from ..errors import InputError
from ..progress import Progress
from ..reading import Cine, read_cine
from ..reading.masks.rois import Mask, MaskLike, read_mask
from ..settings import DEFAULTS, ReadSettings, Settings, names_of
from ..workflows.analysis import Analysis

if TYPE_CHECKING:
    from pandas import DataFrame

type PathLike = str | os.PathLike[str]
type CineLike = Cine | Analysis | PathLike | Sequence[PathLike]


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


def rois_of(roi: MaskLike | Mapping[str, MaskLike] | None, cine: Cine) -> Mask:
    """A file or an array may hold several ROIs, with names of their own."""
    if roi is None:
        return Mask({})
    if not isinstance(roi, Mapping):
        return read_mask(roi, cine, cine.contrast)
    masks = {str(name): read_mask(mask, cine, cine.contrast) for name, mask in roi.items()}
    warnings = tuple(warning for mask in masks.values() for warning in mask.warnings)
    return Mask({name: mask.union for name, mask in masks.items()}, warnings)


def data_frame(columns: Columns) -> "DataFrame":
    from pandas import DataFrame  # a quarter of a second, which the command does not pay

    return DataFrame(columns)

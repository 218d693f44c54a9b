"""Whole panes as textures: reduced, band-passed, and of even strength, so that neither gain nor wash-in counts."""

import math
from typing import NamedTuple

import numpy as np

from .images import blurred, halvings
from .shadows import Shadows
from .survey import Survey
from .view import BandPass

_FINE_SIDE_PX = 160  # the longest side of a fine texture, at most
_SMALL_VOLUME = 60_000  # voxels, as is the next
_THIN_VOLUME = 16
_FINE_BACKGROUND_PX = 6.0  # where the pass band ends
_COARSE_BACKGROUND_PX = 4.0
_STRENGTH_PX = 5.0  # over which a texture's strength is evened out
_FAINTEST_VARIANCE = 0.25  # half a grey level, squared: a black frame's noise is no texture
_LIMIT_SD = 2.0  # unclipped, one bright bubble would match any other


class Texture(NamedTuple):
    """Both are stacks of panes."""

    images: np.ndarray
    present: np.ndarray  # 1 where there is tissue to be seen, and 0 elsewhere


def fine_halvings(shape: tuple[int, ...]) -> int:
    """Single voxels take eight times as long as halved ones, so only a small or thin volume is followed by them."""
    can_spare = len(shape) == 3 and math.prod(shape) > _SMALL_VOLUME and min(shape) >= _THIN_VOLUME
    return max(halvings(shape, _FINE_SIDE_PX), int(can_spare))


class TextureFilter:
    """Makes a frame's textures at one size, from some of the survey's panes."""

    def __init__(self, survey: Survey, shadows: Shadows, panes: list[int], is_coarse: bool) -> None:
        self._survey = survey
        self._shadows = shadows
        self._panes = panes
        self._level = fine_halvings(survey.acquisition.grid.shape) + is_coarse
        self._background_px = _COARSE_BACKGROUND_PX if is_coarse else _FINE_BACKGROUND_PX
        self._usual_bands = self._bands(shadows.always)
        self.step_px = 2**self._level
        self.shape = self._usual_bands[0].valid.shape

    def of(self, frame: int) -> Texture:
        # A shadow's edge does not move with the tissue, and would outweigh it.
        bands = self._bands(self._shadows.in_frame(frame)) if frame in self._shadows.passing else self._usual_bands
        details = [band.of(self._survey.panes[pane][frame]) for pane, band in zip(self._panes, bands, strict=True)]
        return Texture(np.array([_evened(each) for each in details]), np.array([band.valid for band in bands]))

    def _bands(self, hidden: np.ndarray | None) -> list[BandPass]:
        masks = [self._survey.valid[pane] for pane in self._panes]
        if hidden is not None:
            masks = [mask & ~hidden for mask in masks]
        return [BandPass(mask, self._level, self._background_px) for mask in masks]


def _evened(detail: np.ndarray) -> np.ndarray:
    """Strong parts are weakened, but faint ones, which may be noise, are not raised to their level."""
    power = detail * detail
    variance = blurred(power, _STRENGTH_PX) + (0.25 * power.mean() + _FAINTEST_VARIANCE)
    return np.clip(detail / np.sqrt(variance), -_LIMIT_SD, _LIMIT_SD)


def correlations(texture: Texture, template: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of each pane with its template, over the weighted pixels that are present."""
    images = texture.images.reshape(len(template), -1)
    expected = template.reshape(len(template), -1)
    shared = (images * expected) @ weights.ravel()
    own = (images * images) @ weights.ravel()
    theirs = (expected * expected * texture.present.reshape(images.shape)) @ weights.ravel()
    return shared / np.sqrt(own * theirs + 1e-3)

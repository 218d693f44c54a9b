"""Key frames from all over the cine, placed on each other so that no single frame is the template.

They are gathered outwards from the reference frame, the best matches first, each against the mean of those gathered
so far. Frames of another view never match well enough to join.
"""

from typing import NamedTuple

import numpy as np

from .fields import Scale
from .placing import Place, Placer
from .textures import Texture, correlations

_MOST_KEYS = 32
_LINGER_S = 0.75  # frames closer than this share their bubbles, and would vouch for each other
_FEWEST_KEYS = 12  # a short cine's key frames lie closer
_B_MODE_NEAR = 8  # how many key frames away the weight in a template has halved
_CONTRAST_NEAR = 3
_LEAST_LOG_ODDS = 4.0
_LEAST_SHARE = 0.55  # of the correlation that a key frame's neighbours in time reach
_NEARLY_BEST = 0.75  # of the best correlation; such key frames join in the same round
_ENOUGH_TO_EXPECT = 6  # key frames, before their shifts say where the next may lie
_PLAIN = 0.7  # a correlation that leaves no doubt of a place
_SWEEPS = 2
_GOLDEN_RATIO = 1.618034
FEWEST_MEMBERS = 5  # with contrast alone, fewer may have matched by chance


class KeyFrames(NamedTuple):
    """Those that show the reference frame's tissue."""

    frames: np.ndarray
    shifts_px: np.ndarray  # of the region
    likeness: np.ndarray  # each pane's median correlation with the others


class _Match(NamedTuple):
    place: Place
    correlations: np.ndarray  # of each pane

    @property
    def strength(self) -> float:
        return float(np.abs(self.correlations).max())


def spread_over(times_s: np.ndarray, candidates: np.ndarray, reference: int) -> np.ndarray:
    """The reference frame, and others from all over the cine."""
    least_gap_s = min(_LINGER_S, np.ptp(times_s) / _FEWEST_KEYS)
    frames = [reference]
    for frame in scattered(candidates, 3 * _MOST_KEYS):
        if len(frames) < _MOST_KEYS and np.abs(times_s[frames] - times_s[frame]).min() > 0.99 * least_gap_s:
            frames.append(frame)
    return np.sort(frames)


def scattered(frames: np.ndarray, count: int) -> np.ndarray:
    """Even steps may all fall on one phase of a breath. Steps of the golden ratio cannot, whatever its length."""
    places = np.arange(1, count + 1) * _GOLDEN_RATIO % 1
    return frames[(places * len(frames)).astype(int)]


class Gathering:
    """Key frames are numbered here by their order in time."""

    def __init__(self, textures: list[Texture], scale: Scale, placer: Placer) -> None:
        self._textures = textures
        self._scale = scale
        self._placer = placer
        self._spectra = [placer.spectra(texture.images) for texture in textures]
        count = len(textures)
        panes, *shape = textures[0].images.shape
        self._is_contrast_only = panes == 1
        self._aligned = np.zeros((panes, count, *shape), np.float32)  # blank until a key frame has joined
        self._shifts_px = np.zeros((count, len(shape)))
        self._apart = np.abs(np.arange(count)[:, np.newaxis] - np.arange(count))
        # The contrast pane's look changes within seconds, and that of B-mode only slowly.
        weights = [1 / (1 + self._apart / _B_MODE_NEAR), 1 / (1 + (self._apart / _CONTRAST_NEAR) ** 2)]
        self._weights = np.where(self._apart > 0, weights[-panes:], 0).astype(np.float32)

    def gather(self, frames: np.ndarray, reference: int) -> KeyFrames:
        first = int(np.searchsorted(frames, reference))
        members = sorted(self._grow(first))
        if self._is_contrast_only and len(members) < FEWEST_MEMBERS:
            # The brightest frame, which is the usual reference, may be so full of bubbles that it shows no pattern.
            members = sorted(self._grow(self._plainest()))
        matches = {}
        for _ in range(_SWEEPS):
            # Each is placed anew on all the others, the reference frame too.
            prior = self._placer.prior_from(self._shifts_px[members])
            for key in members:
                matches[key] = self._match(key, prior)
                self._put(key, matches[key].place.shift_px)
            if first not in members:  # for all that it shows, it lies where the tissue usually does
                self._shifts_px[first] = self._shifts_px[members].mean(axis=0)
            offset_px = self._shifts_px[first].copy()
            for key in {first, *members}:
                self._put(key, self._shifts_px[key] - offset_px)
            if min(match.strength for match in matches.values()) > _PLAIN:
                break
        likeness = np.median([np.abs(match.correlations) for match in matches.values()], axis=0)
        members = sorted({first, *members})
        return KeyFrames(frames[members], self._shifts_px[members], likeness)

    def _grow(self, first: int) -> list[int]:
        self._aligned[:] = 0
        self._shifts_px[:] = 0
        self._put(first, self._shifts_px[first])
        joined: dict[int, float] = {}  # with the strength of its match
        waiting = [key for key in range(len(self._textures)) if key != first]
        while waiting:
            prior = self._placer.first_prior
            if len(joined) >= _ENOUGH_TO_EXPECT:
                prior = self._placer.prior_from(self._shifts_px[list(joined)], unusual_share=1)
            matches = {key: self._match(key, prior) for key in waiting}
            fitting = [key for key in waiting if self._belongs(key, matches[key], joined)]
            if not fitting:
                break
            fitting.sort(key=lambda key: -matches[key].strength)
            # Doubtful ones join a few at a time, so that each is judged on a better template.
            plain = sum(matches[key].strength > _PLAIN for key in fitting)
            for key in fitting[: max(plain, len(joined) + 1)]:
                if matches[key].strength >= _NEARLY_BEST * matches[fitting[0]].strength:
                    self._put(key, matches[key].place.shift_px)
                    joined[key] = matches[key].strength
                    waiting.remove(key)
        return [first, *joined]

    def _plainest(self) -> int:
        """The key frame that best matches the next one."""
        strengths = [0.0]
        for key, texture in enumerate(self._textures[:-1]):
            template = self._placer.template_spectra(texture.images)
            place = self._placer.place(self._spectra[key + 1], template, self._placer.first_prior)
            strengths.append(
                correlations(self._shifted(key + 1, place.shift_px), texture.images, self._placer.weights)[0]
            )
        return int(np.argmax(strengths))

    def _belongs(self, key: int, match: _Match, joined: dict[int, float]) -> bool:
        neighbours = sorted(joined, key=lambda other: self._apart[key, other])[:3]
        usual = np.median([joined[other] for other in neighbours]) if neighbours else 0
        is_significant = match.place.log_odds > _LEAST_LOG_ODDS or not (joined or self._is_contrast_only)
        return bool(is_significant and match.strength > _LEAST_SHARE * usual)

    def _match(self, key: int, prior: np.ndarray) -> _Match:
        panes = zip(self._weights[:, key], self._aligned, strict=True)
        template = np.array([np.tensordot(weights, images, 1) for weights, images in panes])
        spectra = self._placer.template_spectra(template)
        place = self._placer.place(self._spectra[key], spectra, prior, may_reverse=self._is_contrast_only)
        return _Match(place, correlations(self._shifted(key, place.shift_px), template, self._placer.weights))

    def _put(self, key: int, shift_px: np.ndarray) -> None:
        self._aligned[:, key] = self._shifted(key, shift_px).images
        self._shifts_px[key] = shift_px

    def _shifted(self, key: int, shift_px: np.ndarray) -> Texture:
        return self._scale.aligned(self._textures[key], self._scale.model.uniform(shift_px))

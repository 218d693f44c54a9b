"""Registers frames straight to the reference frame, by one matrix each.

The B-mode pane decides and, where that is in doubt, the contrast pane joins it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core import Region
from ..core.runs import runs
from .refining import Pose, Refined, Refiner, refine
from .searching import REACH, Searcher, likeliest, weigh
from .view import View

CERTAIN = 0.8  # a correlation that needs neither a search nor a second pane
_LARGEST_FALL = 0.08  # of the correlation since the frame before; after a larger one, the frame is searched
_CONVINCING = 0.6
_MOST_SCATTER = 2.0  # reduced pixels
_DECISIVE_LOG_ODDS = 8.0
_LEAST_LOG_ODDS = 0.5
_LONGEST_BRIDGE_S = 1.0  # frames without evidence follow their neighbours this long; otherwise they stay put
_SEARCHED_SIDE_PX = 96  # the region is halved until it is no larger than this,
_REFINED_SIDE_PX = 128  # and than this for the last step
_SEARCHED_SHARE = 1 / 5  # of the pane, at least


class FrameRegistration(NamedTuple):
    """What one frame shows by itself."""

    parameters: np.ndarray
    similarity: float
    evidence: np.ndarray | None = None  # for every shift, if the frame is in doubt


class Registration:
    """``panes`` are always the B-mode pane, if there is one, and then the contrast pane, on one grid."""

    def __init__(
        self, kind: str, panes: Sequence[np.ndarray], usable: Sequence[np.ndarray], region: Region, aspect: float
    ) -> None:
        side_px = math.sqrt(region.size)
        level_to_reach = math.ceil(math.log2(_SEARCHED_SHARE * max(panes[0].shape) / REACH))
        search_level = max(0, math.ceil(math.log2(side_px / _SEARCHED_SIDE_PX)), level_to_reach)
        fine_level = max(0, math.ceil(math.log2(side_px / _REFINED_SIDE_PX)), search_level - 1)
        self._search_step_px = 2**search_level
        reach_px = REACH * self._search_step_px
        self._pose = Pose(kind, region, aspect)
        self._refiners = []
        self._searchers = []
        for pane, mask in zip(panes, usable, strict=True):
            self._refiners.append(Refiner(View(pane, mask, region, reach_px, fine_level), self._pose))
            self._searchers.append(Searcher(View(pane, mask, region, reach_px, search_level)))
        self.has_b_mode = len(panes) > 1 and self._refiners[0].view.energy > 1  # a blank pane says nothing

    def keep_up(self, pane: np.ndarray, before: FrameRegistration | None) -> FrameRegistration | None:
        """By the first pane alone, from where the frame before lay. None if that leaves any doubt."""
        if before is None or before.evidence is not None:
            return None
        found = refine(self._refiners[:1], [self._refiners[0].view.of(pane)], self._pose, before.parameters)
        is_certain = found.correlations[0] > max(CERTAIN, before.similarity - _LARGEST_FALL)
        return FrameRegistration(_significant(found), found.correlations[0]) if is_certain else None

    def register(self, panes: Sequence[np.ndarray], before: FrameRegistration | None) -> FrameRegistration:
        if kept_up := self.keep_up(panes[0], before):
            return kept_up
        images = [refiner.view.of(pane) for refiner, pane in zip(self._refiners, panes, strict=True)]
        evidence = self._evidence(panes, images)
        found = refine(self._refiners, images, self._pose, self._only_shifted(likeliest(evidence)))
        if found.correlations[0] > CERTAIN:
            return FrameRegistration(_significant(found), found.correlations[0])
        similarity = found.correlations[0 if self.has_b_mode else -1]
        return FrameRegistration(_significant(found), similarity, evidence.astype(np.float16))

    def conclude(self, frames: Sequence[FrameRegistration], times_s: np.ndarray) -> np.ndarray:
        """Each frame's matrix, from the reference frame's (x, y, 1) to its own."""
        parameters = np.array([each.parameters for each in frames])
        shifts = parameters[:, :2] / self._search_step_px
        doubtful = {frame: each.evidence for frame, each in enumerate(frames) if each.evidence is not None}
        verdicts = weigh(list(doubtful.values()), np.delete(shifts, list(doubtful), axis=0))
        seen = np.ones(len(frames), bool)
        for frame, verdict in zip(doubtful, verdicts, strict=True):
            agrees = np.abs(shifts[frame] - verdict.shift).max() <= 1
            if not (agrees and verdict.odds > _DECISIVE_LOG_ODDS):
                parameters[frame] = self._only_shifted(verdict.shift)
            if not self.has_b_mode and frames[frame].similarity < _CONVINCING:
                # Contrast changes by itself, which can look like motion.
                seen[frame] = verdict.odds > _LEAST_LOG_ODDS and verdict.scatter < _MOST_SCATTER
                if verdict.odds_of_moving <= _LEAST_LOG_ODDS:
                    parameters[frame] = 0
        _bridge(parameters, seen, times_s)
        return self._pose.matrix(parameters)

    def _evidence(self, panes: Sequence[np.ndarray], fine_images: Sequence[np.ndarray]) -> np.ndarray:
        evidence = []
        for searcher, refiner, pane, image in zip(self._searchers, self._refiners, panes, fine_images, strict=True):
            is_same_view = searcher.view.level == refiner.view.level
            evidence.append(searcher.evidence(image if is_same_view else searcher.view.of(pane)))
        return np.sum(evidence, axis=0)

    def _only_shifted(self, reduced_shift: np.ndarray) -> np.ndarray:
        parameters = np.zeros(len(self._pose.generators))
        parameters[:2] = reduced_shift * self._search_step_px
        return parameters


def _bridge(parameters: np.ndarray, seen: np.ndarray, times_s: np.ndarray) -> None:
    for start, stop in runs(~seen):
        before = max(start - 1, 0)
        after = min(stop, len(seen) - 1)
        if seen[before] and seen[after] and times_s[after] - times_s[before] <= _LONGEST_BRIDGE_S:
            parameters[start:stop] = np.linspace(parameters[before], parameters[after], stop - start + 2)[1:-1]
        else:
            parameters[start:stop] = 0


def _significant(found: Refined) -> np.ndarray:
    """Shrinks to zero a shift, and a turn or stretch, that noise alone could give."""
    parameters = found.parameters.copy()
    for part in (slice(0, 2), slice(2, None)):
        noise_share = found.variances[part].sum() / (parameters[part] @ parameters[part] + 1e-12)
        parameters[part] *= max(0.0, 1 - noise_share)
    return parameters

"""Registers frames to the reference frame, from the B-mode pane and, where that is in doubt, the contrast pane too."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.runs import runs
from ..reading.cine import Box
from .refining import Pose, Refined, Refiner, refine
from .searching import REACH, Searcher, likeliest, weigh
from .view import View

_CERTAIN = 0.8  # a correlation that needs neither a search nor a second pane
_CONVINCING = 0.6
_MOST_SCATTER = 2.0  # reduced pixels
_DECISIVE_ODDS, _LEAST_ODDS = 8.0, 0.5  # logarithms
_LONGEST_BRIDGE_S = 1.0  # frames without evidence follow their neighbours this long; otherwise they stay put


class Sighting(NamedTuple):
    """What one frame shows by itself."""

    parameters: np.ndarray
    similarity: float
    evidence: np.ndarray | None = None  # for every shift, if the frame is in doubt


class Registration:
    """``panes`` are always the B-mode pane, if there is one, and then the contrast pane, on one grid."""

    def __init__(
        self, kind: str, panes: Sequence[np.ndarray], usable: Sequence[np.ndarray], box: Box, aspect: float
    ) -> None:
        def level_for(side_px: float) -> int:
            return max(0, int(np.ceil(np.log2(np.sqrt(box.area) / side_px))))

        reach_level = int(np.ceil(np.log2(max(panes[0].shape) / 5 / REACH)))
        self._search_level = max(level_for(96), reach_level)
        self._pose = Pose(kind, box, aspect)
        fine, coarse = (
            [
                View(pane, mask, box, REACH << self._search_level, level)
                for pane, mask in zip(panes, usable, strict=True)
            ]
            for level in (max(level_for(128), self._search_level - 1), self._search_level)
        )
        self._refiners, self._searchers = [Refiner(view, self._pose) for view in fine], list(map(Searcher, coarse))
        self.has_b_mode = len(panes) > 1 and fine[0].energy > 1  # a blank pane says nothing

    def sight(self, panes: Sequence[np.ndarray], before: Sighting | None) -> Sighting:
        images = [self._refiners[0].view.of(panes[0])]
        if before is not None and before.evidence is None:
            found = refine(self._refiners[:1], images, self._pose, before.parameters)
            if found.correlations[0] > max(_CERTAIN, before.similarity - 0.08):
                return Sighting(_significant(found), found.correlations[0])
        images += [refiner.view.of(pane) for refiner, pane in zip(self._refiners[1:], panes[1:], strict=True)]
        evidence = sum(
            searcher.evidence(image if searcher.view.level == refiner.view.level else searcher.view.of(pane))
            for searcher, refiner, image, pane in zip(self._searchers, self._refiners, images, panes, strict=True)
        )
        found = refine(self._refiners, images, self._pose, self._shifted(likeliest(np.asarray(evidence))))
        if found.correlations[0] > _CERTAIN:
            return Sighting(_significant(found), found.correlations[0])
        similarity = found.correlations[0 if self.has_b_mode else -1]
        return Sighting(_significant(found), similarity, np.asarray(evidence, np.float16))

    def conclude(self, sightings: Sequence[Sighting], times_s: np.ndarray) -> np.ndarray:
        """Each frame's matrix, from the reference frame's (x, y) to its own."""
        parameters, step_px = np.array([each.parameters for each in sightings]), 2**self._search_level
        doubtful = {frame: each.evidence for frame, each in enumerate(sightings) if each.evidence is not None}
        certain = np.delete(parameters[:, :2], list(doubtful), axis=0) / step_px
        seen = np.ones(len(sightings), bool)
        for frame, verdict in zip(doubtful, weigh(list(doubtful.values()), certain), strict=True):
            agrees = np.abs(parameters[frame, :2] / step_px - verdict.shift).max() <= 1
            if not (agrees and verdict.odds > _DECISIVE_ODDS):
                parameters[frame] = self._shifted(verdict.shift)
            if not self.has_b_mode and sightings[frame].similarity < _CONVINCING:
                # Contrast changes by itself, which can look like motion.
                seen[frame] = verdict.odds > _LEAST_ODDS and verdict.scatter < _MOST_SCATTER
                parameters[frame] *= verdict.odds_of_moving > _LEAST_ODDS
        for start, stop in runs(~seen):
            ends = [max(start - 1, 0), min(stop, len(seen) - 1)]
            brief = seen[ends].all() and np.ptp(times_s[ends]) <= _LONGEST_BRIDGE_S
            parameters[start:stop] = (
                np.linspace(parameters[ends[0]], parameters[ends[1]], stop - start + 2)[1:-1] if brief else 0
            )
        return np.array([self._pose.matrix(each)[:2] for each in parameters])

    def _shifted(self, shift: np.ndarray) -> np.ndarray:
        return np.pad(shift * 2**self._search_level, (0, len(self._pose.generators) - 2))


def _significant(found: Refined) -> np.ndarray:
    """Shrinks to zero a shift, and a turn or stretch, that noise alone could give."""
    parameters = found.parameters.copy()
    for part in (slice(0, 2), slice(2, None)):
        parameters[part] *= max(0.0, 1 - found.variances[part].sum() / (parameters[part] @ parameters[part] + 1e-12))
    return parameters

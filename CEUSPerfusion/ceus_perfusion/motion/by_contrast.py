"""Follows tissue by the contrast pane alone.

Its lasting pattern is faint, so a frame's place on the template is noisy. But bubbles linger, so the step from one
frame to the next is exact. Both are measured, and then joined.
"""

from typing import NamedTuple

import numpy as np

from ..core import Acquisition
from ..core.runs import runs
from ..progress import Progress
from ..threads import in_threads
from .chaining import Evidence, chained
from .fields import Template
from .keyframes import FEWEST_MEMBERS
from .looks import LASTING, LONGEST_STEP_S, Looks
from .survey import stretches
from .textures import Texture, correlations

_SEEN = 0.2  # a similarity that chance seldom reaches
_SURE = 0.4  # and one that it never does
_MAIN_WAYS = 6
_LINGER_S = 1.0  # frames within this time share their bubbles, and together are worth one
_UNSEEN_WEIGHT = 0.1  # of the prior, which keeps a chain of steps from drifting while no pattern is seen
_LONGEST_BRIDGE_S = 1.0


class _Fit(NamedTuple):
    coefficients: np.ndarray
    similarity: float  # to the look of the moment; negative where that is the reverse of the reference frame's
    is_seen: bool
    place: Evidence  # these two are in terms of the main ways of moving
    step: Evidence | None


class ContrastTracker:
    def __init__(self, acquisition: Acquisition, looks: Looks) -> None:
        self._times_s = acquisition.times_s
        self._reference = acquisition.reference_frame
        self._looks = looks
        main = np.linalg.eigh(looks.prior.covariance)[1][:, -_MAIN_WAYS:]
        shifts = np.array([looks.model.uniform(axis) for axis in np.eye(looks.model.ndim)])
        self._ways = np.linalg.qr(np.hstack([shifts.T, main]))[0]
        pictures = np.array(
            [(template.images[0] * looks.coarse.weights).ravel() for template in looks.coarse.templates]
        )
        self._signs = np.where(pictures @ pictures[looks.reference_key] < 0, -1, 1)

    def follow(self, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
        """Each frame's coefficients and similarity."""
        count = len(self._times_s)
        if len(self._looks.keys.frames) < min(FEWEST_MEMBERS, count):  # the tissue has no look to be known by
            return np.zeros((count, len(self._ways))), np.zeros(count)
        tasks = in_threads(self._fit_all, stretches(count), None, progress, "Following the tissue")
        fits = [each for task in tasks for each in task]
        places = chained([each.place for each in fits], [each.step for each in fits])
        coefficients = self._looks.prior.mean + places @ self._ways.T
        similarity = np.array([each.similarity for each in fits])

        is_seen = np.array([each.is_seen for each in fits])
        neighbours_seen = np.convolve(is_seen, [1, 0, 1])[1:-1]
        is_seen &= (neighbours_seen > 0) | (np.abs(similarity) > _SURE)
        chains = np.cumsum([each.step is None for each in fits])
        self._bridge(coefficients, np.isin(chains, chains[is_seen]))
        return coefficients, similarity

    def _fit_all(self, frames: range) -> list[_Fit]:
        fine = self._looks.fine
        fits: list[_Fit] = []
        before = None
        # The frame before the first is fitted too, for the step from it.
        for frame in range(max(frames.start - 1, 0), frames.stop):
            texture = fine.textures.of(frame)
            step = None
            if before is not None and self._times_s[frame] - self._times_s[frame - 1] <= LONGEST_STEP_S:
                step = self._step(fits[-1], fine.scale.aligned(before, fits[-1].coefficients), texture)
            guess: np.ndarray | None = None if step is None else fits[-1].coefficients + self._ways @ step.value
            fits.append(self._fit(frame, texture, guess, step))
            before = texture
        return fits[-len(frames) :]

    def _step(self, last: _Fit, before: Texture, texture: Texture) -> Evidence | None:
        """From the frame before, which is laid on the template. None if the two have too little in common."""
        fine = self._looks.fine
        start = last.coefficients if last.step is None else last.coefficients + self._ways @ last.step.value
        fit = Template(fine.scale, *before).fit(texture, start, self._looks.prior._replace(mean=start), most_steps=3)
        if correlations(fine.scale.aligned(texture, fit.coefficients), before.images, fine.weights)[0] < LASTING:
            return None
        return self._evidence(fit.coefficients - last.coefficients, fit.curvature)

    def _fit(self, frame: int, texture: Texture, guess: np.ndarray | None, step: Evidence | None) -> _Fit:
        looks = self._looks
        key = looks.key_near(frame)
        coarse = looks.coarse.textures.of(frame)
        start, prior = looks.search(coarse, key)
        fit = looks.fine.templates[key].fit(texture, start, prior, most_steps=3)
        similarity = self._signs[key] * looks.coarse.similarity(coarse, fit.coefficients, key)

        since_s = self._times_s[frame] - self._times_s[frame - 1] if frame else _LINGER_S
        worth = np.clip(since_s / _LINGER_S, 0.01, 1)
        is_usual = prior is looks.prior
        if abs(similarity) > (_SEEN if is_usual else _SURE):
            place = self._evidence(fit.coefficients - looks.prior.mean, worth * (fit.curvature + prior.precision))
            return _Fit(fit.coefficients, similarity, True, place, step)
        place = self._evidence(np.zeros_like(start), _UNSEEN_WEIGHT * worth * looks.prior.precision)
        return _Fit(looks.prior.mean if guess is None else guess, similarity, False, place, step)

    def _evidence(self, coefficients: np.ndarray, precision: np.ndarray) -> Evidence:
        return Evidence(coefficients @ self._ways, self._ways.T @ precision @ self._ways)

    def _bridge(self, coefficients: np.ndarray, is_seen: np.ndarray) -> None:
        """Frames that show nothing to go by follow their neighbours, or stay put if the tissue moves too fast."""
        offsets = self._looks.key_fields - self._looks.key_fields.mean(axis=0)
        is_slow = np.vdot(offsets[1:], offsets[:-1]) > 0.5 * np.vdot(offsets, offsets)
        is_seen[self._reference] = True
        seen_s = self._times_s[is_seen]
        between = np.column_stack([np.interp(self._times_s, seen_s, values) for values in coefficients[is_seen].T])
        for start, stop in runs(~is_seen):
            is_inner = start > 0 and stop < len(is_seen)
            is_brief = is_inner and self._times_s[stop] - self._times_s[start - 1] <= _LONGEST_BRIDGE_S
            follows = is_brief or is_slow
            coefficients[start:stop] = between[start:stop] if follows else coefficients[self._reference]

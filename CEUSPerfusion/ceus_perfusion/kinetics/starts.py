"""A dictionary of shapes to start from. One matrix product gives the variance that each explains of each curve."""

from itertools import pairwise

import numpy as np

from .model import Clock, Model
from .solver import Batch, pieces

_LEAST_SEEN = 0.3  # the sum of squared shape over the samples; a start with less hides between them


class Starts:
    def __init__(self, model: Model, clock: Clock, weights: np.ndarray, held: bool, narrow: bool) -> None:
        theta = np.clip(model.starts(clock, narrow), *model.bounds(clock))
        shapes = model.shape(clock.times_s, theta[..., None])
        seen = np.flatnonzero((shapes**2 @ weights) * len(weights) > _LEAST_SEEN)
        kinds = model.kinds(theta)[seen]
        by_kind = seen[np.argsort(kinds, kind="stable")]
        self._theta = theta[:, by_kind].astype(np.float32)
        shapes = shapes[by_kind]
        ends = np.cumulative_sum(np.unique(kinds, return_counts=True)[1], include_initial=True)
        self._kinds = [slice(*pair) for pair in pairwise(ends)]
        mean = shapes @ weights
        shapes -= mean[:, None]
        norm = np.sqrt(shapes**2 @ weights + held * mean**2 + 1e-9)
        self._shapes = (shapes.T / norm).astype(np.float32, order="C")
        self._means = (mean / norm).astype(np.float32)

    def __len__(self) -> int:
        return len(self._means)

    def best(self, batch: Batch, among: slice = slice(0, None)) -> tuple[np.ndarray, np.ndarray]:
        """Each curve's best theta, and the variance that it leaves."""
        shapes = self._shapes[:, among]
        means = self._means[among]
        chosen = np.empty(len(batch.variance), np.intp)
        score = np.empty_like(batch.variance)
        for piece in pieces(len(chosen), len(means) // 3 + 1):
            scores = batch.weighted[piece] @ shapes
            if batch.held:
                scores += batch.headroom[piece, None] * means
            score[piece] = scores[np.arange(len(scores)), scores.argmax(axis=1, out=chosen[piece])]
        unexplained = batch.variance + batch.held * batch.headroom**2 - np.maximum(score, 0) ** 2
        return self._theta[:, among].take(chosen, axis=1), unexplained

    def best_of_each_kind(self, batch: Batch) -> list[np.ndarray]:
        """Starts of different kinds lead to different minima; the runners-up of one kind rarely do."""
        return [self.best(batch, kind)[0] for kind in self._kinds]

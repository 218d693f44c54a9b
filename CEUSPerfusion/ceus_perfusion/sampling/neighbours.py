"""Averages of each cell with the cells a stride away, in any number of dimensions."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.morphology import blurred

_NEGLIGIBLE = 1e-4  # of a cell's own weight


class Neighbours:
    """Each cell itself and those around it. Arrays are by cell, then neighbour.

    A plane has eight around each. A volume has the six across its faces, as all 26 take four times as long.
    """

    def __init__(self, valid: np.ndarray, stride: ArrayLike) -> None:
        """``stride`` is in cells: one for all axes, or one for each."""
        strides = np.broadcast_to(stride, valid.ndim).tolist()
        numbers = np.arange(valid.size, dtype=np.int32).reshape(valid.shape)
        padded = np.pad(np.where(valid, numbers, -1), np.transpose([strides, strides]), constant_values=-1)
        is_volume = valid.ndim == 3 and min(valid.shape) > 1
        found = []
        for corner in itertools.product(*((0, each, 2 * each) for each in strides)):
            if is_volume and np.equal(corner, strides).sum() < 2:
                continue
            window = tuple(slice(start, start + side) for start, side in zip(corner, valid.shape, strict=True))
            found.append(padded[window].ravel())
        cells = np.stack(found, axis=1)
        self._shape = valid.shape
        self._own = cells.shape[1] // 2
        self.exists = (cells >= 0) & valid.reshape(-1, 1)
        self.exists[:, self._own] = False
        self.cells = np.where(self.exists, cells, numbers.reshape(-1, 1))

    def squared_distances(self, values: np.ndarray) -> np.ndarray:
        """Between the rows of ``values``, which is cells by components."""
        distances = np.empty(self.cells.shape, np.float32)
        for index, cells in enumerate(self.cells.T):
            apart = values.take(cells, axis=0) - values
            distances[:, index] = np.einsum("ck,ck->c", apart, apart)
        return distances

    def mean(self, of_pairs: np.ndarray) -> np.ndarray:
        return of_pairs.sum(axis=1) / np.maximum(self.exists.sum(axis=1), 1).astype(np.float32)

    def around(self, values: np.ndarray, side: int) -> np.ndarray:
        """Each cell's mean over a square or cube of that many cells."""
        return blurred(values.reshape(self._shape).astype(np.float32), side).ravel()

    def averaging(self, weights: np.ndarray) -> Any:
        """The matrix that averages cells. A cell's own weight is 1."""
        from scipy import sparse

        weights = np.where(self.exists, weights, 0).astype(np.float32)
        weights[weights < _NEGLIGIBLE] = 0
        weights[:, self._own] = 1
        weights /= weights.sum(axis=1, keepdims=True)
        starts = np.arange(0, weights.size + 1, weights.shape[1], dtype=np.int32)
        matrix = sparse.csr_array((weights.ravel(), self.cells.flatten(), starts), shape=(len(weights), len(weights)))
        matrix.eliminate_zeros()
        return matrix

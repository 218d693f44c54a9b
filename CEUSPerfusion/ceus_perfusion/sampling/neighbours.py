"""Averages of each cell with the cells a stride away, in any number of dimensions."""

import itertools

import numpy as np
from scipy import sparse


class Neighbours:
    """Each cell itself and those around it: 9 in a plane and 27 in a volume. Arrays are by cell, then neighbour."""

    def __init__(self, valid: np.ndarray, stride: int) -> None:
        numbers = np.arange(valid.size, dtype=np.int32).reshape(valid.shape)
        padded = np.pad(np.where(valid, numbers, -1), stride, constant_values=-1)
        found = []
        for corner in itertools.product((0, stride, 2 * stride), repeat=valid.ndim):
            window = tuple(slice(start, start + side) for start, side in zip(corner, valid.shape, strict=True))
            found.append(padded[window].ravel())
        cells = np.stack(found, axis=1)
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

    def averaging(self, weights: np.ndarray) -> sparse.csr_array:
        """The matrix that averages cells. A cell's own weight is 1."""
        weights = np.where(self.exists, weights, 0).astype(np.float32)
        weights[:, self._own] = 1
        weights /= weights.sum(axis=1, keepdims=True)
        starts = np.arange(0, weights.size + 1, weights.shape[1])
        return sparse.csr_array((weights.ravel(), self.cells.ravel(), starts), shape=(len(weights), len(weights)))

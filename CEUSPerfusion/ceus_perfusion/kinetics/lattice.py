"""All pixels share their times, so a bolus model is linearised once at each node of a lattice that some curve visits.

A step then costs a look-up and four dot products. A node is a site (a width and a time of half rise) and a shape.
"""

import threading

import numpy as np

from .model import Clock, Model
from .solver import Batch, Moments, MomentsAt, centre, pieces

_ROWS = 4  # the shape and its three derivatives
_FIRST_CAPACITY = 16_384  # nodes


class Lattice:
    def __init__(self, model: Model, clock: Clock, weights: np.ndarray, coarseness: float) -> None:
        self._model = model
        self._times_s = clock.times_s.astype(np.float32)
        self._weights = weights.astype(np.float32)
        self.bounds = model.bounds(clock)
        self._low = self.bounds[0].astype(np.float32)
        extent = (self.bounds[1] - self.bounds[0])[:, 0]
        widths, shapes = (int(extent[axis] / model.cell[axis] / coarseness) + 2 for axis in (1, 2))
        self._log_width_step = np.float32(extent[1] / (widths - 1))
        self._shape_step = np.float32(extent[2] / (shapes - 1))
        widths_s = np.exp(self._low[1] + self._log_width_step * np.arange(widths, dtype=np.float32))
        self._strides_s = coarseness * model.cell[0] * widths_s  # a narrow rise needs nodes close in time
        sites = (extent[0] / self._strides_s).astype(np.intp) + 2
        self._first_site = np.cumulative_sum(sites, include_initial=True)

        # Few nodes are ever visited, so only those take memory. In both indices, 0 stands for none.
        self._page_of_site = np.zeros(self._first_site[-1], np.int32)
        self._slots = np.zeros((1024, shapes), np.int32)  # by page and shape
        self._pages = 1
        self._rows = np.empty((_FIRST_CAPACITY, _ROWS, len(weights)), np.float32)
        self._sums = np.empty((_FIRST_CAPACITY, _ROWS + _ROWS**2), np.float32)  # the rows' means and covariances
        self._filled = 1
        self._lock = threading.Lock()

    def moments(self, batch: Batch) -> MomentsAt:
        def at(theta: np.ndarray, which: np.ndarray) -> Moments:
            sites, shapes, node_theta = self._nearest(theta)
            with self._lock:
                slots = self._slots_of(sites, shapes, node_theta)
            are_all = len(which) == len(batch.weighted)
            cross = np.empty((len(which), _ROWS), np.float32)
            for piece in pieces(len(which), len(self._times_s)):
                curves = batch.weighted[piece] if are_all else batch.weighted.take(which[piece], axis=0)
                np.matmul(self._rows.take(slots[piece], axis=0), curves[..., None], out=cross[piece, :, None])
            sums = np.ascontiguousarray(self._sums.take(slots, axis=0).T)
            at_nodes = Moments(sums[:_ROWS], sums[_ROWS:].reshape(_ROWS, _ROWS, -1), np.ascontiguousarray(cross.T))
            return at_nodes.shift((theta - node_theta) / self._model.units(node_theta))

        return at

    def _nearest(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        above = theta - self._low
        width = np.rint(above[1] / self._log_width_step)
        shape = np.rint(above[2] / self._shape_step)
        level = width.astype(np.intp)
        stride_s = self._strides_s.take(level)
        place = np.rint(above[0] / stride_s)
        sites = self._first_site.take(level) + place.astype(np.intp)
        node_theta = self._low + np.stack([place * stride_s, width * self._log_width_step, shape * self._shape_step])
        return sites, shape.astype(np.intp), node_theta

    def _slots_of(self, sites: np.ndarray, shapes: np.ndarray, node_theta: np.ndarray) -> np.ndarray:
        new_sites = np.unique(sites[self._page_of_site.take(sites) == 0])
        self._page_of_site[new_sites] = self._pages + np.arange(len(new_sites))
        self._slots = _with_room(self._slots, self._pages, len(new_sites))
        self._pages += len(new_sites)

        nodes = self._page_of_site.take(sites).astype(np.intp) * self._slots.shape[1] + shapes
        unseen = np.flatnonzero(self._slots.take(nodes) == 0)
        new_nodes, first = np.unique(nodes[unseen], return_index=True)
        self._slots.put(new_nodes, self._linearise(node_theta.take(unseen[first], axis=1)))
        return self._slots.take(nodes)

    def _linearise(self, theta: np.ndarray) -> np.ndarray:
        """Store the model's rows at new nodes, and return their slots."""
        slots = self._filled + np.arange(theta.shape[1])
        self._rows = _with_room(self._rows, self._filled, len(slots))
        self._sums = _with_room(self._sums, self._filled, len(slots))
        for piece in pieces(len(slots), len(self._times_s)):
            rows = self._model.rows(self._times_s, theta[:, piece])
            mean, gram = centre(rows, self._weights)
            self._rows[slots[piece]] = rows.transpose(1, 0, 2)
            self._sums[slots[piece]] = np.vstack([mean, gram.reshape(_ROWS**2, -1)]).T
        self._filled += len(slots)
        return slots


def _with_room(array: np.ndarray, used: int, more: int) -> np.ndarray:
    if used + more <= len(array):
        return array
    larger = np.zeros((2 * (used + more), *array.shape[1:]), array.dtype)
    larger[:used] = array[:used]
    return larger

"""A linear SVM that is cheap to solve again after losing an input, and knows its leave-one-out scores.

It minimises what scikit-learn's LinearSVC does, |w|^2 / 2 + C sum(weight max(0, 1 - y w.x)^2), the intercept being
one more input. Over the rows inside the margin that is ridge regression, so Newton's method ends exactly, and from the
previous solution within a step or two (Keerthi and DeCoste, JMLR 6, 2005).
"""

import numpy as np
from scipy.linalg import blas, lapack

C = 0.05  # the cost of an error; on a hundred cases, steadier than the usual 1
_FULL_STEPS = 8  # then a line search: full steps can cycle, though they rarely do
_MOST_STEPS = 200


class LinearSvm:
    def __init__(self, inputs: np.ndarray, positive: np.ndarray, weight: np.ndarray) -> None:
        self._sign = np.where(positive, 1.0, -1.0)
        self._root_cost = np.sqrt(2 * C * weight)
        # Signed and weighted, one row per input with the intercept's first: every target is then the root cost.
        self._design = np.vstack([np.ones(len(inputs)), inputs.T]) * (self._sign * self._root_cost)
        self._inside = np.ones(len(inputs), bool)
        self._hessian: np.ndarray | None = None
        self._solution = np.zeros(len(self._design))
        self._solve()

    @property
    def intercept(self) -> float:
        return float(self._solution[0])

    @property
    def coefficients(self) -> np.ndarray:
        return self._solution[1:]

    def keep(self, inputs: np.ndarray) -> None:
        """Solve again with only the inputs marked True."""
        kept = np.concatenate(([True], inputs))
        self._design = self._design[kept]
        self._solution = self._solution[kept]
        if self._hessian is not None:
            self._hessian = self._hessian[kept][:, kept]
        self._solve()

    def left_out_scores(self, groups: list[np.ndarray]) -> np.ndarray:
        """Each row's score had its patient been left out: exact unless that moves another row across the margin.

        Each of ``groups`` holds the rows of the patients who have equally many (patients x rows).
        """
        factor = self._factor if self._hessian is not None else lapack.dpotrf(self._primal_hessian())[0]
        whitened = blas.dtrsm(1.0, factor, self._design.T, side=1)
        slack = self._slack.copy()
        for rows in groups:
            own = whitened[rows]
            if rows.shape[1] == 1:
                slack[rows] /= 1 - np.einsum("prk,prk->pr", own, own) * self._inside[rows]
            else:
                leverage = own @ own.mT * self._inside[rows][:, np.newaxis]
                slack[rows] = np.linalg.solve(np.eye(rows.shape[1]) - leverage, slack[rows][..., np.newaxis])[..., 0]
        return self._sign * (1 - slack / self._root_cost)

    def _solve(self) -> None:
        for step in range(_MOST_STEPS):
            solution = self._ridge()
            if step >= _FULL_STEPS:
                solution = self._best_towards(solution)
            self._solution = solution
            self._slack = self._root_cost - solution @ self._design
            crossed = np.flatnonzero((self._slack > 0) != self._inside)
            if not crossed.size and (step < _FULL_STEPS or np.allclose(solution, self._ridge(), atol=1e-9)):
                return
            self._inside = self._slack > 0
            if self._hessian is not None:
                moved = self._design[:, crossed]
                self._hessian += (moved * np.where(self._inside[crossed], 1.0, -1.0)) @ moved.T

    def _ridge(self) -> np.ndarray:
        target = self._root_cost * self._inside
        if self._hessian is None:
            if len(self._design) > 2 * len(target):  # a wide table is cheaper to solve by its rows
                inside = self._design * self._inside
                return inside @ lapack.dposv(inside.T @ inside + np.eye(len(target)), target)[1]
            self._hessian = self._primal_hessian()
        self._factor, solution, _ = lapack.dposv(self._hessian.T, self._design @ target)
        return solution

    def _primal_hessian(self) -> np.ndarray:
        inside = self._design[:, self._inside]
        return inside @ inside.T + np.eye(len(inside))

    def _best_towards(self, solution: np.ndarray) -> np.ndarray:
        tried = self._solution + 0.5 ** np.arange(12)[:, np.newaxis] * (solution - self._solution)
        loss = (tried**2).sum(axis=1) + (np.maximum(self._root_cost - tried @ self._design, 0) ** 2).sum(axis=1)
        return tried[loss.argmin()]

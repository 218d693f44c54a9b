"""Fits a model with a formula, and reads its markers and their errors."""

from dataclasses import dataclass

import numpy as np

from . import noise
from .baseline import BaselineFinder, Baselines
from .curves import Solution, bridged
from .markers import read_markers
from .model import Clock, Model
from .problem import Answer, Family, Problem
from .reading import Reading
from .search import Search
from .shapes import Shapes
from .status import enhances
from .uncertainty import standard_errors


@dataclass(frozen=True, eq=False)
class Formula(Family):
    """A state is the amplitude, then theta."""

    model: Model

    def values(self, times_s: np.ndarray, state: np.ndarray) -> np.ndarray:
        return self.model.shape(times_s, state[1:, :, None].astype(float))

    def shapes(self, state: np.ndarray) -> Shapes:
        return self.model.shapes(state[1:])

    def parameters(self, state: np.ndarray) -> dict[str, np.ndarray]:
        return self.model.parameters(state[1:], state[0])


class LeastSquares:
    sample_size = 64  # curves from which a batch's noise is learned

    def __init__(self, model: Model, problem: Problem) -> None:
        self._problem = problem
        self._model = model.on(Clock(problem.times_s))
        self.family = Formula(self._model)
        self.free_parameters = model.free_parameters(fixed_baseline=isinstance(problem.baseline, float))
        self._finder = None
        if problem.baseline == "auto":
            self._finder = BaselineFinder(problem.times_s, problem.weights, problem.start)
        level = 0.0 if problem.baseline == "auto" else problem.baseline
        self._search = Search(self._model, problem.times_s, problem.weights, level)
        self._memory_s = 0.0

    def learn(self, sample: np.ndarray) -> None:
        """Pixels share their scanner and their bubbles, and so the memory of their noise."""
        if not self._problem.as_published:
            solution = self._solve(sample)[0]
            self._memory_s = noise.shared_memory_s(self._problem.times_s, self._memory_evidence(sample, solution))

    def answer(self, curves: np.ndarray) -> Answer:
        problem = self._problem
        solution, baselines = self._solve(curves)
        memory_s = np.array(self._memory_s)
        if problem.thorough and not problem.as_published:
            memory_s = noise.likeliest_memory_s(problem.times_s, self._memory_evidence(curves, solution))
        reading = Reading(self._model.shapes(solution.theta), solution.amplitude, problem.span_s)
        markers = read_markers(reading) | self._model.own_markers(solution.theta, solution.amplitude)
        return Answer(
            markers | {"baseline": solution.baseline},
            standard_errors(self._model, problem, solution, curves, baselines, memory_s) if problem.errors else {},
            reading.landmarks,
            reading.peak - reading.at_end,
            solution.error,
            solution.variance,
            solution.samples,
            enhances(solution, self.free_parameters, noise.inflation(problem.times_s, memory_s)),
            np.ones(len(curves), bool) if baselines is None else baselines.shown,
            np.vstack([solution.amplitude, solution.theta]),
        )

    def _solve(self, curves: np.ndarray) -> tuple[Solution, Baselines | None]:
        if self._finder is None:
            return self._search.solve(curves, self._problem.thorough), None
        whole = bridged(curves)
        baselines = self._finder.find(whole)
        levels = baselines.levels(whole, self._problem.weights.astype(whole.dtype), self._problem.start.black)
        solution = self._search.solve(curves - levels[:, None], self._problem.thorough)
        return solution._replace(baseline=levels), baselines

    def _memory_evidence(self, curves: np.ndarray, solution: Solution) -> np.ndarray:
        times_s = self._problem.times_s
        rows = self._model.rows(times_s, solution.theta.astype(float))
        residuals = np.nan_to_num(curves - solution.baseline[:, None] - solution.amplitude[:, None] * rows[0])
        if not isinstance(self._problem.baseline, float):
            rows = np.concatenate([rows, np.ones_like(rows[:1])])
        roots = np.sqrt(self._problem.weights / self._problem.weights.mean())
        return noise.memory_evidence(times_s, np.nan_to_num(rows).transpose(1, 0, 2) * roots, residuals * roots)

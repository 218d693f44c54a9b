"""What a fitter is asked, and what it answers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from .shapes import Landmarks, Shapes

type Baseline = float | Literal["auto"] | None  # held at a level, measured before the arrival, or fitted


class Start(NamedTuple):
    """What a picture tells about those of its curves that begin after their arrival."""

    black: float = 0.0  # the level without contrast
    foot_share: float = 1 / 6  # of a curve's height over black; a first sample under it is taken for the baseline

    @property
    def is_late(self) -> bool:
        """The picture as a whole was well into its rise, so every curve counts from black."""
        return self.foot_share == 0


UNKNOWN_START = Start()


@dataclass(frozen=True, eq=False)
class Problem:
    """What curves on the same times share."""

    times_s: np.ndarray  # ascending, and small enough for float32
    weights: np.ndarray
    span_s: tuple[float, float]  # that markers are read over
    whole_span_s: tuple[float, float]  # holds that span, and every time
    baseline: Baseline
    errors: bool
    thorough: bool  # each curve is solved by itself, to convergence
    as_published: bool
    narrowest_s: float  # a peak under this width is a spike
    start: Start = UNKNOWN_START


class Answer(NamedTuple):
    """For a block of curves. The last axis of every array is the curve."""

    markers: dict[str, np.ndarray]  # whether or not the recording supports them
    errors: dict[str, np.ndarray]
    landmarks: Landmarks
    fall: np.ndarray  # from the peak to the end of the span
    error: np.ndarray  # the weighted mean square of the residuals
    variance: np.ndarray  # and of the curve about its mean
    samples: np.ndarray
    enhances: np.ndarray
    shows_baseline: np.ndarray
    state: np.ndarray  # what the fitter's ``Family`` needs to draw each curve. Its first row is the amplitude.

    @classmethod
    def joined(cls, answers: Sequence["Answer"], order: np.ndarray) -> "Answer":
        """One after another, and then put in order."""

        def join(parts: Sequence[Any]) -> Any:
            if isinstance(parts[0], dict):
                return {name: join([part[name] for part in parts]) for name in parts[0]}
            if isinstance(parts[0], Landmarks):
                return Landmarks(*map(join, zip(*parts, strict=True)))
            return np.concatenate(parts, axis=-1)[..., order]

        return cls(*map(join, zip(*answers, strict=True)))


class Family(ABC):
    """Draws fitted curves of amplitude 1 from their states."""

    @abstractmethod
    def values(self, times_s: np.ndarray, state: np.ndarray) -> np.ndarray:
        """Curves by times."""

    @abstractmethod
    def shapes(self, state: np.ndarray) -> Shapes: ...

    @abstractmethod
    def parameters(self, state: np.ndarray) -> dict[str, np.ndarray]: ...

"""Undo and redo of a study's drawings, and of the corrections to its tracking."""

from collections import deque
from typing import NamedTuple

import numpy as np

from . import segments
from .record import Fact
from .segments import Colour, Role
from .study import Study

_STEPS_KEPT = 30
_EDITED_ROLES = [role for role in Role if role is not Role.HOT_SPOT]  # which is a result


class _Drawing(NamedTuple):
    segment_id: str
    role: Role
    name: str
    colour: Colour
    mask: np.ndarray


class _State(NamedTuple):
    drawings: list[_Drawing]
    outlined_from: str | None
    corrections: str


class History:
    def __init__(self, study: Study) -> None:
        self._study = study
        self._undone: list[_State] = []
        self._done: deque[_State] = deque(maxlen=_STEPS_KEPT)

    @property
    def can_undo(self) -> bool:
        return bool(self._done)

    @property
    def can_redo(self) -> bool:
        return bool(self._undone)

    def remember(self) -> None:
        """Before an edit."""
        self._done.append(self._state())
        self._undone.clear()

    def undo(self) -> None:
        if self._done:
            self._undone.append(self._state())
            self._restore(self._done.pop())

    def redo(self) -> None:
        if self._undone:
            self._done.append(self._state())
            self._restore(self._undone.pop())

    def _state(self) -> _State:
        study = self._study
        drawings = [
            _Drawing(segment.id, segment.role, segment.name, segment.colour, segments.mask_of(study, segment))
            for segment in segments.segments_of(study, *_EDITED_ROLES)
        ]
        return _State(drawings, study.stored(Fact.OUTLINED_FROM), study.settings.corrections)

    def _restore(self, state: _State) -> None:
        study = self._study
        segments.remove(study, *_EDITED_ROLES)
        for drawing in state.drawings:
            segment = segments.put(study, drawing.role, drawing.mask, drawing.name, drawing.segment_id)
            segment.set_colour(drawing.colour)
        study.store(Fact.OUTLINED_FROM, state.outlined_from)
        study.settings = study.settings.updated(corrections=state.corrections)

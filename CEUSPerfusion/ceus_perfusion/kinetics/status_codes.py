"""What can be said of a fit, and what a marker may need of it."""

from enum import Flag, IntEnum, auto

import numpy as np


class Status(IntEnum):
    """The codes of the ``status`` column and map. Any but GOOD says what is wrong with a fit, or missing from it."""

    GOOD = 0
    TOO_FEW_SAMPLES = 1
    SATURATED = 2
    NO_ENHANCEMENT = 3
    SPIKE = 4
    POOR_FIT = 5
    PEAK_AT_EDGE = 6
    NO_BASELINE = 7
    UNFINISHED_WASH_OUT = 8
    SHADOW = 9
    DISTURBED = 10  # by an event in the cine that could not be undone

    @property
    def is_usable(self) -> bool:
        """Whether the markers that are not empty may be used."""
        return self in (
            Status.GOOD,
            Status.NO_ENHANCEMENT,
            Status.PEAK_AT_EDGE,
            Status.NO_BASELINE,
            Status.UNFINISHED_WASH_OUT,
        )

    @property
    def is_believable_reference(self) -> bool:
        """Whether other curves may be divided by this one."""
        return self in (Status.GOOD, Status.UNFINISHED_WASH_OUT)

    @property
    def words(self) -> str:
        return self.name.lower().replace("_", " ").replace("wash out", "wash-out")


class Needs(Flag):
    """A marker is left empty where the recording does not show what it needs."""

    NOTHING = 0
    ANY_SAMPLES = auto()
    BOLUS = auto()  # enhancement that is more than a spike
    PEAK = auto()  # which a refilling never has
    RISE = auto()  # the steepest rise
    ARRIVAL = auto()  # the baseline, and the foot of the rise
    FALL = auto()  # some wash-out
    HALF_FALL = auto()  # a fall to half the peak
    TAIL = auto()  # enough of the wash-out to place the first moment


# Where several apply, the first is given.
_PRECEDENCE = (
    Status.SHADOW,
    Status.TOO_FEW_SAMPLES,
    Status.SATURATED,
    Status.NO_ENHANCEMENT,
    Status.DISTURBED,
    Status.SPIKE,
    Status.POOR_FIT,
    Status.PEAK_AT_EDGE,
    Status.NO_BASELINE,
    Status.UNFINISHED_WASH_OUT,
    Status.GOOD,
)


def flagged(status: np.ndarray, flag: Status) -> np.ndarray:
    """With the flag in place of every status that it comes before."""
    return np.where(np.isin(status, _PRECEDENCE[_PRECEDENCE.index(flag) :]), flag, status).astype(status.dtype)

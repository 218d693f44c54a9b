"""Units of time and length, as files spell them."""

from collections.abc import Sequence

import numpy as np

SECONDS_PER = (
    dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0)
    | dict.fromkeys(("ms", "msec", "millisecond", "milliseconds"), 1e-3)
    | dict.fromkeys(("us", "usec", "\N{MICRO SIGN}s", "microsecond", "microseconds"), 1e-6)
    | dict.fromkeys(("min", "mins", "minute", "minutes"), 60.0)
)
MILLIMETRES_PER = (
    dict.fromkeys(("mm", "millimeter", "millimeters", "millimetre", "millimetres"), 1.0)
    | dict.fromkeys(("cm", "centimeter", "centimeters", "centimetre", "centimetres"), 10.0)
    | dict.fromkeys(("m", "meter", "meters", "metre", "metres"), 1000.0)
    | dict.fromkeys(("um", "\N{MICRO SIGN}m", r"\u00b5m", "micron", "microns", "micrometer"), 1e-3)  # ImageJ escapes it
)


def index_times_s(values: Sequence[float] | Sequence[str] | np.ndarray, unit: str) -> np.ndarray | None:
    """A series' index in seconds, or None if it is no time.

    Slicer's sequences, NIfTI's writers and others count 0, 1, 2... and call that seconds when they are given no times.
    Frames may have been removed since.
    """
    seconds_per_unit = SECONDS_PER.get(unit.strip().lower())
    if seconds_per_unit is None:
        return None
    index = np.array(values, float)
    counts_frames = len(index) < 2 or ((index % 1 == 0).all() and np.median(np.diff(index)) == 1)
    return None if counts_frames else index * seconds_per_unit

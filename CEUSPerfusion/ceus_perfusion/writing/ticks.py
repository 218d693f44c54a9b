"""Round numbers for axes, colour bars and scale bars."""

import math

import numpy as np

_ROUND_MULTIPLES = (1, 2, 5, 10)
_ROUNDING_ERROR = 1e-6  # relative


def round_step(at_least: float) -> float:
    """The least of ..., 0.5, 1, 2, 5, 10, ... that is that long."""
    decade = 10.0 ** math.floor(math.log10(at_least))
    return decade * next(each for each in _ROUND_MULTIPLES if each * decade >= at_least * (1 - _ROUNDING_ERROR))


def ticks_around(low: float, high: float, steps: int = 6) -> np.ndarray:
    """About that many steps or fewer, from ``low`` or under to ``high`` or over."""
    span = high - low
    if span <= _ROUNDING_ERROR * abs(high):
        span = abs(high) or 1
    step = round_step(span / steps)
    first = math.floor(low / step + _ROUNDING_ERROR)
    last = math.ceil(high / step - _ROUNDING_ERROR)
    return step * np.arange(first, max(last, first + 1) + 1)


def ticks_within(low: float, high: float, steps: int = 6) -> np.ndarray:
    ticks = ticks_around(low, high, steps)
    slack = _ROUNDING_ERROR * (high - low)
    return ticks[(ticks >= low - slack) & (ticks <= high + slack)]


def tick_label(value: float) -> str:
    text = f"{value:,.7g}"
    return text.replace("-", "\N{MINUS SIGN}")

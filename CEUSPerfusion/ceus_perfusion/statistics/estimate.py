"""Means and their differences, with 95% confidence intervals."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special


@dataclass(frozen=True)
class Estimate:
    """NaN where there are too few values."""

    value: float
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan  # two-sided, against 0


def mean(values: np.ndarray) -> Estimate:
    if len(values) < 2:
        return Estimate(values.mean())
    return _by_student(values.mean(), values.var(ddof=1) / len(values), len(values) - 1)


def difference_of_means(values: np.ndarray, control: np.ndarray) -> Estimate:
    """By Welch's test, which lets the two groups vary unequally."""
    difference = values.mean() - control.mean()
    sizes = np.array([len(values), len(control)])
    if sizes.min() < 2:
        return Estimate(difference)
    variances = np.array([values.var(ddof=1), control.var(ddof=1)]) / sizes
    if not variances.any():
        return Estimate(difference)
    freedom = variances.sum() ** 2 / np.sum(variances**2 / (sizes - 1))
    return _by_student(difference, variances.sum(), freedom)


def _by_student(value: float, variance: float, freedom: float) -> Estimate:
    if not variance:
        return Estimate(value)
    error = math.sqrt(variance)
    reach = special.stdtrit(freedom, 0.975) * error
    return Estimate(value, value - reach, value + reach, 2 * special.stdtr(freedom, -abs(value) / error))

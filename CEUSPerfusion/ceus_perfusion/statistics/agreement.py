"""How well repeated measurements agree. ``ratings`` has a row for each subject and a column for each rater."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from .estimate import Estimate

_Z_95 = 1.96


@dataclass(frozen=True)
class LimitsOfAgreement:
    """The mean difference, and the range that holds 95% of differences (Bland and Altman, Lancet 1986;327:307)."""

    bias: float
    lower: float
    upper: float


def intraclass_correlation(ratings: np.ndarray) -> Estimate:
    """Two-way, absolute agreement, single measure: ICC(2,1) of Shrout and Fleiss (Psychol Bull 1979;86:420).

    Its interval is theirs too, with Satterthwaite's degrees of freedom. Letters are as in the paper.
    """
    n, k = ratings.shape
    subject_means = ratings.mean(axis=1, keepdims=True)
    rater_means = ratings.mean(axis=0, keepdims=True)
    residuals = ratings - subject_means - rater_means + ratings.mean()
    between_subjects = k * subject_means.var(ddof=1)  # the three mean squares
    between_raters = n * rater_means.var(ddof=1)
    error = np.sum(residuals**2) / ((n - 1) * (k - 1))

    def correlation(subjects: float) -> float:
        return (subjects - error) / (subjects + (k - 1) * error + k * (between_raters - error) / n)

    icc = correlation(between_subjects)
    if math.isclose(icc, 1):
        return Estimate(1.0, 1.0, 1.0)
    if not between_subjects:
        return Estimate(icc)
    of_raters = k * icc * between_raters
    of_error = (n * (1 + (k - 1) * icc) - k * icc) * error
    freedom = (of_raters + of_error) ** 2 / (of_raters**2 / (k - 1) + of_error**2 / ((n - 1) * (k - 1)))
    low = correlation(between_subjects / special.fdtri(n - 1, freedom, 0.975))
    high = correlation(between_subjects * special.fdtri(freedom, n - 1, 0.975))
    return Estimate(icc, low, high)


def within_subject_sd(ratings: np.ndarray) -> float:
    """A rater's steady offset is part of it, as it is of the difference between any two measurements."""
    return math.sqrt(ratings.var(axis=1, ddof=1).mean())


def repeatability_coefficient(ratings: np.ndarray) -> float:
    """Two measurements of one subject differ by less in 95% of pairs."""
    return _Z_95 * math.sqrt(2) * within_subject_sd(ratings)


def coefficient_of_variation(ratings: np.ndarray, are_logarithms: bool) -> float:
    """Within subjects. From logarithms it is that of a lognormal distribution."""
    sd = within_subject_sd(ratings)
    if are_logarithms:
        return math.sqrt(math.expm1(sd**2))
    has_one_sign = (ratings >= 0).all() or (ratings <= 0).all()
    return sd / abs(ratings.mean()) if has_one_sign else math.nan


def limits_of_agreement(first: np.ndarray, second: np.ndarray) -> LimitsOfAgreement:
    differences = second - first
    bias = differences.mean()
    spread = _Z_95 * differences.std(ddof=1)
    return LimitsOfAgreement(bias, bias - spread, bias + spread)

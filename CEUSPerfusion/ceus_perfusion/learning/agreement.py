"""Cohen's kappa within and between examiners."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from .samples import Samples

type Reading = tuple[str, str]  # examiner, reading

_DRAWS = 1000


@dataclass(frozen=True)
class Agreement:
    first: Reading
    second: Reading
    lesions: int
    agreed: float  # the share of lesions given the same call
    kappa: float  # NaN where both readings only ever make one call
    low: float
    high: float


@dataclass(frozen=True)
class Readings:
    """Which rows are readings of the same lesion."""

    trainable: np.ndarray  # the first readings of the examiner who read the most
    pairs: dict[tuple[Reading, Reading], np.ndarray]  # lesions x the two rows
    unpaired: int  # repeated readings that belong to no one lesion for certain

    @classmethod
    def find(cls, ids: Mapping[str, np.ndarray], samples: Samples) -> "Readings":
        def column(name: str) -> list[str]:
            return ids[name].tolist() if name in ids else [""] * len(samples.label)

        readings = [(who, number or "1") for who, number in zip(column("examiner"), column("reading"), strict=True)]
        lesions = list(zip(samples.patient, column("visit"), column("curve"), samples.label, strict=True))
        rows = _rows_by_reading(readings, lesions, column("case"))

        firsts: dict[str, Reading] = {}
        within = []
        for reading in sorted(rows, key=_in_natural_order):
            first = firsts.setdefault(reading[0], reading)
            if reading != first:
                within.append((first, reading))
        pairs = {}
        for one, other in [*within, *combinations(firsts.values(), 2)]:
            if shared := [(row, rows[other][lesion]) for lesion, row in rows[one].items() if lesion in rows[other]]:
                pairs[one, other] = np.array(shared)

        main = max(firsts.values(), key=lambda reading: len(rows[reading]))
        trainable = np.array([reading == main for reading in readings])
        paired = {row for shared in pairs.values() for row in shared.ravel().tolist()}
        read_by_main = {lesions[row] for row in rows[main].values()}
        repeats = [row for row in np.flatnonzero(~trainable).tolist() if lesions[row] in read_by_main]
        return cls(trainable, pairs, sum(row not in paired for row in repeats))

    def agreements(self, called: np.ndarray, samples: Samples, seed: int) -> list[Agreement]:
        """Of held-out calls. The intervals are Rubin's Bayesian bootstrap of the patients, with the models fixed."""
        draws = np.random.default_rng([seed, 1]).exponential(size=(_DRAWS, samples.patients))
        found = []
        for (one, other), rows in self.pairs.items():
            calls = called[rows]
            low, high = np.quantile(kappa(calls, draws[:, samples.patient[rows[:, 0]]]), [0.025, 0.975])
            if low == high:  # no draw makes a disagreement out of none
                low = high = np.nan
            agreed = float(np.mean(calls[:, 0] == calls[:, 1]))
            found.append(Agreement(one, other, len(rows), agreed, float(kappa(calls, np.ones(len(rows)))), low, high))
        return found


def kappa(calls: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Of two columns of classes, under each row of weights."""
    labels = np.unique(calls)
    if len(labels) == 1:
        return np.full(weight.shape[:-1], np.nan)
    share = weight / weight.sum(axis=-1, keepdims=True)
    disagreed = share @ (calls[:, 0] != calls[:, 1])
    by_chance = sum((share @ (calls[:, 0] == label)) * (share @ (calls[:, 1] != label)) for label in labels)
    return 1 - disagreed / by_chance


def _rows_by_reading(readings: list[Reading], lesions: list[tuple], cases: list[str]) -> dict[Reading, dict]:
    """Each reading's row of each lesion. Only the case's name tells apart a patient's several lesions."""
    counts = Counter(zip(lesions, readings, strict=True))
    several = {lesion for (lesion, _), count in counts.items() if count > 1}
    rows: dict[Reading, dict] = defaultdict(dict)
    for row, lesion in enumerate(lesions):
        key = (*lesion, cases[row] or row) if lesion in several else lesion
        rows[readings[row]][key] = row
    return rows


def _in_natural_order(reading: Reading) -> Reading:
    """Reading 2 comes before reading 10."""
    examiner, number = reading
    return examiner, re.sub(r"\d+", lambda digits: digits[0].zfill(9), number)

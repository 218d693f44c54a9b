"""Labelled rows, their weights, and their division by patient."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..errors import InputError

THINNED_ROWS = 100  # of each patient and class


@dataclass(frozen=True)
class Samples:
    values: np.ndarray  # rows x features; NaN is an empty cell
    label: np.ndarray  # each row's class, from 0; of two classes, 1 is the positive one
    patient: np.ndarray  # 0, 1, ... with none skipped
    weight: np.ndarray  # a patient's rows share that patient's weight
    classes: int = 2

    @classmethod
    def of(cls, values: np.ndarray, label: np.ndarray, patient: np.ndarray, classes: int = 2) -> "Samples":
        """With every patient weighing 1, however many pixels, lesions or readings they have."""
        _, codes, rows = np.unique(patient, return_inverse=True, return_counts=True)
        return cls(values, label.astype(int), codes, 1 / rows[codes], classes)

    def rows(self, kept: np.ndarray) -> "Samples":
        codes = np.unique(self.patient[kept], return_inverse=True)[1]
        return Samples(self.values[kept], self.label[kept], codes, self.weight[kept], self.classes)

    def columns(self, kept: np.ndarray | list[int]) -> "Samples":
        return replace(self, values=self.values[:, kept])

    def pair(self, first: int, second: int) -> "Samples":
        """The rows of two classes, of which the second is positive."""
        if self.classes == 2:
            return self
        both = self.rows(np.isin(self.label, [first, second]))
        return replace(both, label=(both.label == second).astype(int), classes=2)

    @cached_property
    def positive(self) -> np.ndarray:
        return self.label == 1

    @cached_property
    def patients(self) -> int:
        return int(self.patient.max()) + 1

    @cached_property
    def has_class(self) -> np.ndarray:
        """Classes x patients. A patient may have lesions of several classes."""
        has = np.zeros((self.classes, self.patients), bool)
        has[self.label, self.patient] = True
        return has

    @cached_property
    def class_weight(self) -> np.ndarray:
        return np.bincount(self.label, self.weight, self.classes)

    @property
    def prevalence(self) -> np.ndarray:
        return self.class_weight / self.class_weight.sum()

    @cached_property
    def balanced_weight(self) -> np.ndarray:
        """Weights under which the classes count alike, with the same total."""
        return self.weight / (self.classes * self.prevalence[self.label])

    def folds(self, wanted: int, random: np.random.Generator) -> np.ndarray:
        """Each row's fold. A patient is in one; there are fewer than wanted where one would lack a class."""
        count = min(wanted, self.has_class.sum(axis=1).min())
        # Patients are lined up by class, at random within it, and dealt out like cards.
        mean_class = np.arange(self.classes) @ self.has_class / self.has_class.sum(axis=0)
        lined_up = np.lexsort((random.random(self.patients), mean_class))
        fold_of_patient = np.argsort(lined_up) % count
        if any(len(set(fold_of_patient[has])) < 2 for has in self.has_class):
            raise InputError("One class has too few patients of its own to validate on. Add some, or merge classes.")
        return fold_of_patient[self.patient]

    def thinned(self, random: np.random.Generator) -> "Samples":
        """A sample of each patient's pixels, for the steps that train many times. Patients keep their weight."""
        group = self._patient_and_class
        order = np.lexsort((random.random(len(group)), group))
        place_in_group = np.arange(len(group)) - np.searchsorted(group[order], group[order])
        kept = np.sort(order[place_in_group < THINNED_ROWS])
        stands_for = np.maximum(1, np.bincount(group)[group] / THINNED_ROWS)
        return replace(self, weight=self.weight * stands_for).rows(kept)

    def by_patient(self, *columns: np.ndarray) -> tuple["Samples", np.ndarray]:
        """One row for each patient and class, and the means of ``columns`` over the rows that it stands for."""
        groups, group, rows = np.unique(self._patient_and_class, return_inverse=True, return_counts=True)
        patient, label = np.divmod(groups, self.classes)
        patients = Samples(np.empty((len(groups), 0)), label, patient, np.bincount(group, self.weight), self.classes)
        return patients, np.column_stack([np.bincount(group, column) / rows for column in columns])

    @property
    def _patient_and_class(self) -> np.ndarray:
        return self.classes * self.patient + self.label


def quantiles(values: np.ndarray, weight: np.ndarray, shares: np.ndarray | list[float]) -> np.ndarray:
    """Weighted quantiles (shares x features) of the cells that are not empty; NaN where all are."""
    order = np.argsort(values, axis=0)
    ranked = np.take_along_axis(values, order, axis=0)
    below = np.cumsum(weight[order] * ~np.isnan(ranked), axis=0)
    total = below[-1] * (1 - 1e-9)  # so that rounding in the sums does not decide between two rows
    places = [(below < share * total).sum(axis=0) for share in shares]
    return np.take_along_axis(ranked, np.array(places), axis=0)

"""A DICOM header's values. One odd element must not stop the read."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydicom import Dataset


def value_of(dataset: Dataset, keyword: str) -> Any:
    try:
        return dataset.get(keyword)
    except Exception:  # pydicom raises nearly anything as it converts a malformed element
        return None


def numbers_of(dataset: Dataset, keyword: str) -> np.ndarray:
    value = value_of(dataset, keyword)
    if isinstance(value, bytes):  # a list of over 65,534 bytes does not fit its own VR, and comes as UN
        value = value.strip(b" \0").split(b"\\")
    try:
        return np.array([] if value is None else value, float).ravel()
    except (TypeError, ValueError):
        return np.array([])


def number_of(dataset: Dataset, keyword: str) -> float:
    return float(next(iter(numbers_of(dataset, keyword)), math.nan))


def functional_groups(header: Dataset, keyword: str) -> Sequence[Dataset]:
    """In enhanced DICOM: each frame's item of that sequence, or the one that all frames share."""
    for holder in ("PerFrameFunctionalGroupsSequence", "SharedFunctionalGroupsSequence"):
        sequences = [value_of(group, keyword) for group in value_of(header, holder) or ()]
        if sequences and all(sequences):
            return [sequence[0] for sequence in sequences]
    return []

"""A therapy trial whose answer is known: two arms, three visits, two readers, and a dose that varies."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .bubble_phantom import BubblePhantom

VISITS = ("baseline", "week 2", "week 6")
READERS = ("A", "B")
# What is left of a tumour's blood volume at each visit.
ARMS = {"placebo": (1.0, 1.0, 1.0), "drug": (1.0, 0.7, 0.5)}

_TUMOUR_PER_MM2 = 12.0  # bubbles at the peak, after a usual dose
_TISSUE_PER_MM2 = 2.5
# Standard deviations of natural logarithms.
_BETWEEN_TUMOURS = 0.3
_BETWEEN_VISITS = 0.08
_BETWEEN_DOSES = 0.4
_OUTLINE_SCALES = (0.9, 1.2)  # of the tumour's size. The more tissue a reader takes in, the lower its mean.


@dataclass(frozen=True)
class Exam:
    patient: str
    arm: str
    visit: str
    dose: float  # as a share of the usual one
    phantom: BubblePhantom
    outline_scales: dict[str, float]  # by reader


def trial_exams(patients_per_arm: int = 6, seed: int = 0) -> Iterator[Exam]:
    random = np.random.default_rng(seed)
    for number, arm in enumerate(list(ARMS) * patients_per_arm, 1):
        tumour = random.lognormal(0, _BETWEEN_TUMOURS)
        for visit, remaining in zip(VISITS, ARMS[arm], strict=True):
            dose = random.lognormal(0, _BETWEEN_DOSES)
            blood_volume = tumour * remaining * random.lognormal(0, _BETWEEN_VISITS)
            phantom = BubblePhantom(
                frames=120,
                fps=2,
                shape=(96, 96),
                spacing_mm=0.35,
                breathing_px=2,
                dynamic_range=60,
                lesion_per_mm2=dose * _TUMOUR_PER_MM2 * blood_volume,
                tissue_per_mm2=dose * _TISSUE_PER_MM2,
                structures=False,
                hot_spot_gain=0,
                seed=int(random.integers(1 << 30)),
            )
            scales = {reader: random.uniform(*_OUTLINE_SCALES) for reader in READERS}
            yield Exam(f"P{number:02}", arm, visit, dose, phantom, scales)

"""A simulated cohort of benign and malignant lesions."""

from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InputError
from ..progress import Progress, silent
from ..simulation import Phantom
from ..writing.demo_folder import write_cases

_MOST_CASES = 1000


@dataclass(frozen=True)
class SimulatedCohort:
    next_step: str
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def listed_in(cls, manifest: Path) -> "SimulatedCohort":
        return cls(f"Done. Next: ceus-perfusion cohort {manifest} --out DIR")


def cohort_phantom(seed: int) -> Phantom:
    return Phantom(frames=180, fps=3, shape=(144, 144), spacing_mm=0.25, malignant=seed % 2 == 0, seed=seed)


def check_count(option: str, count: int) -> None:
    if not 1 <= count <= _MOST_CASES:
        raise InputError(f"{option} is {count}. Give 1 to {_MOST_CASES}.")


def simulate_cohort(cases: int, out: Path, progress: Progress = silent) -> SimulatedCohort:
    check_count("--cases", cases)
    phantoms = {f"sim{seed + 1:03}": cohort_phantom(seed) for seed in range(cases)}
    return SimulatedCohort.listed_in(write_cases(phantoms, out, progress))

"""A simulated trial from manifest to report in two commands, against its truth."""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "Testing"))

from trials import run_trial

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients-per-arm", type=int, default=6)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, help="where to keep the files")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        found, truth = run_trial(arguments.out or Path(scratch), arguments.patients_per_arm, arguments.seed)
    for name, value in truth.items():
        print(f"{name}: true {value:.3f}, found {found[name][0]:.3f} ({found[name][1]:.3f} to {found[name][2]:.3f})")

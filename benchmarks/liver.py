"""Liver features of three simulated lesions, under single bubbles and breathing, against their true curves."""

import argparse
import sys
import tempfile
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "Testing"))

from livers import KINDS, judge_liver

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rows = {
            (kind, seed): judge_liver(Path(folder), kind, seed=seed, shape=(200, 200), spacing_mm=0.3)
            for kind in KINDS
            for seed in range(arguments.seeds)
        }
    print(pd.DataFrame(rows).T.round(2).to_string())

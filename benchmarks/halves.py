"""Real clips have no truth: map each one's odd frames and its even frames apart, and compare the two maps.

python benchmarks/halves.py [SETTING=VALUE ...]
"""

import sys
from pathlib import Path

import cv2
import numpy as np

import ceus_perfusion as ceus

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
# Two clips have no timing, and are given a frame a second.
CLIPS = {
    "breast-philips": {"fps": 2.4, "spacing": 0.071},
    "breast-bolus-a": {"times": DATA / "breast-bolus-a.times.csv"},
    "breast-bolus-b": {"times": DATA / "breast-bolus-b.times.csv"},
    "breast-dual-pane": {"fps": 1},
    "liver-breathing": {"fps": 1},
}


def lesion_in(name, cine):
    """Its authors' mask, or else the middle ninth of the pane, which holds the lesion."""
    pane = cine.contrast
    if name == "breast-philips":
        return pane.crop(cv2.imread(str(DATA / f"{name}.mask.png"), 0)) > 0
    if name == "liver-breathing":
        return pane.crop(cv2.imread(str(sorted((DATA / f"{name}-masks").iterdir())[cine.reference_frame]), 0)) > 0
    middle = np.zeros(pane.shape, bool)
    middle[pane.height // 3 : 2 * pane.height // 3, pane.width // 3 : 2 * pane.width // 3] = True
    return middle


def halves(cine, roi, **settings):
    frames = np.arange(len(cine.times_s))
    return [ceus.perfusion_maps(cine, roi, exclude=frames[first::2], **settings).maps for first in (0, 1)]


def agreement(odd, even, lesion):
    """The share of the lesion that both halves time, and their median differences there."""
    timed = np.isfinite(odd["ttp"] + even["ttp"])[lesion].mean()
    found = {"timed": f"{timed:.0%}", "ttp": f"{np.nanmedian(np.abs(odd['ttp'] - even['ttp'])[lesion]):.2f} s"}
    for name in ("peak", "auc", "wash_in"):
        with np.errstate(invalid="ignore"):
            relative = np.abs(odd[name] - even[name]) / ((odd[name] + even[name]) / 2)
        found[name] = f"{np.nanmedian(relative[lesion]):.0%}"
    return found


if __name__ == "__main__":
    given = dict(argument.split("=") for argument in sys.argv[1:])
    for name, reading in CLIPS.items():
        cine = ceus.read_cine(DATA / name, **reading)
        lesion = lesion_in(name, cine)
        print(f"{name:17}", agreement(*halves(cine, lesion, **given), lesion))

"""The contrast outline and the hot spot, on cines of single bubbles and on the real clips that have a mask."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
from scribbling import UNSEEN

from ceus_perfusion import measure_lesion, read_cine
from ceus_perfusion.settings import Settings
from ceus_perfusion.simulation import BubblePhantom, Scanner, liver_phantom, mouse_phantom
from ceus_perfusion.workflows.analysis import Analysis
from ceus_perfusion.workflows.outlining import outline_in

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def bubbles(side_px, spacing_mm, seed, **changes):
    return BubblePhantom(300, 5, (side_px, side_px), spacing_mm, malignant=seed % 2 == 0, seed=seed, **changes)


PHANTOMS = {
    "usual": bubbles(256, 0.15, 20),
    "a third of the bubbles": bubbles(256, 0.13, 21, lesion_per_mm2=1, tissue_per_mm2=0.22),
    "three times the bubbles": bubbles(150, 0.25, 22, lesion_per_mm2=9, tissue_per_mm2=2),
    "0.07 mm pixels": bubbles(320, 0.07, 23),
    "echoes of 28 dB": bubbles(200, 0.19, 24, tissue_echo_db=28),
    "shearing breath": bubbles(200, 0.19, 25, shear_px=24),
    "darker than the tissue": bubbles(170, 0.2, 26, lesion_per_mm2=0.6, tissue_per_mm2=2),
    "mouse": mouse_phantom(seed=27),
    "liver": liver_phantom("hcc", fps=2, shape=(170, 170), spacing_mm=0.3, seed=28, hot_spot_gain=0.8),
}


def dice_by_scribble(cine, true):
    """The mean and the least of three drawings of each kind."""
    analysis, words = Analysis(cine), []
    for kind, draw in UNSEEN.items():
        scores = []
        for seed in range(3):
            found = outline_in(analysis, cine.contrast, *draw(np.random.default_rng(seed), true), Settings())
            scores.append(2 * (found & true).sum() / (found.sum() + true.sum()))
        words.append(f"{kind} {np.mean(scores):.2f} ({min(scores):.2f})")
    return ", ".join(words)


def simulated(folder):
    for name, phantom in PHANTOMS.items():
        cine = read_cine(Scanner(phantom).write_dicom(folder / "cine.dcm"))
        frame, masks = cine.reference_frame, phantom.masks(cine.reference_frame)
        sizes = {"hot_spot": 0.5, "window": 10} if name == "mouse" else {}
        spot = measure_lesion(cine, masks["lesion"], **sizes).hot_spot
        off_mm = phantom.spacing_mm * np.linalg.norm(np.argwhere(spot).mean(axis=0) - phantom.hot_spot(frame))
        print(
            f"{name}: Dice {dice_by_scribble(cine, masks['lesion'])}; "
            f"hot spot {off_mm:.1f} mm off, {masks['echoes'][spot].mean():.0%} in echoes"
        )


def real():
    cine = read_cine(DATA / "breast-philips", fps=2.4, spacing=0.071)
    print("breast-philips:", dice_by_scribble(cine, cv2.imread(str(DATA / "breast-philips.mask.png"), 0) > 0))
    cine = read_cine(DATA / "liver-breathing", fps=1)
    mask = sorted((DATA / "liver-breathing-masks").iterdir())[cine.reference_frame]
    print("liver-breathing:", dice_by_scribble(cine, cv2.imread(str(mask), 0) > 0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        simulated(Path(scratch))
    if DATA.is_dir():
        real()

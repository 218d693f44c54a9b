"""Outlines of real B-mode lesions against the radiologists' masks, from scribbles of kinds never trained on.

python benchmarks/outlines.py --folds DIR  # each lesion by a network that has not seen it (train_outline.py)
python benchmarks/outlines.py              # the shipped network, which has seen these lesions: optimistic
"""

import argparse
import time
from pathlib import Path

import numpy as np
from scribbling import FOLDS, UNSEEN, Lesion, breast_lesions

from ceus_perfusion.lesion.features import overlap_features
from ceus_perfusion.lesion.network import WEIGHTS, load_layers
from ceus_perfusion.lesion.outline import learned_outline, outline
from ceus_perfusion.lesion.scribbles import interpret_scribbles
from ceus_perfusion.lesion.shape import shape_features

SHAPES = ("convexity", "extent", "aspect_ratio")
METHODS = ("learned", "midway", "grabcut")


def outlined(method: str, lesion: Lesion, inside: np.ndarray, outside: np.ndarray, weights: Path) -> np.ndarray:
    if method == "grabcut":
        return outline(lesion.image, inside, outside, lesion.spacing_mm, method)
    scribbles = interpret_scribbles(inside, outside)
    if method == "midway":
        return scribbles.to_inside_px < scribbles.to_outside_px
    return learned_outline(lesion.image, scribbles, load_layers(weights))


def shapes(mask: np.ndarray, lesion: Lesion) -> list[float]:
    values = shape_features(mask, lesion.spacing_mm).values
    return [values[name] for name in SHAPES]


def compare(lesions: dict[int, Lesion], methods: list[str], folds: Path | None) -> None:
    truth = np.array([shapes(lesion.mask, lesion) for lesion in lesions.values()])
    print("| Scribbles | Method | Dice | Worst tenth | " + " | ".join(f"{s}: r, bias" for s in SHAPES) + " | CPU ms |")
    for kind, scribble in UNSEEN.items():
        for method in methods:
            dice, found, seconds = [], [], []
            for index, lesion in lesions.items():
                inside, outside = scribble(np.random.default_rng(index), lesion.mask)
                weights = folds / f"fold{index % FOLDS}.json" if folds else WEIGHTS
                start = time.process_time()
                mask = outlined(method, lesion, inside, outside, weights)
                seconds.append(time.process_time() - start)
                dice.append(overlap_features(mask, lesion.mask).values["dice"])
                found.append(shapes(mask, lesion))
            agreement = " | ".join(
                f"{np.corrcoef(ours, theirs)[0, 1]:.2f}, {np.mean(ours - theirs):+.3f}"
                for ours, theirs in zip(np.transpose(found), truth.T, strict=True)
            )
            print(
                f"| {kind} | {method} | {np.mean(dice):.3f} | {np.quantile(dice, 0.1):.3f} | {agreement} | "
                f"{1000 * np.median(seconds):.0f}, at most {1000 * max(seconds):.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folds", type=Path)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    options = parser.parse_args()
    compare(dict(enumerate(breast_lesions())), options.methods, options.folds)

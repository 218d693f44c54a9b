"""The demo, and bubble phantoms on other scales of time and space. Keywords change any field of the phantom."""

from dataclasses import replace
from typing import Any

import numpy as np

from .bubble_phantom import BubblePhantom
from .curves import LIVER, LIVER_LESIONS
from .scanner import Scanner

DEMO = Scanner(BubblePhantom(frames=600, fps=10), tinted=True, out_of_plane=tuple(range(330, 342)))


def mouse_phantom(**changes: Any) -> BubblePhantom:
    """A tumour 4 mm across, with a bolus 2 s wide."""
    mouse = BubblePhantom(
        frames=300,
        fps=20,
        spacing_mm=0.04,
        breathing_px=2,
        time_scale=0.2,
        bubble_mm=(0.11, 0.19),
        lesion_per_mm2=40,
        tissue_per_mm2=9,
    )
    return replace(mouse, **changes)


def liver_phantom(lesion: str, fps: float = 4.0, **changes: Any) -> BubblePhantom:
    """An ``fnh``, ``hcc`` or ``metastasis``: the first minute, then clips of 6 s out to 5 minutes."""
    clips_s = [(0, 64), *((middle_s - 3, middle_s + 3) for middle_s in (90, 120, 180, 240, 300))]
    times_s = np.concatenate([np.arange(start_s, end_s, 1 / fps) for start_s, end_s in clips_s])
    liver = BubblePhantom(
        frame_times_s=tuple(times_s.tolist()),
        lesion_curve=LIVER_LESIONS[lesion],
        tissue_curve=LIVER,
        dynamic_range=60,
        bubble_db=32,
        structures=False,
        hot_spot_gain=0,
    )
    liver = replace(liver, **changes)
    return replace(
        liver,
        lesion_per_mm2=LIVER_LESIONS[lesion].peak_over_baseline / liver.power_per_density,
        tissue_per_mm2=LIVER.peak_over_baseline / liver.power_per_density,
    )

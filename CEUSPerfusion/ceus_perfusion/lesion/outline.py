"""From a scribble inside a lesion and one outside it to the lesion's outline."""

import cv2
import numpy as np

from ..errors import InputError
from ..reading.cine import Spacing
from .masks import as_bytes, filled, pieces_under, resized
from .network import Layers, load_layers, log_odds
from .scribbles import Scribbles, interpret_scribbles
from .window import Window

GRABCUT_ITERATIONS = 5
MARGINS = (0.35, 0.45, 0.6)  # of the windows whose answers are averaged, as shares of the lesion's size
# In log odds:
SURELY_NOT = -8.0
DETAIL_WEIGHT = 0.6
UNSURE_WITHIN = 3.0

MOST_LOOKS = 4  # at a window that is fitted to the last outline
SETTLED = 0.15  # the share of the outline by which such a look may still change it
FINE_AND_BROAD = (0.03, 0.15)  # the two blurs whose difference is the edge's detail, as shares of the radius


def outline(
    image: np.ndarray,
    inside: np.ndarray,
    outside: np.ndarray,
    spacing_mm: Spacing | None = None,
    segmenter: str = "learned",
) -> np.ndarray:
    """A mask without holes that holds the inside scribble and none of the outside one."""
    if not image.shape == inside.shape == outside.shape:
        raise InputError(f"The scribbles are {inside.shape} pixels, the pane {image.shape}. Draw them on this pane.")
    scribbles = interpret_scribbles(inside.astype(bool), outside.astype(bool))
    if segmenter == "grabcut":
        return _tidy(_grabcut(image, scribbles), scribbles)
    if segmenter != "learned":
        raise InputError(f"There is no outline method {segmenter!r}. Give learned or grabcut.")
    # The coarser axis is stretched until pixels are square, which loses no thin stroke.
    spacing = np.array(spacing_mm or (1, 1))
    height, width = np.rint(image.shape * spacing / spacing.min()).astype(int).tolist()
    if (height, width) == image.shape:
        return learned_outline(image, scribbles, load_layers())
    stretched = (
        cv2.resize(as_bytes(mask), (width, height), interpolation=cv2.INTER_NEAREST_EXACT) > 0
        for mask in (inside, outside)
    )
    lesion = learned_outline(resized(image, (height, width)), interpret_scribbles(*stretched), load_layers())
    return _tidy(resized(lesion.astype(np.float32), image.shape) >= 0.5, scribbles)


def learned_outline(image: np.ndarray, scribbles: Scribbles, layers: Layers) -> np.ndarray:
    """Finds the lesion between the scribbles, then looks again through windows that fit it. Pixels are square."""

    def look(window: Window) -> np.ndarray:
        picture, guides = window.view(image, scribbles)
        mirrored = log_odds(picture[:, ::-1], guides[:, ::-1], layers)[:, ::-1]
        return window.paste((log_odds(picture, guides, layers) + mirrored) / 2, image.shape, SURELY_NOT)

    lesion = _tidy(look(Window.between(scribbles)) > 0, scribbles)
    for _ in range(MOST_LOOKS):
        earlier = lesion
        lesion = _tidy(look(Window.around(earlier, max(MARGINS))) > 0, scribbles)
        if (earlier ^ lesion).sum() < SETTLED * lesion.sum():
            break
    belief = np.mean([look(Window.around(lesion, margin)) for margin in MARGINS], axis=0)
    return _tidy(belief + DETAIL_WEIGHT * _detail(image, belief, lesion) > 0, scribbles)


def _detail(image: np.ndarray, belief: np.ndarray, lesion: np.ndarray) -> np.ndarray:
    """How much more like the lesion each pixel is than its neighbourhood, in standard deviations along the edge.

    Where the network is unsure it draws the smooth average of the possible edges, which hides a cancer's
    spicules. There this lets the picture decide; where the network is sure it moves nothing.
    """
    detail = np.zeros(image.shape, np.float32)
    box = Window.around(lesion, max(MARGINS)).on_pane
    grey = image[box].astype(np.float32)
    inner = belief[box] > 0
    edge = abs(belief[box]) < UNSURE_WITHIN
    if (edge & inner).any() and (edge & ~inner).any():
        radius_px = np.sqrt(lesion.sum() / np.pi)
        fine, broad = (cv2.GaussianBlur(grey, (0, 0), max(1, share * radius_px)) for share in FINE_AND_BROAD)
        polarity = np.sign(grey[edge & inner].mean() - grey[edge & ~inner].mean())
        spread = (fine - broad)[edge].std() + 1e-3
        detail[box] = np.clip(polarity * (fine - broad) / spread, -2, 2)
    return detail


def _grabcut(image: np.ndarray, scribbles: Scribbles) -> np.ndarray:
    """GrabCut (Rother, Kolmogorov and Blake 2004), started from the line midway between the scribbles."""
    labels = np.where(scribbles.to_inside_px < scribbles.to_outside_px, cv2.GC_PR_FGD, cv2.GC_PR_BGD).astype(np.uint8)
    labels[scribbles.inside] = cv2.GC_FGD
    labels[scribbles.outside] = cv2.GC_BGD
    # Tissue far beyond the outside scribble says nothing of the lesion's surroundings, and costs seconds.
    box = Window.around((scribbles.to_inside_px <= 1.5 * scribbles.reach_px) & ~scribbles.outside, 0.1).on_pane
    cv2.setRNGSeed(0)  # of this thread: k-means starts the colour models at random
    colour = cv2.cvtColor(image[box].astype(np.uint8), cv2.COLOR_GRAY2BGR)
    cut = cv2.grabCut(colour, labels[box].copy(), None, None, None, GRABCUT_ITERATIONS, cv2.GC_INIT_WITH_MASK)[0]
    lesion = np.zeros(image.shape, bool)
    lesion[box] = (cut == cv2.GC_FGD) | (cut == cv2.GC_PR_FGD)
    return lesion


def _tidy(lesion: np.ndarray, scribbles: Scribbles) -> np.ndarray:
    """Obeys both scribbles, and keeps only what hangs together with the inside one."""
    obedient = (lesion | scribbles.inside) & ~scribbles.outside
    return filled(pieces_under(obedient, scribbles.inside)) & ~scribbles.outside

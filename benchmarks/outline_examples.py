"""Training examples for the outline network: real lesions, distorted, and drawn ones of any echo pattern."""

import cv2
import numpy as np
from scribbling import Lesion, smooth_noise, varied

from ceus_perfusion.errors import InputError
from ceus_perfusion.lesion.masks import distance_to, one_lesion, resized
from ceus_perfusion.lesion.scribbles import interpret_scribbles
from ceus_perfusion.lesion.window import SIDE, Window

LESION_PX = 80  # lesions are brought to about the size at which the network sees them
DRAWN_SHARE = 0.18
DRAWN = -1  # in place of a real lesion's index


def _blurred(image: np.ndarray, sigma: float, across: float = 0) -> np.ndarray:
    return cv2.GaussianBlur(image.astype(np.float32), (0, 0), across or sigma, sigmaY=sigma)


def _shrunk(lesion: Lesion) -> tuple[np.ndarray, np.ndarray]:
    window = Window.around(lesion.mask, 1.0)
    box = window.on_pane
    scale = 3 * LESION_PX / np.sqrt(np.prod(window.shape))
    shape = tuple(round(n * scale) for n in lesion.mask[box].shape)
    return resized(lesion.image[box].astype(np.float32), shape), resized(lesion.mask[box].astype(np.float32), shape)


def _distorted(rng: np.random.Generator, image: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if rng.random() < 0.12:
        image, mask = image[::-1], mask[::-1]
    if rng.random() < 0.12:
        image, mask = image.T, mask.T
    y, x = np.indices(mask.shape, np.float32)
    middle_y, middle_x = mask.shape[0] / 2, mask.shape[1] / 2
    shear_x, shear_y = (rng.normal(0, 0.15, 2) + rng.normal(0, 0.2) * np.array([1, -1])).tolist()
    cells, bend_px = int(rng.integers(5, 14)), rng.uniform(0, 48)
    from_x = x + shear_x * (y - middle_y) + bend_px / cells * smooth_noise(rng, mask.shape, cells)
    from_y = y + shear_y * (x - middle_x) + bend_px / cells * smooth_noise(rng, mask.shape, cells)
    image = cv2.remap(image, from_x, from_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    # So few lesions are soon known by heart. Faded edges and borrowed texture keep the network unsure of them.
    broad = _blurred(image, 5)
    if rng.random() < 0.4:
        fading = np.clip(0.3 + 0.35 * smooth_noise(rng, mask.shape, 8), 0, 0.9)
        image = image - fading * (broad - broad.mean())
    if rng.random() < 0.5:
        texture = np.roll(image - broad, rng.integers(30, 150, 2), (0, 1))
        image = image + rng.uniform(-0.9, 0.9) * texture + rng.uniform(0, 9) * smooth_noise(rng, mask.shape, 16)
    if rng.random() < 0.25:
        image = _blurred(image, rng.uniform(0.5, 1.6))
    image = np.clip(image / 255, 0, 1) ** float(np.exp(rng.normal(0, 0.25))) * (
        1 + 0.1 * smooth_noise(rng, mask.shape, 5)
    )
    if rng.random() < 0.08:
        image = 1 - image
    if rng.random() < 0.4:
        image *= 1 + rng.uniform(0, 0.6) * _blurred(rng.standard_normal(mask.shape, np.float32), rng.uniform(0.5, 1.2))
    return 255 * image, cv2.remap(mask, from_x, from_y, cv2.INTER_LINEAR)


def _drawn(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Bright, dark or rimmed, round or lobed, from clean to sparse bubbles."""
    shape = (200, 200)
    y, x = np.indices(shape, np.float32) - 100
    turn = rng.uniform(0, np.pi)
    along, across = x * np.cos(turn) + y * np.sin(turn), (y * np.cos(turn) - x * np.sin(turn)) * rng.uniform(1, 1.9)
    angle, edge = np.arctan2(across, along), np.ones(shape)
    for lobes in rng.integers(2, 12, rng.integers(4)):
        edge += rng.uniform(0, 0.17) * np.cos(lobes * angle + rng.uniform(0, 7))
    mask = one_lesion(np.hypot(along, across) < rng.uniform(30, 42) * edge)
    low = rng.uniform(3, 90)
    high = low + rng.uniform(20, 140)
    tissue, lesion = (low, high) if rng.random() < 0.7 else (high, low)
    body = lesion * (1 + rng.uniform(0, 0.2) * smooth_noise(rng, shape, rng.integers(6, 25)))
    depth = distance_to(~mask)
    if lesion > tissue and rng.random() < 0.4:
        core = depth + rng.uniform(0, 3) * smooth_noise(rng, shape, 12) > rng.uniform(0.2, 0.7) * depth.max()
        body = np.where(core, rng.uniform(0, 0.7) * lesion, body)
    for _ in range(rng.integers(3)):  # hot spots
        spot = rng.normal(100, 14, 2).astype(int).tolist()
        body = body + _blurred(cv2.circle(np.zeros(shape), spot, int(rng.integers(4, 14)), rng.uniform(0, 70), -1), 2)
    around = tissue * (1 + rng.uniform(0, 0.25) * smooth_noise(rng, shape, rng.integers(4, 30)))
    for _ in range(rng.integers(3)):  # vessels and tissue planes
        ends = rng.integers(0, 200, (2, 2)).tolist()
        cv2.line(around, *ends, rng.uniform(0, high), int(rng.integers(1, 8)))
    image = _blurred(np.where(mask, body, around), rng.uniform(0.4, 2))
    grain = rng.uniform(0.3, 1.8)
    echo = _blurred(rng.standard_normal((*shape, 2), np.float32), grain, grain * rng.uniform(1, 2))
    power = (echo**2).sum(axis=-1) / (2 * echo.var()) + 1e-3
    kind = rng.random()
    if kind < 0.45:
        image = image * (1 + rng.uniform(0.1, 1) * (np.sqrt(power) / 0.886 - 1))
    elif kind < 0.9:
        image = image + rng.uniform(0.1, 0.55) * min(high - low, 60) * np.log(power)
    return np.clip(image + rng.uniform(0, 8) * rng.standard_normal(shape), 0, 255), mask.astype(np.float32)


def examples(lesions: list[Lesion], count: int, seed: int = 2) -> dict[str, np.ndarray]:
    """Pictures, guides, true masks, and the index of the lesion that each came from."""
    rng = np.random.default_rng(seed)
    real = [_shrunk(lesion) for lesion in lesions]
    rows = []
    while len(rows) < count:
        index = DRAWN if rng.random() < DRAWN_SHARE else rng.integers(len(real))
        image, truth = _drawn(rng) if index == DRAWN else _distorted(rng, *real[index])
        mask = truth > 0.5
        for _ in range(2):
            try:
                scribbles = interpret_scribbles(*varied(rng, mask))
            except InputError:
                continue
            # Margins differ widely, or the network would read the lesion's size off the window.
            fitted = Window.around(mask, np.exp(rng.normal(np.log(0.42), 0.25)) + rng.uniform(-0.28, 0.28, 4))
            window = Window.between(scribbles) if rng.random() < 0.45 else fitted
            arrays = *window.view(image, scribbles), window.cut(truth, SIDE, cv2.BORDER_CONSTANT)
            rows.append([*(array.astype(np.float16) for array in arrays), index])
    return dict(zip(("pictures", "guides", "masks", "lesions"), map(np.array, zip(*rows, strict=True)), strict=True))

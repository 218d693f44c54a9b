"""From a tinted pane's luminance back to the grey level that the scanner coloured."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from ...core.runs import runs
from ...errors import InputError
from ..cine import Box, Cine
from .colour_bars import LEAST_SPAN, RIPPLE, along, find_bars

_GREY_CHROMA = 3.0  # in levels of Cb and Cr, as is the next
_MATCHING_CHROMA = 7.0


@dataclass(frozen=True, eq=False)
class Tint:
    levels: np.ndarray = field(default_factory=lambda: np.arange(256, dtype=np.float32))  # luminance -> grey level
    source: str = "the display is plain grey"
    box: Box | None = None
    warnings: tuple[str, ...] = ()


def find_tint(cine: Cine, colour_bar: tuple[int, int, int, int] | None = None) -> Tint:
    if cine.is_volume:
        return Tint()
    chosen = np.unique([cine.reference_frame, *np.linspace(0, cine.frames.count - 1, 3).astype(int)])
    screens = [cine.frames.colour(int(index)) for index in chosen]
    pane = cine.b_mode if cine.is_still and cine.b_mode and len(cine.panes) == 1 else cine.contrast
    shown = pane.crop(cine.scanned & ~cine.overlay)
    pixels = np.concatenate([pane.crop(screen)[shown] for screen in screens])
    pixels = _ycc(pixels[:: max(len(pixels) // 50_000, 1)]) if len(pixels) else np.zeros((0, 3))
    pixels = pixels[(pixels[:, 0] > 12) & (pixels[:, 0] < 245)]  # black and white have no colour to compare
    screen = np.asarray(np.mean(screens, axis=0, dtype=np.float32)).round().astype(np.uint8)
    if colour_bar:
        return _boxed(Box(*colour_bar), screen, pixels, cine.name)
    if not len(pixels) or np.quantile(np.hypot(*pixels[:, 1:].T), 0.6) < _GREY_CHROMA:
        return Tint()
    palette = cine.frames.palette()
    ramps: list[tuple[np.ndarray, Box | None]] = [(ramp, None) for ramp in _palette_ramps(palette)]
    for candidates in (ramps, find_bars(screen)):
        scored = [(_mismatch(ramp, pixels), ramp, box) for ramp, box in candidates]
        mismatch, ramp, box = min(scored, key=lambda each: each[0], default=(np.inf, screen, None))
        if mismatch < _MATCHING_CHROMA:
            through = "the colour bar on the screen" if box else "the file's palette"
            return Tint(_levels(ramp), f"the display's tint was undone through {through}", box)
    warning = (
        "The contrast pane is tinted, and no whole colour bar or palette matches it. Its luminance was taken for the "
        "grey level, which distorts decibels and echo power. Give --colour-bar X,Y,W,H, or export the cine in grey."
    )
    return Tint(
        source="the display's tint could not be undone, so luminance stands for grey level", warnings=(warning,)
    )


def _ycc(rgb: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(rgb[np.newaxis].astype(np.float32), cv2.COLOR_RGB2YCrCb)[0] - [0, 0.5, 0.5]


def _mismatch(ramp: np.ndarray, pixels: np.ndarray) -> float:
    """How far the pane's colours typically lie from the ramp's of the same luminance."""
    colours = _ycc(ramp)
    rising = np.maximum.accumulate(colours[:, 0])
    if np.mean((pixels[:, 0] > rising[-1] + 8) | (pixels[:, 0] < rising[0] - 8)) > 0.02:
        return np.inf
    errors = np.stack([pixels[:, axis] - np.interp(pixels[:, 0], rising, colours[:, axis]) for axis in (1, 2)])
    typical = np.median(np.hypot(*pixels[:, 1:].T))
    error = float(np.median(np.hypot(*errors)))
    return error if error < max(0.6 * typical, _GREY_CHROMA) else np.inf  # a faint tint is not the grey bar's


def _levels(ramp: np.ndarray) -> np.ndarray:
    """A ramp runs evenly from grey level 0 to 255. Steps of one luminance share their mean level."""
    shades = _ycc(ramp)[:, 0]
    rising = (np.maximum.accumulate(shades) + np.minimum.accumulate(shades[::-1])[::-1]) / 2
    distinct, which = np.unique(rising.round(2), return_inverse=True)
    levels = np.bincount(which, np.linspace(0, 255, len(ramp))) / np.bincount(which)
    table = np.interp(np.arange(256), distinct, levels)
    table[round(distinct[-1]) :] = 255  # so that saturation can still be told
    return table.astype(np.float32)


def _palette_ramps(palette: np.ndarray | None) -> Iterator[np.ndarray]:
    """A palette may hold a ramp for each pane, and colours for the graphics."""
    if palette is not None:
        steps = np.diff(_ycc(palette)[:, 0])
        for start, end in runs((steps > -1.5) & (steps < 24)):
            if end - start >= 31 and steps[start:end].sum() > LEAST_SPAN:
                yield palette[start : end + 1]


def _boxed(box: Box, screen: np.ndarray, pixels: np.ndarray, name: str) -> Tint:
    """A box that fits the bar gives its ends; in a loose one they are found."""
    where = f"{name}: --colour-bar {','.join(map(str, box.bounds))}"
    strip = box.crop(screen)
    if strip.shape[:2] != box.shape:
        raise InputError(f"{where} reaches outside the frame of {screen.shape[1]} x {screen.shape[0]}. Box the bar.")
    ramp = along(strip if box.height >= box.width else strip.transpose(1, 0, 2))
    ramp = ramp if ramp[: len(ramp) // 2].sum() < ramp[len(ramp) // 2 :].sum() else ramp[::-1]
    shades = _ycc(ramp)[:, 0]
    fits = np.ptp(shades) > LEAST_SPAN and (np.maximum.accumulate(shades) - shades).max() < 3 * RIPPLE
    ramps = [found for found, _ in find_bars(strip, whole=False)]
    if fits:
        ramps.insert(0, ramp)
    if not ramps:
        raise InputError(f"{where} holds no bar that brightens steadily. Box the contrast pane's colour bar.")
    matching = [ramp for ramp in ramps if not len(pixels) or _mismatch(ramp, pixels) < 2 * _MATCHING_CHROMA]
    if not matching:
        raise InputError(f"{where} does not show the contrast pane's colours. Box all of that pane's own bar.")
    return Tint(_levels(matching[0]), "the display's tint was undone through the colour bar that was boxed", box)

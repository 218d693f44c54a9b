"""From a file's stored values to the grey levels and colours that the scanner displayed."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from ..errors import InputError

_USUAL_BITS = (8, 10, 12, 14, 16)
_ROWS_TO_LOOK_AT = 64
_CLEARLY_BRIGHTER = 1.4  # a picture that is bright all over is about as bright by either reading


@dataclass(frozen=True)
class White:
    """The stored value that stands for grey level 255."""

    value: float = 255
    warnings: tuple[str, ...] = ()


def luminance(image: np.ndarray) -> np.ndarray:
    """BT.601, which is also the Y that JPEG stores."""
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def to_uint8(image: np.ndarray, white: float) -> np.ndarray:
    if image.dtype == np.uint8 and white == 255:
        return np.ascontiguousarray(image)
    return np.rint(image.astype(np.float32) * (255 / white)).clip(0, 255).astype(np.uint8)


def find_white(name: object, images: Iterable[np.ndarray]) -> White:
    """One scale for all of a cine's images, or a dark frame would be stretched by itself."""
    lows, highs, dtypes = [], [], set()
    is_widened = True  # 8-bit levels, spread over 16 bits
    for image in images:
        lows.append(float(image.min()))
        highs.append(float(image.max()))
        dtypes.add(image.dtype)
        is_widened = is_widened and _is_word(image.dtype) and _is_widened(image)
    low, high = np.min(lows), np.max(highs)
    dtype = np.result_type(*dtypes)
    if low >= 0 and high <= 255:
        is_fraction = dtype.kind in "fb" and high <= 1
        return White(1 if is_fraction else 255)
    if not _is_word(dtype):
        raise InputError(
            f"{name} holds values from {low:g} to {high:g}, which are not displayed grey levels. Save it with 0 to 255."
        )
    bits = next(bits for bits in _USUAL_BITS if high < 2**bits)
    if is_widened or bits == 16:
        return White(2**16 - 1)
    warning = (
        f"The 16-bit pixels reach only {high:.0f}, so they are read as {bits}-bit levels with white at {2**bits - 1}. "
        "If that is wrong, export the cine in 8 bits."
    )
    return White(2**bits - 1, (warning,))


def _is_word(dtype: np.dtype) -> bool:
    return dtype.kind == "u" and dtype.itemsize == 2


def _is_widened(image: np.ndarray) -> bool:
    """Converters either shift a byte up, or repeat it."""
    return not (image % 256).any() or not (image % 257).any()


def holds_ybr(image: np.ndarray, is_labelled_ybr: bool) -> bool:
    """Whether three uint8 channels are Y, Cb and Cr.

    Whatever the tint, an ultrasound picture's darkest pixels are nearly black, and the wrong reading makes them green.
    The label holds unless the other reading is clearly blacker.
    """
    stride = max(len(image) // _ROWS_TO_LOOK_AT, 1)
    pixels = image[::stride, ::stride].reshape(-1, 3)
    darkest = pixels[pixels[:, 0] <= np.quantile(pixels[:, 0], 0.1)]
    converted = cv2.cvtColor(darkest[np.newaxis, :, [0, 2, 1]], cv2.COLOR_YCrCb2RGB)[0]
    level_as_rgb = np.median(darkest.max(axis=1))
    level_as_ybr = np.median(converted.max(axis=1))
    if is_labelled_ybr:
        return not level_as_ybr > _CLEARLY_BRIGHTER * level_as_rgb
    return bool(level_as_rgb > _CLEARLY_BRIGHTER * level_as_ybr)

"""TIFF pages, with the axes, look-up tables and calibration of ImageJ and OME."""

import logging
import math
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image

from ...errors import InputError
from ..limits import check_size, cut_short, parsing
from ..units import MILLIMETRES_PER
from .stack import Stack

_MOST_CHANNELS = 4  # more are frames: tifffile calls a plain stack's axis channels when it writes for ImageJ

logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # or it prints its complaints beside our message


class _Pages:
    """Stored values by row, column and channel. The file is open only while a page is read."""

    def __init__(self, path: Path, tiff: tifffile.TiffFile, series: list[Any], count: int) -> None:
        self._path = path
        self._tiff = tiff
        self._first = series[0].keyframe
        self._lock = threading.Lock()
        # ImageJ lists only the first page of a large stack, and puts the others straight after it.
        self._offset = series[0].dataoffset if len(series) == 1 else None
        self._pages = [page for each in series for page in each] if self._offset is None else []
        held = len(self._pages) if self._offset is None else (path.stat().st_size - self._offset) // self._first.nbytes
        if held < count:
            raise cut_short(path, f"its header claims {count:,} images, and it holds {held:,}")

    def read(self, number: int) -> np.ndarray:
        with parsing(self._path, "TIFF"):
            page = self._stored(number)
        return np.atleast_3d(page)

    def _stored(self, number: int) -> np.ndarray:
        first = self._first
        if self._offset is not None:
            dtype = first.dtype.newbyteorder(self._tiff.byteorder)
            page = np.fromfile(self._path, dtype, first.size, offset=self._offset + number * first.nbytes)
            page = page.reshape(first.shape).astype(first.dtype, copy=False)
        elif first.compression in tifffile.TIFF.DECOMPRESSORS:
            with self._lock:
                self._tiff.filehandle.open()
                with self._tiff.filehandle:
                    page = self._pages[number].asarray()
        else:
            return self._through_pillow(self._pages[number].index)
        return np.moveaxis(page, 0, -1) if first.axes.startswith("S") else page

    def _through_pillow(self, index: int) -> np.ndarray:
        """For LZW and JPEG, tifffile needs a large package of codecs."""
        with Image.open(self._path, formats=["TIFF"]) as image:
            image.seek(index)
            page = np.asarray(image)
        was_inverted = self._first.photometric == tifffile.PHOTOMETRIC.MINISWHITE and page.itemsize == 1
        return ~page if was_inverted else page


def read_tiff(path: Path) -> Stack:
    with tifffile.TiffFile(path) as tiff:
        series = [each for each in tiff.series if not each.keyframe.is_reduced] or list(tiff.series)  # no thumbnails
        first = series[0].keyframe
        imagej = tiff.imagej_metadata or {}
        sizes = _sizes(path, series)
        shape = first.imagelength, first.imagewidth
        if math.prod(sizes.values()) < imagej.get("images", 0) and first.samplesperpixel == 1:
            sizes = {"I": imagej["images"]}  # ImageJ itself then goes by the count of images
        check_size(path, math.prod(sizes.values()), shape)
        pages = _Pages(path, tiff, series, math.prod(sizes.values()))
        slices = sizes.get("Z", 1)
        lists = [axis for axis in sizes if axis != "Z"]
        if len(lists) > 1:
            raise InputError(f"{path} has several channels or lists besides its time axis. Save one channel's series.")
        count = sizes[lists[0]] if lists else 1
        slices_come_first = list(sizes)[:1] == ["Z"]

        def image(item: int, slice_index: int) -> np.ndarray:
            return pages.read(slice_index * count + item if slices_come_first else item * slices + slice_index)

        stack = Stack(
            count,
            slices,
            shape,
            image,
            lists_channels=lists == ["C"] and (count <= _MOST_CHANNELS or not imagej),
            slices_are_space=slices > 1 and (not imagej or imagej.get("spacing", 1) != 1),
            palette=_palette(first),
            is_inverted=first.photometric == tifffile.PHOTOMETRIC.MINISWHITE,
        )
        if tiff.is_ome:
            return _calibrated_by_ome(stack, tiff.ome_metadata or "")
        return _calibrated(stack, first.resolution, imagej)


def _sizes(path: Path, series: list[Any]) -> dict[str, int]:
    """Of the axes that run across pages, by tifffile's letters, the slowest first."""
    first = series[0]
    axes = zip(first.axes, first.shape, strict=True)
    across = [(axis, size) for axis, size in axes if axis not in "YXS" and size > 1]
    if len(series) > 1:
        if across or any(each.shape != first.shape for each in series):
            raise InputError(f"{path} holds {len(series)} series, or pages of several sizes. Save one series.")
        return {"I": len(series)}  # written a page at a time
    if len(dict(across)) < len(across):
        raise InputError(f"{path} has two axes besides rows and columns, and does not name them. Save one 2D series.")
    return dict(across)


def _palette(page: Any) -> np.ndarray | None:
    if page.photometric != tifffile.PHOTOMETRIC.PALETTE or page.colormap is None:
        return None
    colours = page.colormap.T
    return (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)


def _calibrated(stack: Stack, resolution: tuple[float, float], imagej: dict[str, Any]) -> Stack:
    """Dots per inch are a printer's, so only ImageJ's own unit makes a resolution a pixel size."""
    columns_per_unit, rows_per_unit = resolution
    if columns_per_unit > 0 and rows_per_unit > 0:
        stack = replace(stack, pixel_aspect=rows_per_unit / columns_per_unit)
        unit_mm = MILLIMETRES_PER.get(str(imagej.get("unit")).lower())
        if unit_mm and resolution != (1, 1):
            stack = replace(stack, spacing_mm=(unit_mm / rows_per_unit, unit_mm / columns_per_unit))
    if imagej.get("finterval"):
        index = np.arange(stack.count * stack.slices) * float(imagej["finterval"])
        stack = replace(stack, index=index, index_unit=imagej.get("tunit", "s"))
    return stack


def _calibrated_by_ome(stack: Stack, metadata: str) -> Stack:
    image = tifffile.xml2dict(metadata)["OME"]["Image"]
    pixels = (image[0] if isinstance(image, list) else image)["Pixels"]
    if "PhysicalSizeX" in pixels and "PhysicalSizeY" in pixels:
        row_mm, column_mm = (
            pixels[f"PhysicalSize{axis}"] * MILLIMETRES_PER.get(pixels.get(f"PhysicalSize{axis}Unit", "um"), math.nan)
            for axis in "YX"
        )
        stack = replace(stack, spacing_mm=(row_mm, column_mm))
    planes = pixels.get("Plane")
    timed = [plane for plane in planes if "DeltaT" in plane] if isinstance(planes, list) else []
    starts = {plane.get("TheT"): plane["DeltaT"] for plane in timed if not plane.get("TheZ")}
    if len(starts) == stack.count > 1:
        index = np.array([starts[place] for place in sorted(starts)], float)
        return replace(stack, index=index, index_unit=timed[0].get("DeltaTUnit", "s"))
    if pixels.get("TimeIncrement"):
        index = np.arange(stack.count) * float(pixels["TimeIncrement"])
        stack = replace(stack, index=index, index_unit=pixels.get("TimeIncrementUnit", "s"))
    return stack

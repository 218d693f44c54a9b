"""Which ultrasound files look like contrast cines, and which are clips of one injection.

Slicer asks about every file that is dropped on it, so this needs only what Slicer bundles, and reads little.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np
import pydicom
from pydicom.pixels import apply_color_lut, pixel_array
from pydicom.valuerep import DT

_CONTRAST_WORDS = re.compile(r"ceus|contrast|sonovue|sonazoid|lumason|definity|luminity|optison", re.IGNORECASE)
_DESCRIPTIONS = ("SeriesDescription", "ProtocolName", "ImageType", "ProcessingFunction")
_TISSUE_REGION = (1, 1)  # a region's spatial format and data type: 2D, and tissue
_LOW_MECHANICAL_INDEX = 0.2  # bubbles are imaged under it, and tissue well over it
# Echocardiography and obstetrics often tint plain B-mode.
_EXAMS_THAT_TINT = re.compile(r"CARD|HEART|TTE|TEE|OBSTET|GYN|FETAL")
_LIT_LEVEL = 40
_AMBER_RED_OVER_BLUE = 30
_AMBER_SHARE = 0.3  # of the lit pixels: one pane of two, less the text
_LONGEST_PAUSE = timedelta(minutes=10)  # by then the bubbles are gone


@dataclass
class ClipHeader:
    path: str
    header: pydicom.Dataset
    is_cine: bool
    started: datetime | None

    @cached_property
    def is_contrast_cine(self) -> bool:
        """No tag says so for certain."""
        with suppress(Exception):  # a file that we cannot judge is left to Slicer
            return self.is_cine and (self._header_hints_at_contrast() or self._is_amber())
        return False

    def _header_hints_at_contrast(self) -> bool:
        header = self.header
        if header.get("ContrastBolusAgent") or 0 < (header.get("MechanicalIndex") or 0) < _LOW_MECHANICAL_INDEX:
            return True
        words = " ".join(str(header.get(keyword, "")) for keyword in _DESCRIPTIONS)
        regions = header.get("SequenceOfUltrasoundRegions", [])
        kinds = [(region.RegionSpatialFormat, region.RegionDataType) for region in regions]
        return bool(_CONTRAST_WORDS.search(words)) or kinds.count(_TISSUE_REGION) == 2

    def _is_amber(self) -> bool:
        """Some scanners' headers say nothing of contrast, but their pictures have its usual tint."""
        header = self.header
        if header.PhotometricInterpretation.startswith("MONO") or _EXAMS_THAT_TINT.search(str(header.get("ImageType"))):
            return False
        rgb = pixel_array(self.path, index=int(header.NumberOfFrames) // 2)
        if rgb.ndim == 2:
            rgb = apply_color_lut(rgb, header)
        levels = rgb[::4, ::4, :3] * (255 / np.iinfo(rgb.dtype).max)
        red, green, blue = levels[levels.max(axis=-1) > _LIT_LEVEL].T
        # Green lies well between them, unlike in the reds of colour Doppler.
        is_amber = (red - blue > _AMBER_RED_OVER_BLUE) & (green <= red) & (green - blue > (red - blue) / 4)
        return bool(is_amber.sum() > _AMBER_SHARE * len(red))

    @property
    def acquisition(self) -> tuple[str, ...]:
        """What the clips of one injection share."""
        regions = self.header.get("SequenceOfUltrasoundRegions", [])
        zooms = [str(region.get("PhysicalDeltaY")) for region in regions]
        return *(str(self.header.get(keyword)) for keyword in ("Rows", "Columns", "ContrastBolusStartTime")), *zooms


def read_clip(path: str) -> ClipHeader | None:
    """None for anything but DICOM ultrasound."""
    with suppress(Exception):  # any file at all comes here
        header = pydicom.dcmread(path, stop_before_pixels=True)
        if header.get("Modality") == "US":
            return ClipHeader(path, header, int(header.get("NumberOfFrames") or 1) > 1, _start_of(header))
    return None


def injections(clips: Sequence[ClipHeader]) -> list[list[str]]:
    """The files of each, in order. A clip without a date stands alone."""
    groups: list[list[ClipHeader]] = []
    for clip in sorted(clips, key=lambda clip: clip.started or datetime.max):
        group = next((group for group in groups if _follows(clip, group[-1])), None)
        if group is None:
            groups.append([clip])
        else:
            group.append(clip)
    return [[clip.path for clip in group] for group in groups]


def _follows(clip: ClipHeader, earlier: ClipHeader) -> bool:
    if clip.started is None or earlier.started is None or clip.acquisition != earlier.acquisition:
        return False
    return timedelta(0) < clip.started - earlier.started <= _LONGEST_PAUSE


def _start_of(header: pydicom.Dataset) -> datetime | None:
    """Only to order and group the clips. The reader sets their clock."""
    stamps = [header.get("AcquisitionDateTime")]
    for kind in ("Acquisition", "Content"):
        day = header.get(f"{kind}Date") or header.get("StudyDate")
        clock = header.get(f"{kind}Time")
        stamps.append(day and clock and f"{day}{clock}")
    with suppress(ValueError, StopIteration):
        stamp = DT(str(next(filter(None, stamps))))
        return datetime.combine(stamp.date(), stamp.time())
    return None

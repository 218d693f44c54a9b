"""Which ultrasound files look like contrast cines, and which are clips of one injection.

Slicer asks about every file that is dropped on it, so this needs only what Slicer bundles, and reads little.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import dropwhile

import numpy as np
import pydicom
from pydicom.pixels import apply_color_lut, pixel_array
from pydicom.valuerep import DT

_CONTRAST_WORDS = re.compile(r"ceus|contrast|sonovue|sonazoid|lumason|definity|luminity|optison", re.IGNORECASE)
_DESCRIPTIONS = ("SeriesDescription", "ProtocolName", "ImageType", "ProcessingFunction")
_TISSUE_REGION = (1, 1)  # a region's spatial format and data type: 2D, and tissue
_LOW_MECHANICAL_INDEX = 0.2  # bubbles are imaged under it, and tissue well over it
_HIGH_MECHANICAL_INDEX = 0.5  # which would burst them
_INTERMITTENT_MS = 600  # between frames: only contrast is imaged so slowly, to spare the bubbles
# Echocardiography and obstetrics often tint plain B-mode.
_EXAMS_THAT_TINT = re.compile(r"CARD|HEART|TTE|TEE|OBSTET|GYN|FETAL")
_LIT_LEVEL = 40
_AMBER_RED_OVER_BLUE = 30
_AMBER_SHARE = 0.3  # of the lit pixels: one pane of two, less the text
_PICTURE_SHARE = 0.15  # of a half of the screen: text lights less
_OPPOSITE_HALVES = [1, 0, 3, 2]
_FRAMES_LOOKED_AT = 5
_ENHANCEMENT = 1.4  # times the first frame's level, which moving the probe seldom gives
_LONGEST_PAUSE = timedelta(minutes=10)  # by then the bubbles are gone


@dataclass
class ClipHeader:
    path: str
    header: pydicom.Dataset
    is_cine: bool
    started: datetime | None

    @cached_property
    def is_contrast_cine(self) -> bool:
        """No tag says so for certain, and plain B-mode may be tinted or shown in two panes too."""
        with suppress(Exception):  # a file that we cannot judge is left to Slicer
            if self.is_cine and self._header_names_contrast():
                return True
            return self.may_be_contrast and (
                self._is_intermittent() or self._is_amber_beside_grey() or self._enhances()
            )
        return False

    @cached_property
    def may_be_contrast(self) -> bool:
        """Whether it is shown as contrast usually is: amber, or in two panes."""
        with suppress(Exception):
            header = self.header
            if not self.is_cine or (header.get("MechanicalIndex") or 0) > _HIGH_MECHANICAL_INDEX:
                return False
            regions = header.get("SequenceOfUltrasoundRegions", [])
            kinds = [(region.RegionSpatialFormat, region.RegionDataType) for region in regions]
            if kinds.count(_TISSUE_REGION) == 2:
                return True
            is_grey = header.PhotometricInterpretation.startswith("MONO")
            if is_grey or _EXAMS_THAT_TINT.search(str(header.get("ImageType"))):
                return False
            return _amber_share(self._middle_frame) > _AMBER_SHARE
        return False

    def _header_names_contrast(self) -> bool:
        header = self.header
        if header.get("ContrastBolusAgent") or 0 < (header.get("MechanicalIndex") or 0) < _LOW_MECHANICAL_INDEX:
            return True
        return bool(_CONTRAST_WORDS.search(" ".join(str(header.get(keyword, "")) for keyword in _DESCRIPTIONS)))

    def _is_intermittent(self) -> bool:
        return (self.header.get("FrameTime") or 0) > _INTERMITTENT_MS

    def _is_amber_beside_grey(self) -> bool:
        """B-mode's tint colours both of its panes."""
        halves = _halves(self._middle_frame)
        shares = np.array([_amber_share(half) for half in halves])
        shows_picture = np.array([(half.max(axis=-1) > _LIT_LEVEL).mean() > _PICTURE_SHARE for half in halves])
        is_grey = shows_picture & (shares < _AMBER_SHARE / 4)
        return bool(((shares > 2 * _AMBER_SHARE) & is_grey[_OPPOSITE_HALVES]).any())

    def _enhances(self) -> bool:
        """Whether some half of the screen grows far brighter than it began."""
        indices = np.linspace(0, int(self.header.NumberOfFrames) - 1, _FRAMES_LOOKED_AT).astype(int)
        levels = np.array([[half.mean() for half in _halves(self._frame(index))] for index in indices])
        return bool((levels.max(axis=0) > _ENHANCEMENT * levels[0] + 1).any())

    @cached_property
    def _middle_frame(self) -> np.ndarray:
        return self._frame(int(self.header.NumberOfFrames) // 2)

    def _frame(self, index: int) -> np.ndarray:
        """Some of its pixels, as RGB from 0 to 255."""
        image = pixel_array(self.path, index=int(index))[::4, ::4]
        if self.header.PhotometricInterpretation == "PALETTE COLOR":
            image = apply_color_lut(image, self.header)[..., :3]
        rgb = np.broadcast_to(np.atleast_3d(image), (*image.shape[:2], 3))
        return rgb * (255 / np.iinfo(image.dtype).max)

    @property
    def acquisition(self) -> tuple[str, ...]:
        """What the clips of one injection share."""
        regions = self.header.get("SequenceOfUltrasoundRegions", [])
        zooms = [str(region.get("PhysicalDeltaY")) for region in regions]
        return *(str(self.header.get(keyword)) for keyword in ("Rows", "Columns", "ContrastBolusStartTime")), *zooms


def _halves(image: np.ndarray) -> list[np.ndarray]:
    """Left, right, top and bottom."""
    return [*np.array_split(image, 2, axis=1), *np.array_split(image, 2, axis=0)]


def _amber_share(rgb: np.ndarray) -> float:
    """Of the lit pixels. Green lies well between red and blue, unlike in the reds of colour Doppler."""
    red, green, blue = rgb[rgb.max(axis=-1) > _LIT_LEVEL].T
    is_amber = (red - blue > _AMBER_RED_OVER_BLUE) & (green <= red) & (green - blue > (red - blue) / 4)
    return is_amber.sum() / max(len(red), 1)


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


def contrast_injections(clips: Sequence[ClipHeader]) -> list[list[str]]:
    """A late clip shows no wash-in, so it counts as contrast where it looks so and follows one that surely is."""
    sure = {clip.path for clip in clips if clip.is_contrast_cine}
    groups = injections([clip for clip in clips if clip.is_contrast_cine or clip.may_be_contrast])
    from_the_first_sure = (list(dropwhile(lambda path: path not in sure, paths)) for paths in groups)
    return [paths for paths in from_the_first_sure if paths]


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

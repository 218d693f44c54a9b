"""A simulated scanner: shows a phantom on a screen, with speckle, overlays and a name, and saves it as DICOM."""

import io
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from pydicom import Dataset, FileMetaDataset, encaps, tag, uid

from .. import SIMULATOR
from ..progress import Progress, silent
from ..threads import in_threads
from .phantom import Phantom
from .tissue import Tissue

_AMBER = (255 * np.linspace(0, 1, 256)[:, None] ** [0.62, 1.0, 1.9]).round().astype(np.uint8)


@dataclass(frozen=True)
class Scanner:
    phantom: Tissue = field(default_factory=Phantom)
    contrast_side: str = "right"  # "whole" leaves the B-mode pane out
    fan: bool = False
    overlays: bool = True
    tinted: bool = False
    noise: float = 1.0
    out_of_plane: tuple[int, ...] = ()
    jpeg_quality: int = 90
    patient_name: str = "PHANTOM^SIMULATED"

    @cached_property
    def corners(self) -> dict[str, tuple[int, int]]:
        """Each pane's x and y on the screen."""
        rows, columns = self.phantom.shape
        top = max(40, rows // 4)
        left = max(32, columns // 4)
        if self.contrast_side == "whole":
            return {"contrast": (left, top)}
        roles = ("contrast", "b-mode") if self.contrast_side == "left" else ("b-mode", "contrast")
        return {role: (left + order * (columns + 24), top) for order, role in enumerate(roles)}

    @cached_property
    def scanned(self) -> np.ndarray:
        """The part of a pane that holds tissue."""
        rows, columns = self.phantom.shape
        y, x = np.indices((rows, columns), float)
        y += 0.45 * rows  # the fan's apex lies above the pane
        x -= columns / 2
        in_fan = (np.abs(x) < 0.5 * y) & (np.abs(np.hypot(x, y) - 0.97 * rows) < 0.48 * rows)
        return in_fan if self.fan else np.ones_like(in_fan)

    def screen(self, frame: int) -> np.ndarray:
        """The frame in RGB, before compression."""
        screen = self._furniture[0].copy()
        rows, columns = self.phantom.shape
        for role, (x, y) in self.corners.items():
            pane = self.phantom.contrast_pane if role == "contrast" else self.phantom.b_mode_pane
            grey = pane(frame, self.noise, frame in self.out_of_plane)
            grey = (np.clip(grey, 0, 255) + 0.5).astype(np.uint8)
            grey[~self.scanned] = 0
            rgb = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
            screen[y : y + rows, x : x + columns] = cv2.LUT(rgb, self._palette[None]) if role == "contrast" else rgb
        return cv2.copyTo(*self._furniture, screen)

    def write_dicom(self, path: Path, progress: Progress = silent) -> Path:
        dataset = self._header()
        dataset.PixelData = encaps.encapsulate(
            in_threads(self._jpeg, range(self.phantom.frames), None, progress, "Simulating")
        )
        dataset.LossyImageCompressionRatio = round(
            3 * dataset.Rows * dataset.Columns * self.phantom.frames / len(dataset.PixelData), 1
        )
        dataset["PixelData"].VR = "OB"
        dataset.save_as(path, enforce_file_format=True)
        return path

    @cached_property
    def _palette(self) -> np.ndarray:
        return _AMBER if self.tinted else np.repeat(np.arange(256, dtype=np.uint8)[:, None], 3, axis=1)

    @cached_property
    def _furniture(self) -> tuple[np.ndarray, np.ndarray]:
        """What never changes on the screen, and its mask."""
        rows, columns = self.phantom.shape
        lefts = [x for x, _ in self.corners.values()]
        _, top = self.corners["contrast"]
        screen = np.zeros((rows + 2 * top, min(lefts) + max(lefts) + columns, 3), np.uint8)
        white = (235, 235, 235)
        font = cv2.FONT_HERSHEY_SIMPLEX
        cv2.putText(screen, self.patient_name.replace("^", " "), (8, 18), font, 0.45, white)
        cv2.putText(screen, "MI 0.07", (8, len(screen) - 10), font, 0.4, white)
        bar_rows = min(256, rows - 16)
        screen[top : top + bar_rows, -22:-10] = self._palette[np.linspace(255, 0, bar_rows).round().astype(int), None]
        for role, (x, y) in self.corners.items() if self.overlays else ():
            cv2.putText(screen, role[0].upper(), (x + 6, y + 16), font, 0.45, white)
            cv2.circle(screen, (x + columns // 5, y + rows * 5 // 6), rows // 20, white)
            for tick in range(y + 8, y + rows - 2, round(5 / self.phantom.spacing_mm)):
                screen[tick : tick + 2, x + columns - 12 : x + columns - 4] = white
        return screen, np.asarray(screen.any(axis=2), np.uint8)

    def _jpeg(self, frame: int) -> bytes:
        encoded = io.BytesIO()
        Image.fromarray(self.screen(frame)).save(encoded, "JPEG", quality=self.jpeg_quality, subsampling="4:2:2")
        return encoded.getvalue()

    def _header(self) -> Dataset:
        dataset = Dataset()
        dataset.file_meta = FileMetaDataset()
        dataset.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
        dataset.SOPClassUID = uid.UltrasoundMultiFrameImageStorage
        for level in ("SOP", "Series", "Study"):
            setattr(dataset, f"{level}InstanceUID", uid.generate_uid(entropy_srcs=[level, repr(self)]))
        dataset.Rows, dataset.Columns = self._furniture[1].shape
        dataset.Modality = "US"
        dataset.Manufacturer = SIMULATOR
        dataset.SeriesDescription = "Simulated CEUS"
        dataset.ContrastBolusAgent = "Simulated microbubbles"
        dataset.PatientName = self.patient_name
        dataset.PatientID = f"SIM{self.phantom.seed:05}"
        dataset.StudyDate = "20000101"
        dataset.StudyTime = "120000"
        dataset.NumberOfFrames = self.phantom.frames
        steps_ms = 1000 * np.diff(self.phantom.times_s)
        if np.allclose(steps_ms, 1000 / self.phantom.fps):
            dataset.FrameTime = f"{1000 / self.phantom.fps:.10g}"
            dataset.FrameIncrementPointer = tag.Tag("FrameTime")
        else:
            dataset.FrameTimeVector = [f"{step_ms:.8g}" for step_ms in (0, *steps_ms)]
            dataset.FrameIncrementPointer = tag.Tag("FrameTimeVector")
        dataset.SamplesPerPixel = 3
        dataset.PhotometricInterpretation = "YBR_FULL_422"
        dataset.PlanarConfiguration = 0
        dataset.BitsAllocated = 8
        dataset.BitsStored = 8
        dataset.HighBit = 7
        dataset.PixelRepresentation = 0
        dataset.LossyImageCompression = "01"
        dataset.LossyImageCompressionMethod = "ISO_10918_1"
        dataset.SequenceOfUltrasoundRegions = [self._region(*corner) for corner in self.corners.values()]
        return dataset

    def _region(self, x: int, y: int) -> Dataset:
        region = Dataset()
        region.RegionSpatialFormat = 1  # 2D
        region.RegionDataType = 1  # tissue
        region.RegionFlags = 0
        region.RegionLocationMinX0, region.RegionLocationMaxX1 = x, x + self.phantom.shape[1] - 1
        region.RegionLocationMinY0, region.RegionLocationMaxY1 = y, y + self.phantom.shape[0] - 1
        region.PhysicalUnitsXDirection = region.PhysicalUnitsYDirection = 3  # cm
        region.PhysicalDeltaX = region.PhysicalDeltaY = self.phantom.spacing_mm / 10
        return region

"""One cine's shared stages, each cached by the settings that it reads, so that only what changed is redone."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any

import numpy as np

from .. import SIMULATOR
from ..core import Acquisition, Region
from ..errors import InputError, about
from ..kinetics.arrival import Arrival, find_arrival
from ..motion import Alignment, check_frames, choose_frames, follow, region_around
from ..progress import Progress
from ..reading.acquiring import acquisition_of
from ..reading.cine import Cine, Spacing
from ..reading.screen.tint import Tint, find_tint
from ..sampling.series import Series, intervals, sample
from ..sampling.signal import Signal
from ..settings import FrameSettings, MotionSettings, Settings, SignalSettings

BUBBLE_MM, BUBBLE_PX = 1.5, 15.0  # the default pooling on the linear scale; in pixels where their size is unknown
_KEPT = {"motion": 2, "series": 4, "tint": 1}


def arrival_in(aligned: Alignment) -> Arrival:
    """In the followed region as a whole, so that it is decided once and not for each ROI or pixel."""
    return find_arrival(aligned.times_s[aligned.used], aligned.motion.levels[aligned.used])


class Analysis:
    """Settings given to its methods have been through ``for_maps`` or ``for_lesion``."""

    def __init__(self, cine: Cine) -> None:
        self.cine = cine
        self._cache: dict[str, dict[Hashable, Any]] = {stage: {} for stage in _KEPT}

    @cached_property
    def digest(self) -> str:
        return self.cine.frames.digest()

    @cached_property
    def simulated(self) -> bool:
        return (header := self.header()) is not None and header.get("Manufacturer") == SIMULATOR

    @cached_property
    def reference(self) -> np.ndarray:
        """The whole reference frame. Only ``cine.picture`` of it may be saved."""
        return self.cine.grey(self.cine.reference_frame)

    @cached_property
    def usable(self) -> np.ndarray:
        """The contrast pane's pixels that show tissue."""
        return self.cine.contrast.crop(self.cine.scanned & ~self.cine.overlay)

    def header(self) -> Any:
        return self.cine.frames.header()

    def export_source(self) -> tuple[Any, Spacing]:
        """What a DICOM export needs: the header and the pixel size."""
        header, spacing_mm = self.header(), self.cine.contrast.spacing_mm
        if header is None:
            raise InputError(f"{self.cine.name} is not DICOM, so there is no study to export to. Leave out --export.")
        if spacing_mm is None:
            raise InputError(f"{self.cine.name} holds no pixel size, which a DICOM export needs. Give --spacing MM.")
        return header, spacing_mm

    def tint(self, settings: Settings) -> Tint:
        if settings.scale == "grey" or settings.as_published:
            return Tint(source="luminance was taken as displayed")
        return self._cached("tint", settings.colour_bar, lambda: self.find_tint(settings.colour_bar))

    def find_tint(self, colour_bar: tuple[int, int, int, int] | None) -> Tint:
        return find_tint(self.cine, colour_bar)

    def signal(self, settings: Settings) -> Signal:
        return Signal(str(settings.scale), settings.dynamic_range, self.tint(settings).levels)

    @cached_property
    def acquisition(self) -> Acquisition:
        return acquisition_of(self.cine)

    def region_for(self, masks: list[np.ndarray]) -> Region:
        return region_around(masks) if masks else Region.whole(self.usable.shape)

    def aligned(self, masks: list[np.ndarray], settings: Settings, progress: Progress) -> Alignment:
        """Without masks, the whole pane is followed."""
        acquisition, own = self.acquisition, settings.of(MotionSettings)
        region = self.region_for([] if settings.as_published and settings.motion != "kcf" else masks)
        with about(self.cine.name):
            check_frames(acquisition.count, settings.of(FrameSettings))
        earlier = next(iter(self._cache["motion"].values()), None)
        motion = self._cached("motion", (region, own), lambda: follow(acquisition, region, own, progress, earlier))
        with about(self.cine.name):
            return choose_frames(motion, settings.of(FrameSettings), settings.model == "replenishment")

    def series(self, aligned: Alignment, box: Region, settings: Settings, progress: Progress) -> Series:
        def compute() -> Series:
            groups = intervals(aligned.times_s, aligned.used, interval_s)
            if settings.as_published:
                groups = [group[:1] for group in groups]
            # Pooling reaches beyond the ROI, so that its edge is treated like its middle.
            wide = box.padded(max(0, int(max(smooth_px)) - 12), self.usable.shape) if smooth_px else box
            return sample(aligned, wide, groups, signal, smooth_px, progress)

        interval_s, signal, smooth_px = self.interval_s(settings), self.signal(settings), self.smooth_px(settings)
        key = aligned.motion.region, box, aligned.used.tobytes(), interval_s, smooth_px, settings.as_published
        return self._cached("series", (*key, settings.of(MotionSettings), settings.of(SignalSettings)), compute)

    @staticmethod
    def interval_s(settings: Settings) -> float:
        return 0.0 if settings.model == "replenishment" else settings.interval

    def smooth_mm(self, settings: Settings) -> float | None:
        """None where the default pooling is in pixels."""
        if settings.smooth is not None or settings.scale != "linear":
            return settings.smooth or 0.0
        return BUBBLE_MM if self.cine.contrast.spacing_mm else None

    def smooth_px(self, settings: Settings) -> tuple[float, float] | None:
        smooth_mm, spacing_mm = self.smooth_mm(settings), self.cine.contrast.spacing_mm
        if smooth_mm is None:
            return BUBBLE_PX, BUBBLE_PX
        if not smooth_mm:
            return None
        if spacing_mm is None:
            raise InputError(f"{self.cine.name} holds no pixel size, which --smooth needs. Give --spacing MM.")
        return smooth_mm / spacing_mm[0], smooth_mm / spacing_mm[1]

    def _cached[Value](self, stage: str, key: Hashable, compute: Callable[[], Value]) -> Value:
        kept = self._cache[stage]
        kept[key] = value = kept.pop(key) if key in kept else compute()
        while len(kept) > _KEPT[stage]:
            del kept[next(iter(kept))]
        return value

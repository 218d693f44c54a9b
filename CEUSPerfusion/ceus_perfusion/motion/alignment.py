"""A followed cine with its frames chosen: all that the later stages know of motion."""

from dataclasses import dataclass

import numpy as np

from ..core import Region
from ..core.columns import Columns
from ..errors import InputError
from ..settings import FrameSettings
from .events import Event
from .following import Motion
from .transforms import rotation_deg

_LEAST_SIMILARITY = 0.3


@dataclass(frozen=True, eq=False)
class Alignment:
    motion: Motion
    reasons: np.ndarray  # why each frame is left out; empty where it is used
    events: tuple[Event, ...] = ()

    @property
    def times_s(self) -> np.ndarray:
        return self.motion.acquisition.times_s

    @property
    def used(self) -> np.ndarray:
        return self.reasons == ""

    @property
    def disturbed(self) -> bool:
        """Whether an event has left markers that may not be those of an undisturbed exam."""
        return not all(event.is_harmless for event in self.events)

    @property
    def levels(self) -> np.ndarray:
        """The followed region's mean of ``contrast`` in every frame."""
        return self.motion.levels

    def contrast(self, frame: int) -> np.ndarray:
        """The frame's contrast levels, as recorded."""
        return self.motion.contrast[frame]

    def hidden(self, frame: int) -> np.ndarray | None:
        """The frame's own pixels that a shadow hides, which are missing data. None where there are none."""
        return None

    def table(self, mask: np.ndarray) -> Columns:
        """motion.csv. The shift is that of the tissue at the mask's centroid."""
        centroid = np.argwhere(mask).mean(axis=0)
        shifts_px = (self.motion.track(centroid[np.newaxis])[:, 0] - centroid).round(3)
        steps = self.motion.acquisition.grid.steps
        return {
            "frame": np.arange(len(shifts_px)),
            "time_s": self.times_s.round(6),
            **dict(zip(("dx_px", "dy_px", "dz_px"), shifts_px.T[::-1], strict=False)),
            "rotation_deg": np.round([rotation_deg(each, centroid, steps) for each in self.motion.transforms], 3),
            "used": self.used,
            "similarity": self.motion.similarity.round(3),
            "reason": self.reasons.tolist(),
        }

    def warnings(self) -> list[str]:
        warnings = []
        if dropped := (self.reasons == "out of plane").sum():
            warnings.append(f"{dropped} of {len(self.reasons)} frames were out of plane and were dropped.")
        usual = np.median(self.motion.similarity)
        if self.motion.acquisition.b_mode_valid is not None and usual < _LEAST_SIMILARITY:
            warnings.append(
                f"Most frames are unlike the reference frame (similarity {usual:.2f}), so their motion is uncertain. "
                "If it shows another plane, give another --reference-frame."
            )
        return warnings

    def methods(self) -> str:
        """What was done, for a report."""
        acquisition, kind = self.motion.acquisition, self.motion.tracking.method
        panes = "contrast pane" if acquisition.b_mode_valid is None else "B-mode and contrast panes"
        is_whole = self.motion.region == Region.whole(acquisition.grid.shape)
        where = "the whole pane" if is_whole else "the tissue around the ROI"
        if kind == "none":
            motion = "Motion was not corrected."
        elif kind == "kcf":
            motion = f"A kernelized correlation filter tracked {where} in the {panes.split()[0]} pane."
        else:
            motion = f"Every frame was registered ({kind}) on {where}, from the {panes}."
        return f"{motion} {self.frames_used()}"

    def frames_used(self) -> str:
        causes, counts = np.unique(self.reasons, return_counts=True)
        left_out = ", ".join(f"{count} {cause}" for cause, count in zip(causes, counts, strict=True) if cause)
        if not left_out:
            return "All frames were used."
        return f"Of {len(self.reasons)} frames, {self.used.sum()} were used ({left_out})."


def check_frames(count: int, settings: FrameSettings) -> None:
    """What can be refused before the long work."""
    for frames in ("exclude", "include"):
        if (last := max(getattr(settings, frames), default=0)) >= count:
            raise InputError(f"--{frames} names frame {last}, and the last is {count - 1}. Count from 0.")
    if count < 3:
        raise InputError(f"Too few samples: {count} frames. Give the whole clip.")


def choose_frames(motion: Motion, settings: FrameSettings, is_replenishment: bool = False) -> Alignment:
    times_s = motion.acquisition.times_s
    frames = np.arange(len(times_s))
    vouched_for = [*settings.include, *(each.frame for each in motion.settings.hand_corrections())]
    judged = ~np.isin(frames, vouched_for) & (not settings.as_published)
    causes = {
        "excluded": np.isin(frames, settings.exclude),
        "outside the span": ~settings.within_span(times_s),
        "flash": motion.flash & (judged | is_replenishment),
        "repeat": motion.quality.repeat & judged,
        "out of plane": motion.out_of_plane & judged & (settings.out_of_plane == "drop"),
    }
    alignment = Alignment(motion, np.select(list(causes.values()), list(causes), ""))
    if alignment.used.sum() < 3:
        raise InputError(
            f"Too few samples: {alignment.used.sum()} frames are left of those from {times_s[0]:g} to "
            f"{times_s[-1]:g} s. Widen --start and --end, or exclude fewer."
        )
    return alignment

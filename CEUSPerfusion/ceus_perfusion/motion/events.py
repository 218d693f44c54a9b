"""What happened during an exam besides the bolus: each event is undone, cut off, or marked."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from ..core.runs import runs
from .following import Motion
from .images import as_plane
from .injections import second_injection_s
from .quality import LONGEST_EXCURSION_S, appears
from .registration import CERTAIN
from .steps import SMALLEST_STEP_GREY, Gain, Step, find_steps, measure_gain, steadiest_levels
from .transforms import resample_reduced
from .zoom import followed_zooms, is_zoomed

_FEWEST_FRAMES = 8  # to find anything in, or to leave after a cut
_ENHANCED_SHARE = 0.15  # of the way from the lowest level to the highest
_PAST_PEAK_SHARE = 0.95
_QUIET_S = 2.0  # a baseline this long shows that the agent had not yet come
_REFILL_S = 3.0
_CLIPPED_SHARE = 0.1  # of the pixels; with more at black or white, what a gain did cannot be undone
_EXACT_GREY = 0.45  # a standard error of which twice is 5% of the echo power at 60 dB
_LEAST_UNEVEN_GREY = 5.0
_LEAST_SLOW_GREY = 5.0  # bubbles that linger make smaller steps over a second, by chance
_QUICKEST_ARRIVAL_S = 0.4
_SETTLING_S = 1.0  # so brief an end of a clip is left out, and is no event
_SAMPLE_S = 1.0  # a second injection is looked for in frames this far apart,
_FEWEST_SAMPLES = 100  # or closer in a short cine
_PEAK_S = 2.0  # over which levels are averaged to find the peak
_NOT_COMPARABLE = "The markers are not those of an undisturbed exam."


@dataclass(frozen=True)
class Event:
    kind: str  # "view", "zoom", "gain", "probe", "flash" or "injection"
    time_s: float  # on the cine's clock
    words: str  # such as "the gain changed at 44 s"
    consequence: str  # what was done about it
    is_harmless: bool = False  # whether the markers are still those of an undisturbed exam

    @property
    def warning(self) -> str:
        return f"{self.words[0].upper()}{self.words[1:]}. {self.consequence}"


class Timeline:
    """The events among the frames that would otherwise be used, and what follows from them for each frame."""

    def __init__(self, motion: Motion, usable: np.ndarray, in_span: np.ndarray, is_replenishment: bool) -> None:
        self.events: list[Event] = []
        self.reasons = np.full(len(usable), "", object)  # why an event leaves a frame out
        self.gains = np.zeros(len(usable))  # the grey levels that were added to each frame since the first
        self._motion = motion
        self._times_s = motion.acquisition.times_s
        self._usable = usable
        self._is_replenishment = is_replenishment
        cells = motion.survey.thumbnail_valid & ~motion.shadows.ever
        if len(np.unique(self._times_s[usable])) < _FEWEST_FRAMES or not cells.any():
            return
        self._cells = motion.survey.thumbnails[-1].reshape(len(usable), -1).compress(cells.ravel(), axis=1)
        self._recorded_levels = self._cells.mean(axis=1)

        self._find_views(in_span)
        self._find_followed_zooms()
        self._find_steps()
        if not is_replenishment:
            for start, _ in runs(motion.flash & in_span):
                self._flash(start)
            self._find_second_injection()
        self.events.sort(key=lambda event: event.time_s)

    @property
    def _frames(self) -> np.ndarray:
        """Those that are still used."""
        return np.flatnonzero(self._usable & (self.reasons == ""))

    @property
    def _levels(self) -> np.ndarray:
        """The pane's mean in every frame, with the changes of gain undone."""
        return self._recorded_levels - self.gains

    # The probe

    def _find_views(self, in_span: np.ndarray) -> None:
        motion = self._motion
        frames = np.flatnonzero(in_span & ~motion.flash)
        for start, stop in runs(motion.quality.other_view[frames] & ~self._usable[frames]):
            is_first = start == 0
            if is_first and stop == len(frames):
                continue
            change = frames[stop if is_first else start]
            outside, inside = (frames[stop], frames[stop - 1]) if is_first else (frames[start - 1], frames[start])
            seen, away = (motion.survey.panes[0][frame] for frame in (outside, inside))
            if is_first and away.mean() < seen.mean() / 2:
                self._probe_put_on(change)
            else:
                self._view_changed(change, frames[start:stop], is_zoomed(seen, away))

    def _view_changed(self, change: int, away: np.ndarray, by_zoom: bool = False) -> None:
        span = f"from {_clock(self._times_s[away[0]])} to {_clock(self._times_s[away[-1]])}"
        left_out = f"The frames {span} do not show the reference frame's view, and were left out. {_NOT_COMPARABLE}"
        if by_zoom:
            self._add("zoom", change, "the zoom or the depth changed", left_out)
        else:
            self._add("view", change, "the view changed", f"The probe moved, or the zoom or depth changed. {left_out}")

    def _find_followed_zooms(self) -> None:
        motion = self._motion
        frames = self._frames
        if motion.tracking.method != "deformable":
            return
        transforms = [motion.tracking.transforms[frame] for frame in frames]
        for place in followed_zooms(transforms, self._times_s[frames], motion.region):
            sides = np.split(motion.similarity[frames], [place])
            is_exact = motion.tracking.by_b_mode and all(np.median(side) > CERTAIN for side in sides)
            done = (
                "The tissue was followed through it."
                if is_exact
                else f"It was followed only roughly. {_NOT_COMPARABLE}"
            )
            self._add("zoom", frames[place], "the zoom or the depth changed", done, is_harmless=is_exact)

    def _probe_put_on(self, frame: int) -> None:
        self.reasons[:frame] = "probe off"
        if self._is_quiet_after(frame):
            self._add("probe", frame, "the probe was put on", "The frames before were left out.", is_harmless=True)
        else:
            late = f"The frames before were left out, and the agent may have come by then. {_NOT_COMPARABLE}"
            self._add("probe", frame, "the probe was put on", late)

    # Steps in brightness

    def _measured_steps(self, frames: np.ndarray, valid: np.ndarray) -> dict[Step, Gain | None]:
        """The steps among these frames, each with the gain that it amounts to, if it does."""
        survey = self._motion.survey
        times_s = self._times_s[frames]

        mask = as_plane(valid.astype(np.uint8))

        def histogram_of(sample: int) -> np.ndarray:
            return cv2.calcHist([as_plane(self._motion.contrast[frames[sample]])], [0], mask, [256], [0, 256]).ravel()

        gains: dict[Step, Gain | None] = {}

        def new_steps(levels: np.ndarray, may_be_slow: bool = False) -> Iterator[Step]:
            for step in find_steps(levels, times_s, may_be_slow):
                is_at_a_flash = self._motion.flash[frames[max(step.before - 1, 0)] : frames[step.after] + 1].any()
                if not is_at_a_flash and not any(step.overlaps(other) for other in gains):
                    yield step

        for step in new_steps(self._recorded_levels[frames], may_be_slow=True):
            gain = measure_gain(step, times_s, histogram_of)
            if self._is_an_event(step, gain, frames):
                gains[step] = gain
        # The wash-in and the breathing hide small changes of gain in the mean.
        for picture in (self._cells, survey.spots.compress(valid.take(survey.spot_places), axis=1)):
            for step in new_steps(steadiest_levels(picture, frames, times_s)):
                gain = measure_gain(step, times_s, histogram_of)
                is_confirmed = gain is not None and abs(gain.grey - step.size) < abs(step.size) / 2
                if is_confirmed and self._is_an_event(step, gain, frames):
                    gains[step] = gain
        # A flash that the scanner does not show may have only a small lesion to empty.
        enhancement = self._motion.levels[frames] - self._motion.levels[frames].min()
        for step in new_steps(enhancement):
            if enhancement[step.after] < enhancement[step.before] / 2:
                gains[step] = None
        return gains

    def _find_steps(self) -> None:
        frames = self._frames
        times_s = self._times_s[frames]
        valid = self._motion.acquisition.valid
        if not self._motion.shadows.is_empty:
            valid = valid & ~self._motion.shadows.enlarged(self._motion.shadows.ever)
        gains = self._measured_steps(frames, valid)
        steps = sorted(gains)
        for away, back in pairwise(list(steps)):
            is_brief = times_s[back.after] - times_s[away.before] < LONGEST_EXCURSION_S
            if away in steps and is_brief and away.size * back.size < 0 and None in (gains[away], gains[back]):
                likeness = np.abs(self._motion.similarity[frames])
                if likeness[away.after] > likeness[away.before]:
                    continue  # the probe came back at the first of them
                self.reasons[frames[away.before + 1 : back.after]] = "out of plane"
                steps.remove(away)
                steps.remove(back)

        for step in steps:
            before, after = frames[step.before], frames[step.after]
            if self.reasons[before]:  # already cut off
                continue
            self.reasons[before + 1 : after] = "gain changing"
            if times_s[step.before] - times_s[0] < _SETTLING_S:
                self.reasons[:after] = "unsettled"
            elif times_s[-1] - times_s[step.after] < _SETTLING_S:
                self.reasons[after:] = "unsettled"
            elif (gain := gains[step]) is not None:
                self._undo_gain(after, gain, valid)
            else:
                self._uneven_step(before, after)

    def _is_an_event(self, step: Step, gain: Gain | None, frames: np.ndarray) -> bool:
        if gain is not None and abs(gain.grey) < SMALLEST_STEP_GREY:
            return False
        if step.after == step.before + 1:
            if self._is_the_arrival(step, frames):
                return False
            # Without B-mode to show that the probe kept still, its least slip makes a small step.
            return gain is not None or self._motion.tracking.by_b_mode or abs(step.size) > _LEAST_UNEVEN_GREY
        # A fast bolus rises like a slow turn of the knob, but not evenly, and from the baseline.
        is_large = step.size > np.ptp(self._recorded_levels[frames]) / 2
        is_bolus = is_large and not self._is_enhanced(frames[step.before])
        return gain is not None and abs(gain.grey) > _LEAST_SLOW_GREY and not is_bolus

    def _is_the_arrival(self, step: Step, frames: np.ndarray) -> bool:
        """At a low frame rate the agent arrives between two frames, but unlike a gain it goes on rising."""
        before, after = frames[[step.before, step.after]]
        is_slow = self._times_s[after] - self._times_s[before] > _QUICKEST_ARRIVAL_S
        further = self._recorded_levels[frames[step.after : step.after + 3]].max() - self._recorded_levels[after]
        return bool(is_slow and 0 < _ENHANCED_SHARE * step.size < further and not self._is_enhanced(before))

    def _undo_gain(self, frame: int, gain: Gain, valid: np.ndarray) -> None:
        self.gains[frame:] += gain.grey
        is_up = gain.grey > 0
        undone = f"It went {'up' if is_up else 'down'} by {abs(gain.grey):.1f} grey levels, which was undone."
        # What a lower gain turned black, or a higher one white, is lost.
        later = self._frames[self._frames >= frame]
        worst = later[np.argmax(np.sign(gain.grey) * self._recorded_levels[later])]
        lost_share = np.mean(self._motion.contrast[worst][valid] == (255 if is_up else 0))
        doubt = ""
        if lost_share > _CLIPPED_SHARE:
            doubt = f" But up to {lost_share:.0%} of the pixels were {'white' if is_up else 'black'}. {_NOT_COMPARABLE}"
        elif gain.standard_error > _EXACT_GREY:
            doubt = f" But that may be off by {2 * gain.standard_error:.1f} grey levels. {_NOT_COMPARABLE}"
        self._add("gain", frame, "the gain changed", undone + doubt, is_harmless=not doubt)

    def _uneven_step(self, before: int, after: int) -> None:
        levels = self._levels
        earlier = self._frames[self._frames <= before]
        later = self._frames[self._frames >= after]
        refilled = later[self._times_s[later] <= self._times_s[after] + _REFILL_S][-1]
        fall = levels[before] - levels[after]
        was_blank = levels[earlier].max() < levels[after] / 2 and np.ptp(levels[earlier]) < -_ENHANCED_SHARE * fall
        if was_blank:
            self._probe_put_on(after)
        elif after <= self._motion.acquisition.reference_frame and appears(self._motion.similarity, earlier, later):
            self.reasons[:after] = "another view"
            self._view_changed(after, earlier)
        elif fall > 0 and self._is_replenishment:
            return  # a flash that the scanner does not show
        elif fall > 0 and levels[refilled] - levels[after] > _ENHANCED_SHARE * fall and self._is_enhanced(before):
            self._flash(after)
        else:
            # Without B-mode, another view may look just the same.
            what = "the gain changed" if self._motion.tracking.by_b_mode else "the gain or the view changed"
            self._add("gain", after, what, f"It could not be undone. {self._cut(after)}")

    # The agent

    def _flash(self, frame: int) -> None:
        earlier = self._frames[self._frames < frame]
        if self.reasons[frame] or (len(earlier) and self._is_quiet_until(earlier[-1])):
            return
        hint = "To measure the refilling instead, give --model replenishment."
        self._add("flash", frame, "a flash destroyed bubbles", f"{self._cut(frame)} {hint}")

    def _find_second_injection(self) -> None:
        frames = self._frames
        # After any other event that is left in, a second rise proves nothing.
        if any(event.kind in ("flash", "gain") and not event.is_harmless for event in self.events):
            return
        frames = frames[:: max(min(int(_SAMPLE_S / self._motion.survey.frame_s), len(frames) // _FEWEST_SAMPLES), 1)]
        cells = self._tissue_cells(frames)
        cells -= self.gains[frames, np.newaxis]
        time_s = second_injection_s(cells, self._times_s[frames]) if cells.size else None
        if time_s is not None:
            frame = int(np.searchsorted(self._times_s, time_s))
            self._add("injection", frame, "a second injection arrived", self._cut(frame))

    def _tissue_cells(self, frames: np.ndarray) -> np.ndarray:
        """These frames by the thumbnails' cells, which move with the tissue here. Those that it leaves are left out."""
        motion = self._motion
        unseen = np.where(motion.survey.thumbnail_valid & ~motion.shadows.ever, np.float32(0), np.float32(np.nan))
        cells = np.empty((len(frames), unseen.size), np.float32)
        for row, frame in zip(cells, frames, strict=True):
            picture = motion.survey.thumbnails[-1][frame] + unseen
            row[:] = resample_reduced(
                motion.transforms[frame], picture, motion.survey.thumbnail_step_px, np.nan
            ).ravel()
        return cells.compress(np.isfinite(cells.sum(axis=0)), axis=1)

    # Shared

    def _add(self, kind: str, frame: int, what: str, consequence: str, is_harmless: bool = False) -> None:
        time_s = float(self._times_s[frame])
        self.events.append(Event(kind, time_s, f"{what} at {_clock(time_s)}", consequence, is_harmless))

    def _cut(self, frame: int) -> str:
        """Leave out the rest of the cine if the bolus has peaked by this frame, and say what was done."""
        if self._has_peaked(frame):
            self.reasons[frame:] = "after an event"
            return "The frames from then on were left out, so the markers cover a shorter span."
        return f"{_NOT_COMPARABLE} Give --start or --end to measure one side of it."

    def _has_peaked(self, frame: int) -> bool:
        """Whether the followed region has risen and begun to fall before this frame."""
        earlier = self._frames[self._frames < frame]
        if len(earlier) < _FEWEST_FRAMES:
            return False
        # Counted back from the event, so that the last stretch is a whole one.
        stretch = ((self._times_s[earlier[-1]] - self._times_s[earlier]) // _PEAK_S).astype(int)
        _, stretch = np.unique(-stretch, return_inverse=True)
        rises = np.bincount(stretch, (self._motion.levels - self.gains)[earlier]) / np.bincount(stretch)
        rises -= rises.min()
        peak = int(rises.argmax())
        has_risen = rises[: peak + 1].min() < rises[peak] / 2 and self._is_enhanced(earlier[stretch == peak][0])
        return bool(has_risen and rises[-1] < _PAST_PEAK_SHARE * rises[peak])

    def _is_enhanced(self, frame: int) -> bool:
        levels = self._levels[self._frames]
        return bool(self._levels[frame] > levels.min() + _ENHANCED_SHARE * np.ptp(levels))

    def _is_quiet_until(self, frame: int) -> bool:
        return not any(self._is_enhanced(each) for each in (self._frames[0], frame))

    def _is_quiet_after(self, frame: int) -> bool:
        frames = self._frames
        soon = frames[(frames >= frame) & (self._times_s[frames] <= self._times_s[frame] + _QUIET_S)]
        return len(soon) > 0 and not self._is_enhanced(soon[np.argmax(self._levels[soon])])


def _clock(time_s: float) -> str:
    return f"{time_s:.0f} s" if time_s >= 10 else f"{round(time_s, 1):g} s"

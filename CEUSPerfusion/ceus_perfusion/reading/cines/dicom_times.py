"""When a DICOM clip's frames were taken (PS3.3 C.7.6.5, the Cine module), and whether they differ in time alone."""

from datetime import datetime, time, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydicom import Dataset
from pydicom.tag import Tag
from pydicom.valuerep import DA, DT, TM

from ...errors import InputError
from ..limits import not_a_plane
from .dicom_elements import functional_groups, number_of, numbers_of, value_of
from .frames import Stamp

_LONGEST_STEP_MS = 1e7
_FEWEST_TO_JUDGE = 8  # frames
_FULL_DATE_TIME = len("YYYYMMDDHHMMSS")
_MAKERS_THAT_STAMP_THE_END = ("philips", "toshiba", "canon")  # Canon took over Toshiba's scanners
_SLICE_POINTERS = ("SliceLocationVector", "SliceVector", "GridFrameOffsetVector", "SpacingBetweenSlices")


class Timing(NamedTuple):
    times_s: np.ndarray | None  # from the first frame
    source: str = ""
    warnings: tuple[str, ...] = ()


def check_one_plane(path: Path, header: Dataset, count: int) -> None:
    """Of frames that were not put together as volumes."""
    positions = [
        {tuple(numbers_of(item, keyword).round(3)) for item in functional_groups(header, sequence)}
        for sequence, keyword in (
            ("PlanePositionVolumeSequence", "ImagePositionVolume"),
            ("PlanePositionSequence", "ImagePositionPatient"),
            ("FrameContentSequence", "InStackPositionNumber"),
        )
    ]
    slices = max(map(len, positions))
    if any(Tag(keyword) in numbers_of(header, "FrameIncrementPointer") for keyword in _SLICE_POINTERS):
        slices = len(set(numbers_of(header, "SliceLocationVector"))) or count
    if slices > 1:
        raise not_a_plane(path, slices, count // slices)


def check_one_kind(path: Path, header: Dataset) -> None:
    kinds = {str(value_of(item, "DataType")) for item in functional_groups(header, "ImageDataTypeSequence")}
    if len(kinds) > 1:
        raise InputError(f"{path} interleaves {len(kinds)} kinds of image, such as tissue and flow. Export one kind.")


def frame_times(header: Dataset, count: int) -> Timing:
    if count == 1:
        return Timing(None)
    if (times_s := enhanced_times_s(header)) is not None and len(times_s) == count:
        return Timing(times_s, "the header's time of each frame")
    vector_ms = numbers_of(header, "FrameTimeVector")
    frame_time_ms = number_of(header, "FrameTime")
    pointer = numbers_of(header, "FrameIncrementPointer")
    has_frame_time = 0 < frame_time_ms < _LONGEST_STEP_MS
    points_to_vector = Tag("FrameTimeVector") in pointer
    prefers_frame_time = has_frame_time and Tag("FrameTime") in pointer and not points_to_vector
    has_vector = vector_ms.size > 0 or bool(value_of(header, "FrameTimeVector"))
    if has_vector and not prefers_frame_time:
        steps_ms = vector_ms[1:] if vector_ms.size == count else vector_ms  # some leave out the leading 0
        are_steps = ((steps_ms >= 0) & (steps_ms < _LONGEST_STEP_MS)).all() and steps_ms.any()
        if steps_ms.size == count - 1 and are_steps:
            if _are_running_times(steps_ms):
                note = (
                    "The header's FrameTimeVector holds each frame's time, not the steps between them, and is read so."
                )
                return Timing(np.r_[0, steps_ms] / 1000, "the header's FrameTimeVector", (note,))
            return Timing(np.r_[0, np.cumsum(steps_ms)] / 1000, "the header's FrameTimeVector")
        return Timing(None, "", (f"The header's FrameTimeVector does not give {count} rising times, so is not used.",))
    if has_frame_time:
        warnings = ("The header points to a FrameTimeVector that it lacks, so its FrameTime is used.",)
        times_s = np.arange(count) * frame_time_ms / 1000
        doubts = _duration_warnings(header, times_s)
        return Timing(times_s, "the header's FrameTime", (*warnings, *doubts) if points_to_vector else doubts)
    if 0 < (rate := number_of(header, "CineRate")) < 1e5:
        note = f"Times come from the header's CineRate ({rate:g} frames a second), which is rounded; --fps replaces it."
        return Timing(np.arange(count) / rate, "the header's CineRate", (note,))
    return Timing(None)


def _are_running_times(steps_ms: np.ndarray) -> bool:
    """No scanner waits ever longer for each frame, and by about the first wait each time."""
    growth_ms = np.diff(steps_ms)
    if len(growth_ms) < _FEWEST_TO_JUDGE or (growth_ms <= 0).any():
        return False
    return bool(0.5 * steps_ms[0] < np.median(growth_ms) < 2 * steps_ms[0])


def _duration_warnings(header: Dataset, times_s: np.ndarray) -> tuple[str, ...]:
    """A converter may put the playback speed into FrameTime."""
    stated_s = number_of(header, "EffectiveDuration")
    span_s = len(times_s) * times_s[1]
    if stated_s > 0 and len(times_s) >= _FEWEST_TO_JUDGE and not 2 / 3 < span_s / stated_s < 3 / 2:
        return (
            f"The header's FrameTime makes the clip {span_s:.3g} s long, but its EffectiveDuration is "
            f"{stated_s:.3g} s. FrameTime is used; --fps replaces it.",
        )
    return ()


def enhanced_times_s(header: Dataset) -> np.ndarray | None:
    positions = functional_groups(header, "TemporalPositionSequence")
    candidates = [[number_of(item, "TemporalPositionTimeOffset") for item in positions]]
    for keyword in ("FrameReferenceDateTime", "FrameAcquisitionDateTime"):
        moments = [_date_time(item, keyword) for item in functional_groups(header, "FrameContentSequence")]
        known = [moment for moment in moments if moment]
        candidates.append([(moment - known[0]).total_seconds() for moment in known])
    rising = (np.array(each) - each[0] for each in candidates if len(each) > 1 and np.ptp(each) > 0)
    return next(rising, None)


def frame_delay_s(header: Dataset) -> float:
    """From ContentTime to the first frame."""
    delay_ms = number_of(header, "FrameDelay")
    return delay_ms / 1000 if abs(delay_ms) < _LONGEST_STEP_MS else 0.0


def trim_warnings(header: Dataset, count: int) -> tuple[str, ...]:
    """The trims, which count from 1, only say what a viewer should play. The frames beyond may hold the baseline."""
    first = max(1, np.nan_to_num(number_of(header, "StartTrim")))
    last = min(count, np.nan_to_num(number_of(header, "StopTrim")) or count)
    if first > last or (first, last) == (1, count):
        return ()
    return (
        f"The header trims the clip to frames {first - 1:.0f} to {last - 1:.0f} for display. All {count} are used; "
        "--start and --end leave out the others.",
    )


def stamp_of(header: Dataset) -> Stamp:
    started = _date_time(header, "AcquisitionDateTime") or _moment(header, "Acquisition")
    content = _moment(header, "Content")
    if (delay_s := frame_delay_s(header)) and (base := content or started):
        started = base + timedelta(seconds=delay_s)
    maker = str(value_of(header, "Manufacturer")).lower()
    # Left as bytes: pydicom logs the value of an element that it finds malformed.
    identities = (getattr(header.get_item(keyword), "value", None) for keyword in ("PatientID", "PatientName"))
    return Stamp(
        started,
        content,
        content_is_end=any(name in maker for name in _MAKERS_THAT_STAMP_THE_END),
        injected=_time(header, "ContrastBolusStartTime"),
        number=int(np.nan_to_num(number_of(header, "InstanceNumber"))),
        series=str(value_of(header, "SeriesInstanceUID") or ""),
        study=str(value_of(header, "StudyInstanceUID") or ""),
        mechanical_index=float(np.nan_to_num(number_of(header, "MechanicalIndex"))),
        instance=str(value_of(header, "SOPInstanceUID") or ""),
        position=tuple(numbers_of(header, "ImagePositionPatient").round(3)),
        patient=repr(next(filter(None, identities), None)),
    )


def _date_time(dataset: Dataset, keyword: str) -> datetime | None:
    text = str(value_of(dataset, keyword) or "")
    try:
        return datetime.combine(DT(text).date(), DT(text).time()) if len(text) >= _FULL_DATE_TIME else None
    except (TypeError, ValueError):
        return None


def _time(header: Dataset, keyword: str) -> time | None:
    try:
        return TM(str(value_of(header, keyword) or "").replace(":", ""))
    except (TypeError, ValueError):
        return None


def _moment(header: Dataset, kind: str) -> datetime | None:
    day = value_of(header, f"{kind}Date") or value_of(header, "StudyDate") or "20000101"
    clock = _time(header, f"{kind}Time")
    try:
        return None if clock is None else datetime.combine(DA(day), clock)
    except (TypeError, ValueError):
        return None

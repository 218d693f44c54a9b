"""``compare``: each later visit of one patient against the first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.columns import REFERENCE, Columns, as_columns
from ..errors import InputError
from ..kinetics import Status
from ..settings import option
from . import provenance
from .marker_kinds import describes_fit, has_true_zero, is_amplitude, is_area, is_moment, is_texture, needs_time_zero
from .visit import Visit

_EXPLAINED_APART = ("scale", "dynamic_range", "time_zero", "method_version")
_SPANS_ALIKE = 0.01  # of their length; clips that end a frame or two apart keep their own areas


@dataclass(frozen=True, eq=False)
class Comparison:
    visits: Sequence[Visit]
    rois: dict[str, list[str | None]]  # each of the first visit's, and its name in every visit
    span_s: tuple[float, float] | None  # over which areas were measured anew, where the visits' spans differ
    table: Columns
    warnings: list[str]


@dataclass(frozen=True)
class _Reading:
    value: float
    error: float


def compare(visits: Sequence[Visit]) -> Comparison:
    if len(visits) < 2:
        raise InputError("There is nothing to compare. Give the results of two or more visits.")
    if len({visit.is_lesion for visit in visits}) > 1:
        raise InputError("The visits hold different analyses. Give only results of maps, or only of lesion.")
    rois = _matched_rois(visits)
    span_s = _common_span(visits)
    if span_s:
        visits = [visit.with_areas_over(span_s) for visit in visits]
    rows = [
        row
        for roi, names in rois.items()
        for later, name in zip(visits[1:], names[1:], strict=True)
        if name is not None
        for row in _Pair(visits[0], later, roi, name).rows()
    ]
    if not rows:
        raise InputError(f"The visits have no marker that can be compared. {' '.join(_warnings(visits, rois, span_s))}")
    return Comparison(visits, rois, span_s, as_columns(rows), _warnings(visits, rois, span_s))


def _matched_rois(visits: Sequence[Visit]) -> dict[str, list[str | None]]:
    """By name; but where every visit has just one, that is the one."""
    if all(len(visit.rois) == 1 for visit in visits):
        return {visits[0].rois[0]: [visit.rois[0] for visit in visits]}
    for later in visits[1:]:
        if not set(later.rois) & set(visits[0].rois):
            raise InputError(
                f"Visits {visits[0].name} and {later.name} have no ROI of the same name. Name the ROIs alike in all."
            )
    return {roi: [roi if roi in visit.rois else None for visit in visits] for roi in visits[0].rois}


def _common_span(visits: Sequence[Visit]) -> tuple[float, float] | None:
    """None where they have the same already, or where areas are not over the recording's span."""
    if any(visit.is_lesion or visit.setting("model") == "replenishment" for visit in visits):
        return None
    starts_s, ends_s = np.transpose([visit.span_s for visit in visits])
    starts_s = np.maximum(starts_s, 0)  # nothing enhances before the injection
    start_s = float(starts_s.max())
    end_s = float(ends_s.min())
    if start_s >= end_s:
        raise InputError("The visits' recordings have no time in common. Give each its injection as --time-zero S.")
    longest_s = np.max(ends_s - starts_s)
    return (start_s, end_s) if end_s - start_s < (1 - _SPANS_ALIKE) * longest_s else None


def share_time_zero(visits: Sequence[Visit]) -> bool:
    return len({visit.setting("time_zero") is None for visit in visits}) == 1


@dataclass(frozen=True)
class _Pair:
    """One ROI in the first visit and in a later one."""

    first: Visit
    later: Visit
    first_roi: str
    later_roi: str

    def rows(self) -> Iterator[dict[str, Any]]:
        units = self.first.summary["units"]
        as_ratios = self.first.has_believable_reference and self.later.has_believable_reference
        for name in self.first.rows[self.first_roi]:
            if name not in self.later.rows[self.later_roi] or describes_fit(name) or self._is_relation(name):
                continue
            readings = [_reading(self.first, self.first_roi, name), _reading(self.later, self.later_roi, name)]
            if as_ratios and is_moment(name):  # the injection's timing cancels
                yield from self._row(f"{name}_difference", "s", list(map(_difference, readings, self._normal(name))))
            if not self._shares_clock(name):
                continue
            if not self._is_amplitude(name):
                yield from self._row(name, units[name], readings)
            elif as_ratios and self.first.signal_unit == self.later.signal_unit:
                yield from self._row(f"{name}_ratio", "1", list(map(_ratio, readings, self._normal(name))))
            elif self.first.scale == self.later.scale:
                yield from self._row(name, units[name], readings)

    def _is_relation(self, name: str) -> bool:
        """These are made anew, with their errors, and only against a reference that can be believed."""
        return not self.first.is_lesion and name.endswith(("_ratio", "_difference"))

    def _is_amplitude(self, name: str) -> bool:
        if not self.first.is_lesion:
            return is_amplitude(name)
        # Texture is counted in bins of the displayed scale, so it depends on that as amplitudes do.
        return self.first.signal_unit in self.first.summary["units"][name] or is_texture(name)

    def _shares_clock(self, name: str) -> bool:
        visits = self.first, self.later
        if self.first.is_lesion:
            same_window = self.first.setting("window") == self.later.setting("window")
            return not name.startswith("tic_") or (share_time_zero(visits) and same_window)
        if self.first.setting("model") == "replenishment":  # times count from the flash, and areas never end
            return not is_area(name)
        return share_time_zero(visits) or not needs_time_zero(name)

    def _normal(self, name: str) -> list[_Reading]:
        return [_reading(visit, REFERENCE, name) for visit in (self.first, self.later)]

    def _row(self, marker: str, unit: str, readings: list[_Reading]) -> Iterator[dict[str, Any]]:
        """No row where neither visit has a value."""
        first, later = readings
        if np.isnan(first.value) and np.isnan(later.value):
            return
        statuses = [self.first.status(self.first_roi), self.later.status(self.later_roi)]
        if self.first.is_lesion and not marker.startswith("tic_"):
            statuses = [None, None]
        numbers = {"first": first.value, "second": later.value}
        numbers |= dict.fromkeys(("change", "change_se", "relative_change"), np.nan)
        if all(status is None or status.is_usable for status in statuses):
            numbers["change"] = later.value - first.value
            numbers["change_se"] = np.hypot(first.error, later.error)
            if first.value and has_true_zero(marker):
                numbers["relative_change"] = numbers["change"] / abs(first.value)
        yield {
            "curve": self.first_roi,
            "marker": marker,
            "unit": unit,
            **{name: np.float32(number) for name, number in numbers.items()},
            "visit": self.later.name,
            "first_status": _code(statuses[0]),
            "second_status": _code(statuses[1]),
        }


def _reading(visit: Visit, curve: str, name: str) -> _Reading:
    return _Reading(visit.value(curve, name), visit.value(curve, f"{name}_se"))


def _difference(own: _Reading, normal: _Reading) -> _Reading:
    return _Reading(own.value - normal.value, np.hypot(own.error, normal.error))


def _ratio(own: _Reading, normal: _Reading) -> _Reading:
    if not normal.value:
        return _Reading(np.nan, np.nan)
    ratio = own.value / normal.value
    return _Reading(ratio, np.hypot(own.error, ratio * normal.error) / abs(normal.value))


def _code(status: Status | None) -> int | None:
    return None if status is None else int(status)


def _warnings(
    visits: Sequence[Visit], rois: dict[str, list[str | None]], span_s: tuple[float, float] | None
) -> list[str]:
    warnings = [*_method_warnings(visits), *_status_warnings(visits), *_amplitude_warnings(visits)]
    warnings += _clock_warnings(visits, span_s)
    warnings += _plane_warnings(visits)
    for place, visit in enumerate(visits):
        matched = {names[place] for names in rois.values() if any(names[1:])}
        if unmatched := [roi for roi in visit.rois if roi not in matched]:
            warnings.append(
                f"Visit {visit.name} has ROIs with no other visit to be set beside: {', '.join(unmatched)}."
            )
    for visit in visits:
        warnings += [f"Visit {visit.name}: {warning}" for warning in visit.summary["warnings"]]
    return warnings


def _method_warnings(visits: Sequence[Visit]) -> Iterator[str]:
    differences = provenance.differences(*(visit.summary for visit in visits))
    if versions := differences.get("method_version"):
        yield (
            f"The visits were analysed by different versions of our methods ({_listed(versions)}), which give other "
            "numbers for the same cine. A change may be only that. Analyse the older ones again."
        )
    for name, values in differences.items():
        if name not in _EXPLAINED_APART:
            yield f"The visits differ in {option(name)} ({_listed(values)})."


def _plane_warnings(visits: Sequence[Visit]) -> Iterator[str]:
    if len({len(visit.summary["pane"]["shape"]) for visit in visits if "pane" in visit.summary}) > 1:
        yield "Some visits are volumes and others one plane, so they did not measure the same tissue."


def _status_warnings(visits: Sequence[Visit]) -> Iterator[str]:
    for visit in visits:
        for roi in visit.rois:
            status = visit.status(roi)
            if status is not None and not status.is_usable:
                yield f"In visit {visit.name}, the status of {roi} is {status.words}, so its changes are left empty."
        if visit.has_reference and not visit.has_believable_reference:
            yield f"In visit {visit.name}, the reference's curve cannot be believed, so no ratio is made against it."


def _amplitude_warnings(visits: Sequence[Visit]) -> Iterator[str]:
    scales = [visit.scale for visit in visits]
    referenced = all(visit.has_believable_reference for visit in visits)
    if len({visit.signal_unit for visit in visits}) > 1:
        yield (
            f"The visits are on different scales ({_listed(scales)}). Between scales, amplitudes are not compared, "
            "and times only roughly."
        )
    elif len(set(scales)) > 1:
        yield (
            f"The visits differ in dynamic range ({_listed(scales)}). Between those, amplitudes are compared only as "
            "ratios to a reference ROI that both visits have."
        )
    elif not referenced:
        yield "Without a reference ROI in every visit, a change of amplitude may be one of gain or dose."


def _clock_warnings(visits: Sequence[Visit], span_s: tuple[float, float] | None) -> Iterator[str]:
    first = visits[0]
    if first.setting("model") == "replenishment":
        return
    if not share_time_zero(visits):
        yield (
            "Only some visits have a time zero. Between those with and without, times on the clock, areas and a "
            "lesion's curve features are not compared. Give --time-zero to all, or to none."
        )
    elif first.setting("time_zero") is None and not first.is_lesion:
        yield "Without --time-zero, areas and times such as ttp and arrival depend on when each clip was started."
    if len({visit.setting("window") for visit in visits}) > 1:
        yield "A lesion's curve features are compared only between visits with the same --window."
    if span_s:
        lengths = _listed(["{:.0f} to {:.0f} s".format(*visit.span_s) for visit in visits])
        yield (
            f"The recordings cover different spans ({lengths}), so areas are compared over the span that they share, "
            f"{span_s[0]:.0f} to {span_s[1]:.0f} s."
        )


def _listed(values: Sequence[Any]) -> str:
    return "; ".join("default" if value is None else str(value) for value in values)

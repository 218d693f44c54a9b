"""The report of ``stats``. It shows a few main markers; the tables beside it have them all."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ..core.columns import REFERENCE, Columns, as_columns
from ..workflows.study import Study, as_difference, group_names, has_visits, stage_names
from ..workflows.study_design import ALL_PATIENTS, Agreement, MarkerStudy
from .report import Chart, Section, Table, Trace, shown
from .study_words import HEADLINE_MARKERS, percent, rows_of, signed, spoken_marker, title_of

_MARKERS_SHOWN = 6
_ROIS_SHOWN = 3
_GREY = 6  # in the report's colours
_METHODS = (
    "A visit's value is the mean of its examiners and readings. Amplitudes and their ratios are analysed on "
    "logarithms, so their means are geometric and their differences are in percent. Intervals are Student's, at 95%, "
    "and groups are compared by Welch's test; p is not corrected for the number of markers. The ICC is two-way, for "
    "absolute agreement and a single measure (Shrout and Fleiss 1979). It takes each exam for a subject, so its "
    "interval is too narrow where a patient's visits are much alike. The repeatability coefficient is 2.77 "
    "within-subject standard deviations, and the limits of agreement are the bias \N{PLUS-MINUS SIGN} 1.96 standard "
    "deviations of the differences (Bland and Altman 1986). Both cover only what was repeated: reading one cine twice "
    "says nothing of a second injection."
)


def study_sections(study: Study) -> list[Section]:
    main = _main_markers(study)
    sections = [
        Section("Main markers", _table_note(study, main[0]), [Table("", headline_table(study))]),
        Section("Each patient", items=[_patient_chart(study, each) for each in main]),
        _repeatability_section(study, main),
    ]
    if not (has_visits(study.table) or study.table.by):
        sections = sections[-1:]
    return [*(section for section in sections if section.items), Section("Methods", _METHODS)]


def headline_table(study: Study) -> Columns:
    """The groups' main markers, for reading."""
    rows = []
    for each in _main_markers(study):
        for group in _own_rows(study.groups, each):
            row = {"Marker": _title(study, each)}
            if has_visits(study.table):
                row["Visit"] = group["visit"]
            if study.table.by:
                row["Group"] = group["group"]
            row["Patients"] = group["patients"]
            row[f"Mean {group['measure']} (95% CI)"] = _with_interval(group, "mean")
            if study.table.by:
                row[f"Against {group_names(study.table)[0]} (95% CI)"] = _with_interval(group, "difference")
                row["p"] = _p_value(group["p"])
            if has_visits(study.table) and each.agreements:
                row["Beyond repeatability"] = _beyond_repeatability(each, group)
            rows.append(row)
    return as_columns(rows)


def _main_markers(study: Study) -> list[MarkerStudy]:
    curves = list(dict.fromkeys(each.curve for each in study.markers))
    main = []
    for curve in ([name for name in curves if name != REFERENCE] or curves)[:_ROIS_SHOWN]:
        own = {each.marker: each for each in study.markers if each.curve == curve}
        known = [name for name in HEADLINE_MARKERS if name in own and f"{name}_ratio" not in own]
        is_ours = "simulated" in study.table.source
        names = known if known and is_ours else dict.fromkeys([*known, *own])
        main += [own[name] for name in list(names)[:_MARKERS_SHOWN]]
    return main


def _own_rows(table: Columns, study: MarkerStudy) -> list[dict[str, Any]]:
    return [row for row in rows_of(table) if (row["curve"], row["marker"]) == (study.curve, study.marker)]


def _title(study: Study, each: MarkerStudy) -> str:
    title = title_of(each.marker, "" if each.on_logarithms and has_visits(study.table) else each.unit)
    several_rois = len({other.curve for other in study.markers} - {REFERENCE}) > 1
    return f"{each.curve}: {title}" if several_rois else title


def study_answer(study: Study) -> list[str]:
    """Of the first of the main markers."""
    first = _main_markers(study)[0]
    name = spoken_marker(first.marker)
    if len({each.curve for each in study.markers} - {REFERENCE}) > 1:
        name += f" of {first.curve}"
    if first.unit not in ("", "1") and not (first.on_logarithms and has_visits(study.table)):
        name += f" (in {first.unit})"
    paragraphs = [_groups_in_words(study, first, name), _agreement_in_words(study, first, name)]
    return [paragraph for paragraph in paragraphs if paragraph]


def _groups_in_words(study: Study, marker: MarkerStudy, name: str) -> str:
    groups = _own_rows(study.groups, marker) if has_visits(study.table) or study.table.by else []
    last = [group for group in groups if group["visit"] == groups[-1]["visit"] and np.isfinite(group["mean"])]
    if not last:
        return ""
    means = " and ".join(
        _with_interval(group, "mean") + ("" if group["group"] == ALL_PATIENTS else f" in the {group['group']} group")
        for group in last
    )
    if has_visits(study.table):
        sentences = [f"From the first visit to the last ({last[0]['visit']}), {name} changed by {means}."]
    else:
        sentences = [f"On average, {name} is {means}."]
    sentences += [
        f"The {group['group']} group differs from the {group['against']} group by "
        f"{_with_interval(group, 'difference')}, p {_p_value(group['p'], '= ')}."
        for group in last
        if np.isfinite(group["p"])
    ]
    return " ".join([*sentences, "Brackets hold 95% confidence intervals."])


def _agreement_in_words(study: Study, marker: MarkerStudy, name: str) -> str:
    return " ".join(
        f"Between {row['between']}, {name} has an ICC of {row['icc']:.2f} "
        f"({row['icc_low']:.2f} to {row['icc_high']:.2f})."
        for row in _own_rows(study.repeatability, marker)
        if np.isfinite(row["icc"])
    )


def _table_note(study: Study, first: MarkerStudy) -> str:
    sentences = []
    if first.marker.endswith("_ratio"):
        sentences.append("A ratio is to the reference ROI.")
    if has_visits(study.table) and first.agreements:
        sentences.append(
            "The last column counts the patients whose change exceeds the repeatability coefficient. Where that "
            "comes from reading one cine twice, it leaves out how much two injections differ."
        )
    return " ".join(sentences)


def _with_interval(row: Mapping[str, Any], name: str) -> str:
    if not np.isfinite(row[name]):
        return ""
    is_value = name == "mean" and row["measure"] == "value"
    spell = shown if is_value else _spelling(row, beside=(row[f"{name}_high"] - row[f"{name}_low"]) / 2)
    if not np.isfinite(row[f"{name}_low"]):
        return spell(row[name])
    return f"{spell(row[name])} ({spell(row[f'{name}_low'])} to {spell(row[f'{name}_high'])})"


def _spelling(row: Mapping[str, Any], beside: float) -> Any:
    """Numbers that stand together share their decimals."""
    return percent if row["scale"] == "log" else partial(signed, beside=beside)


def _p_value(p: float, equals: str = "") -> str:
    if not np.isfinite(p):
        return ""
    return "< 0.001" if p < 0.001 else f"{equals}{p:.2g}"


def _beyond_repeatability(each: MarkerStudy, group: Mapping[str, Any]) -> str:
    course = each.course[(each.course["stage"] == group["visit"]) & (each.course["group"] == group["group"])]
    judged = course["exceeds_repeatability"].dropna()
    return f"{int(judged.sum())} of {len(judged)}"


def _patient_chart(study: Study, each: MarkerStudy) -> Chart:
    groups = group_names(study.table)
    y_label = title_of(each.marker, each.unit)
    traces = []
    if not has_visits(study.table):
        for place, group in enumerate(groups):
            values = each.course["value"][each.course["group"] == group]
            traces.append(Trace("", place + np.linspace(-0.15, 0.15, len(values)), values, "points", place))
        return Chart(_title(study, each), str(study.table.by), y_label, traces, x_names=groups)
    stages = stage_names(study.table)
    for (_, group), course in each.course.groupby(["patient", "group"], sort=False):
        places = [stages.index(stage) for stage in course["stage"]]
        colour = groups.index(group) if group in groups else _GREY
        label = group if study.table.by else ""
        traces += [Trace(label, places, course["value"], style, colour) for style in ("line", "points")]
    return Chart(_title(study, each), "Visit", y_label, traces, x_names=stages)


def _repeatability_section(study: Study, main: list[MarkerStudy]) -> Section:
    rows = []
    for each in main:
        for row in _own_rows(study.repeatability, each):
            spell = _spelling(row, beside=row["repeatability_coefficient"])
            limits = f"{spell(row['lower_limit'])} to {spell(row['upper_limit'])}"
            rows.append(
                {
                    "Marker": _title(study, each),
                    "Between": row["between"],
                    "Subjects": row["subjects"],
                    "ICC (95% CI)": f"{row['icc']:.3f} ({row['icc_low']:.3f} to {row['icc_high']:.3f})",
                    "Within-subject CV": f"{row['wcv']:.1%}" if np.isfinite(row["wcv"]) else shown(None),
                    "Repeatability coefficient": spell(row["repeatability_coefficient"]).lstrip("+"),
                    "Bias (limits)": f"{spell(row['bias'])} ({limits})",
                }
            )
    if not rows:
        return Section("Repeatability")
    charts = [_bland_altman(study, each, found) for each in main for found in each.agreements]
    text = "In 95% of pairs, two measurements of the same thing differ by less than the repeatability coefficient."
    return Section("Repeatability", text, [Table("", as_columns(rows)), *charts])


def _bland_altman(study: Study, each: MarkerStudy, found: Agreement) -> Chart:
    first, second = (found.ratings[rater].to_numpy() for rater in found.pair)
    means = (first + second) / 2
    factor = 1
    unit = each.unit
    if each.on_logarithms:
        means = np.exp(means)
        factor = 100
        unit = "%"
    ends = [means.min(), means.max()]

    def level(label: str, difference: float, style: Any) -> Trace:
        return Trace(label, ends, [factor * as_difference(difference, each)] * 2, style, _GREY)

    traces = [
        Trace("", means, factor * as_difference(second - first, each), "points"),
        level("bias and limits of agreement", found.limits.bias, "line"),
        level("", found.limits.lower, "dashed"),
        level("", found.limits.upper, "dashed"),
    ]
    y_label = f"{found.pair[1]} against {found.pair[0]}" + (f" ({unit})" if unit not in ("", "1") else "")
    x_label = "Mean of the two" + (f" ({each.unit})" if each.unit not in ("", "1") else "")
    return Chart(f"{_title(study, each)}, between {found.between}", x_label, y_label, traces, height=240)

"""The files of ``lesion``, and the workflow from a file to them."""

from pathlib import Path
from typing import Any

import numpy as np

from ..core.columns import Columns, as_columns
from ..settings import LesionSettings, WindowSettings
from ..workflows import methods_text
from ..workflows.lesion import FEATURES, Lesion, lesion_panes
from ..workflows.window import window_s
from . import common
from .folder import result_folder
from .images import origin_of, write_image
from .pictures import outline_picture
from .report import Section, Table, write_report
from .tables import write_table


def feature_table(lesion: Lesion) -> Columns:
    """For reading: one row per feature."""
    values, reasons = lesion.features.values, lesion.features.reasons
    return as_columns(
        [
            {
                "Feature": name,
                "Value": value,
                "Unit": lesion.unit(name),
                "Meaning": FEATURES[name].title,
                "Why empty": reasons.get(name, ""),
            }
            for name, value in values.items()
        ]
    )


def lesion_summary(lesion: Lesion) -> dict[str, Any]:
    drawn_on = list(lesion_panes(lesion.analysis.cine).values())[-1]
    return common.cine_summary(lesion.analysis, lesion.settings, drawn_on, WindowSettings, LesionSettings)


def write_lesion(lesion: Lesion, out: Path, from_scribbles: bool) -> None:
    analysis, tracked, cine = lesion.analysis, lesion.tracked, lesion.analysis.cine
    panes = lesion_panes(cine)
    summary: dict[str, Any] = lesion_summary(lesion) | {
        "units": {name: lesion.unit(name) or "1" for name in lesion.features.values} | common.MOTION_UNITS,
        "empty_features": lesion.features.reasons,
        "warnings": lesion.warnings,
    }
    tables, masks = {"features": as_columns([lesion.row()])}, dict(lesion.outlines)
    if tracked:
        summary["settings"]["window"] = window_s(lesion.settings)
        summary["hot_spot"] = {
            "row": tracked.hot_spot.row,
            "column": tracked.hot_spot.column,
            "size_mm": lesion.settings.hot_spot,
        }
        summary |= {"time_zero_s": tracked.window.zero_s, "baseline_held_at": tracked.baseline}
        summary["units"]["signal"] = analysis.signal(lesion.settings).unit
        tables["tic"] = tracked.fitted.curve_table()
        tables["motion"] = dict(tracked.aligned.table(lesion.outlines["contrast"]))
        masks["hot_spot"] = tracked.hot_spot.mask
    with result_folder(out, "lesion", summary) as staged:
        for name, table in tables.items():
            write_table(staged.path(f"{name}.csv"), table)
        for key, mask in masks.items():
            pane, path = panes.get(key) or cine.contrast, staged.path(f"{key}_mask.nrrd")
            write_image(
                path, mask.astype(np.uint8), pane.spacing_mm, cine.reference_frame, origin_mm=origin_of(cine, pane)
            )
        sections = _sections(lesion, tables.get("motion", {}), from_scribbles)
        write_report(
            staged.path("report.html"),
            "Lesion features" + " of a simulated cine" * analysis.simulated,
            sections,
            lesion.warnings,
        )


def _sections(lesion: Lesion, motion: Columns, from_scribbles: bool) -> list[Section]:
    analysis, tracked, settings, cine = lesion.analysis, lesion.tracked, lesion.settings, lesion.analysis.cine
    pictures = []
    for key, pane in lesion_panes(cine).items():
        masks = {"outline": lesion.outlines[key]} | (
            {"hot spot": tracked.hot_spot.mask} if tracked and key == "contrast" else {}
        )
        title = f"{pane.role.capitalize()}, frame {cine.reference_frame}"
        pictures.append(outline_picture(title, cine.picture(pane, analysis.reference), masks, pane.spacing_mm))
    method = "GrabCut" if settings.segmenter == "grabcut" else "a learned pixel classifier"
    methods = [
        f"Outlines were made from inside and outside scribbles by {method}."
        if from_scribbles
        else "Outlines were given by the user.",
        "Shape and co-occurrence texture were measured on the reference frame"
        + (
            " in grey levels."
            if settings.scale == "grey"
            else f", scaled to a dynamic range of {settings.dynamic_range:g} dB."
        ),
    ]
    sections = [Section("Outlines", items=pictures)]
    if tracked:
        sections.append(
            Section(
                "Curve",
                items=common.curve_charts("The hot spot and its fit", tracked.fitted, analysis.signal(settings).unit),
            )
        )
        spot = (
            "the whole lesion"
            if settings.hot_spot == "whole"
            else f"the brightest {settings.hot_spot:g} mm square in the lesion"
        )
        methods += [
            methods_text.sampling_methods(analysis, tracked.aligned, settings),
            f"The curve was the mean over {spot}.",
            methods_text.fitting_methods(tracked.fitted, {"": tracked.baseline}),
            "As published, the areas include the baseline." * settings.as_published,
        ]
    sections.append(Section("Features", items=[Table("", feature_table(lesion))]))
    return [
        *sections,
        *(
            [common.motion_section(motion, lesion.tracked.aligned.frames_used() if lesion.tracked else "")]
            if motion
            else []
        ),
        Section("Methods", " ".join(methods)),
    ]

"""The sections of the report of ``maps``."""

import numpy as np

from ..core.columns import REFERENCE, Columns
from ..core.gaps import broken_at_gaps
from ..kinetics import Status, liver
from ..kinetics.dispersion import RING_MM
from ..kinetics.markers import MAIN_MARKERS
from ..reading.screen.twins import image_to_pane
from ..workflows import methods_text
from ..workflows.maps import Maps
from . import common, liver_report
from .motion_report import motion_section
from .pictures import class_picture, map_picture, outline_picture
from .report import Chart, Picture, Section, Table, Trace

_PICTURED = (
    *(name for name in MAIN_MARKERS if name not in ("tmsp", "msi")),
    "dispersion",
    "ttp_se",
    "adj_r2",
    "status",
)
_OF_RIM_AND_CORE = (
    "curve",
    "part",
    *(name + end for name in MAIN_MARKERS for end in ("", "_se", "_ratio", "_difference")),
)


def status_shares(maps: Maps) -> dict[str, float]:
    counts = np.bincount(maps.maps["status"][maps.fitted_pixels].astype(int), minlength=len(Status))
    return {code.words: round(counts[code] / counts.sum(), 4) for code in Status}


def maps_sections(maps: Maps, tables: dict[str, Columns]) -> list[Section]:
    curves = maps.curves
    panes = _reference_panes(maps)
    anatomy = next(iter(panes.values()))
    own = [quantity.key for quantity in curves.fitted.model.own_quantities]
    names = [episode.prefix + name for episode in curves.fitted.episodes for name in (*own, *_PICTURED)]
    against_reference = _pictures(maps, list(liver_report.PICTURED), anatomy)
    return [
        Section("Regions", items=_outlines(maps, panes)),
        Section("Maps", "Each colour scale spans the 2nd to the 98th percentile.", _pictures(maps, names, anatomy)),
        *liver_report.liver_sections(curves.liver, curves.fitted.curves, against_reference),
        _curves_section(maps, tables),
        _within_section(maps, tables["rim_core"]),
        *common.models_section(maps.models, curves.unit),
        motion_section(curves.aligned, curves.union),
        Section("Methods", _methods(maps)),
    ]


def _reference_panes(maps: Maps) -> dict[str, np.ndarray]:
    """By title, on the contrast pane's pixels. The first shows the anatomy best."""
    analysis = maps.curves.analysis
    cine = analysis.cine
    panes = {}
    if cine.b_mode:
        panes["B-mode"] = image_to_pane(cine.picture(cine.b_mode, analysis.reference), cine.b_mode, cine.contrast)
    return panes | {"Contrast": cine.picture(cine.contrast, analysis.reference)}


def _outlines(maps: Maps, panes: dict[str, np.ndarray]) -> list[Picture]:
    curves = maps.curves
    cine = curves.analysis.cine
    masks = dict(curves.rois)
    if curves.reference is not None:
        masks[REFERENCE] = curves.reference
    return [
        outline_picture(f"{title}, frame {cine.reference_frame}", image, masks, cine.contrast.spacing_mm)
        for title, image in panes.items()
    ]


def _pictures(maps: Maps, names: list[str], anatomy: np.ndarray) -> list[Picture]:
    """Of those maps that have any value."""
    curves = maps.curves
    region = curves.series.region
    spacing_mm = curves.analysis.cine.contrast.spacing_mm
    pictures = []
    for name in names:
        if name not in maps.maps or not np.isfinite(values := region.crop(maps.maps[name])).any():
            continue
        quantity = curves.describe(name)
        title = common.marker_title(name, curves.settings.scale, curves.settings.model)
        if quantity.codes:
            pictures.append(class_picture(title, values, quantity.codes, region.crop(anatomy), spacing_mm))
        else:
            pictures.append(map_picture(title, values, quantity.unit(curves.unit), region.crop(anatomy), spacing_mm))
    return pictures


def _curves_section(maps: Maps, tables: dict[str, Columns]) -> Section:
    curves = maps.curves
    items: list[Chart | Table] = [*common.curve_charts("Mean curves and their fits", curves.fitted, curves.unit)]
    if curves.reference is not None and curves.settings.dynamic_range is None:  # else it is charted in decibels
        tic = tables["tic"]
        traces = [
            Trace(name, *broken_at_gaps(tic["time_s"], tic[f"{name}_difference"]), colour=index)
            for index, name in enumerate(curves.rois)
        ]
        items.append(Chart("Difference from the reference", "Time (s)", f"Enhancement ({curves.unit})", traces))
    told_above = {quantity.key for quantity in liver.QUANTITIES}
    markers = {name: values for name, values in tables["markers"].items() if name not in told_above}
    items.append(Table("Markers of the mean curves, with standard errors", _readable(maps, markers)))
    return Section("Curves", items=items)


def _within_section(maps: Maps, rim_core: Columns) -> Section:
    curves = maps.curves
    titles = [curves.describe(name).title for name in maps.heterogeneity["marker"]]
    shares = {words: f"{share:.1%}" for words, share in status_shares(maps).items() if share}
    items: list[Chart | Table] = [
        Table("Heterogeneity among pixels", {**maps.heterogeneity, "marker": titles}),
        Table("Status of the pixels' fits", {"Status": list(shares), "Share": list(shares.values())}),
    ]
    if rim_core:
        kept = {name: values for name, values in rim_core.items() if name in _OF_RIM_AND_CORE}
        items += common.curve_charts("Rim and core", curves.parts, curves.unit)
        items.append(Table("Rim against core", _readable(maps, kept)))
    return Section("Within the regions", items=items)


def _readable(maps: Maps, markers: Columns) -> Columns:
    settings = maps.curves.settings
    return common.readable_markers(markers, maps.curves.unit, settings.scale, settings.model)


def _methods(maps: Maps) -> str:
    curves = maps.curves
    sentences = [
        methods_text.sampling_methods(curves.analysis, curves.aligned, curves.settings),
        methods_text.pooling_methods(maps.pixels.pooled, curves.settings),
        methods_text.fitting_methods(curves.fitted, curves.settings),
    ]
    if "dispersion" in maps.maps:
        sentences.append("The surroundings are the curves {:g} to {:g} mm away.".format(*RING_MM))
    return " ".join(sentences)

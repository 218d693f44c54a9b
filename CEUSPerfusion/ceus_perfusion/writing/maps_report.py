"""The sections of the report of ``maps``."""

import numpy as np

from ..core.columns import REFERENCE, Columns
from ..kinetics import Status
from ..kinetics.dispersion import RING_MM
from ..kinetics.markers import describe
from ..kinetics.regions import PATTERNS
from ..reading.screen.twins import image_to_pane
from ..workflows import methods_text
from ..workflows.maps import MAIN_MARKERS, Maps
from . import common
from .pictures import class_picture, map_picture, outline_picture
from .report import Chart, Picture, Section, Table, Trace

CLASSES = {"status": {int(code): code.words for code in Status}, "pattern": PATTERNS}
_PICTURED = (
    *(name for name in MAIN_MARKERS if name not in ("tmsp", "msi")),
    "dispersion",
    "ttp_se",
    "adj_r2",
    *CLASSES,
)


def status_shares(maps: Maps) -> dict[str, float]:
    counts = np.bincount(maps.maps["status"][maps.fitted_pixels].astype(int), minlength=len(Status))
    return {code.words: round(counts[code] / counts.sum(), 4) for code in Status}


def maps_sections(maps: Maps, tables: dict[str, Columns]) -> list[Section]:
    curves, analysis, cine = maps.curves, maps.curves.analysis, maps.curves.analysis.cine
    pane, scale, unit = cine.contrast, curves.settings.scale, curves.unit
    panes = {"Contrast": cine.picture(pane, analysis.reference)}
    if cine.b_mode:
        panes = {"B-mode": image_to_pane(cine.picture(cine.b_mode, analysis.reference), cine.b_mode, pane)} | panes
    outlines = dict(curves.rois) | ({} if curves.reference is None else {REFERENCE: curves.reference})
    frames = [
        outline_picture(f"{title}, frame {cine.reference_frame}", image, outlines, pane.spacing_mm)
        for title, image in panes.items()
    ]

    box, anatomy = curves.series.region, next(iter(panes.values()))
    pictures: list[Picture] = []
    for name in [episode.prefix + name for episode in curves.fitted.episodes for name in _PICTURED]:
        if name in maps.maps and np.isfinite(values := box.crop(maps.maps[name])).any():
            title, classes = common.marker_title(name, scale), CLASSES.get(name.split("_")[-1])
            if classes:
                pictures.append(class_picture(title, values, classes, box.crop(anatomy), pane.spacing_mm))
            else:
                pictures.append(
                    map_picture(title, values, describe(name).unit(unit), box.crop(anatomy), pane.spacing_mm)
                )

    charts = common.curve_charts("Mean curves and their fits", curves.fitted, unit)
    if curves.reference is not None:
        tic = tables["tic"]
        traces = [
            Trace(name, tic["time_s"], tic[f"{name}_difference"], colour=index)
            for index, name in enumerate(curves.rois)
        ]
        charts.append(Chart("Difference from the reference", "Time (s)", f"Enhancement ({unit})", traces))
    markers = Table(
        "Markers of the mean curves, with standard errors", common.readable_markers(tables["markers"], unit, scale)
    )
    shares = {words: f"{share:.1%}" for words, share in status_shares(maps).items() if share}
    regions: list[Chart | Table] = [
        Table("Heterogeneity among pixels", maps.heterogeneity),
        Table("Status of the pixels' fits", {"Status": list(shares), "Share": list(shares.values())}),
    ]
    if tables["rim_core"]:
        kept = {
            name: values
            for name, values in tables["rim_core"].items()
            if name.rsplit("_", 1)[0] in MAIN_MARKERS or name in ("curve", "part", *MAIN_MARKERS)
        }
        regions += [
            *common.curve_charts("Rim and core", curves.parts, unit),
            Table("Rim against core", common.readable_markers(kept, unit, scale)),
        ]
    methods = [
        methods_text.sampling_methods(analysis, curves.aligned, curves.settings),
        methods_text.pooling_methods(analysis, curves.settings),
        methods_text.fitting_methods(curves.fitted, {"": curves.baseline}),
        "Standard errors are HC3 sandwich estimates, which take the samples to be independent.",
        "Dispersion is the mean correlation with the curves {:g} to {:g} mm away.".format(*RING_MM)
        * ("dispersion" in maps.maps),
    ]
    return [
        Section("Regions", items=frames),
        Section("Maps", "Each colour scale spans the 2nd to the 98th percentile.", pictures),
        Section("Curves", items=[*charts, markers]),
        Section("Within the regions", items=regions),
        *common.models_section(maps.models, unit),
        common.motion_section(tables["motion"], curves.aligned.frames_used()),
        Section("Methods", " ".join(methods)),
    ]

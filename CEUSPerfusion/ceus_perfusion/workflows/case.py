"""One case of a cohort: its maps and both recipes' features, from one reading of its cine."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.columns import REFERENCE, Columns, as_columns
from ..errors import InputError
from ..kinetics import Status
from ..progress import Progress, silent
from ..reading import read_cine
from ..reading.masks.rois import read_mask
from ..reading.tables.manifest import Case
from ..reading.tables.roles import PIXEL_PLACES
from ..settings import Settings
from . import provenance
from .analysis import Analysis
from .case_files import pixel_digest, without_file_names
from .lesion import Lesion, measure_lesion
from .maps import Maps, compute_maps
from .outlining import lesion_panes, read_outlines
from .roi_curves import RoiCurves, roi_curves
from .voxels import voxel_table

LESION = "lesion"  # the name of an ROI that its file does not name
_UNNAMED = "roi"
_USABLE = [status for status in Status if status.is_usable]

type Outlines = Mapping[str, np.ndarray]  # of one ROI, by pane


@dataclass(frozen=True)
class Findings:
    """What a cohort needs to know of a case without opening its tables."""

    warnings: list[str] = field(default_factory=list)
    pixel_digest: str = ""
    rows: dict[str, int] = field(default_factory=dict)  # by table
    unusable: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class AnalysedCase:
    analysis: Analysis
    maps: Maps | None
    lesions: Mapping[str, Lesion]  # by ROI
    tables: Mapping[str, Columns]  # its rows of markers, lesions and voxels, from the column ``curve`` on
    findings: Findings


def analyse_case(case: Case, needs_features: bool, progress: Progress = silent) -> AnalysedCase:
    """Unless it ``needs_features``, a cine that can be mapped but does not suit the recipes keeps its maps."""
    analysis = Analysis(read_cine(case.cine, case.settings, progress))
    cine = analysis.cine
    warnings: list[str] = []
    outlines = _outlines(analysis, case, warnings)
    tables: dict[str, Columns] = {}

    maps = None
    if case.maps_only or not cine.is_still:
        maps = _maps(analysis, outlines, case.settings, progress)
        warnings += maps.warnings
        tables["markers"] = marker_table(maps, without_file_names(" ".join(warnings), case))

    lesions: dict[str, Lesion] = {}
    if not case.maps_only:
        try:
            lesions, features = _recipes(analysis, outlines, maps, case.settings, progress)
            tables |= features
        except InputError as error:
            if needs_features or maps is None:
                raise
            warnings.append(f"It has maps and markers, but no features to train on. {error}")
    for lesion in lesions.values():
        warnings += lesion.warnings
    if len(lesions) > 1 and case.label:
        warnings.append(
            f"Its mask holds {len(lesions)} ROIs. Each is measured as a lesion of its own, with the case's label. "
            "Where their labels differ, give each a mask and a row of its own."
        )

    findings = Findings(
        warnings=[without_file_names(warning, case) for warning in dict.fromkeys(warnings)],
        pixel_digest=pixel_digest(cine),
        rows={name: len(table["usable"]) for name, table in tables.items()},
        unusable={name: int(np.sum(np.logical_not(table["usable"]))) for name, table in tables.items()},
    )
    return AnalysedCase(analysis, maps, lesions, tables, findings)


def _outlines(analysis: Analysis, case: Case, warnings: list[str]) -> dict[str, Outlines]:
    """By ROI. None at all stands for the whole pane. What reading the mask found is added to ``warnings``."""
    if analysis.cine.is_volume:
        return _outlines_in_volume(analysis, case, warnings)
    if case.roi is None:
        return {LESION: read_outlines(analysis, None, case.scribbles, case.settings)} if case.scribbles else {}
    panes = lesion_panes(analysis.cine)
    drawn_on = list(panes)[-1]
    drawn = read_mask(case.roi, analysis.cine, panes[drawn_on])
    warnings += drawn.warnings
    regions = drawn.regions
    if len(regions) == 1:
        (name,) = regions
        return {LESION if name == _UNNAMED else name: read_outlines(analysis, case.roi, None, case.settings)}

    outlines = {name: {drawn_on: mask} for name, mask in regions.items()}
    if len(panes) == 2 and case.settings.b_mode_roi:
        in_b_mode = read_mask(case.settings.b_mode_roi, analysis.cine, panes["bmode"]).regions
        if unmatched := in_b_mode.keys() - outlines.keys():
            raise InputError(f"The B-mode outline {min(unmatched)!r} is none of the mask's ROIs. Name both alike.")
        for name, mask in in_b_mode.items():
            outlines[name]["bmode"] = mask
    return dict(outlines)


def _outlines_in_volume(analysis: Analysis, case: Case, warnings: list[str]) -> dict[str, Outlines]:
    if case.roi is None:
        if case.scribbles:
            raise InputError("Scribbles outline a lesion in a plane, and this is a series of volumes. Give a 3D roi.")
        return {}
    drawn = read_mask(case.roi, analysis.cine, analysis.cine.contrast)
    warnings += drawn.warnings
    if not case.maps_only and case.settings.slice is None:
        warnings.append("A lesion's features are defined in a plane, and were left out. Give a slice for them.")
    return {LESION if name == _UNNAMED else name: {"contrast": mask} for name, mask in drawn.regions.items()}


def _maps(analysis: Analysis, outlines: Mapping[str, Outlines], settings: Settings, progress: Progress) -> Maps:
    pane = analysis.cine.contrast  # refuses a B-mode still
    rois = {name: outline["contrast"] for name, outline in outlines.items()}
    reference = None
    mask_warnings: tuple[str, ...] = ()
    if settings.reference_roi:
        drawn = read_mask(settings.reference_roi, analysis.cine, pane)
        reference = drawn.union
        mask_warnings = drawn.warnings
    elif len(rois) > 1:
        reference = rois.pop(REFERENCE, None)
    return compute_maps(roi_curves(analysis, rois, reference, settings, progress, mask_warnings), progress)


def marker_table(maps: Maps, warnings: str) -> Columns:
    curves = maps.curves
    table = dict(maps.marker_table())
    table["usable"] = np.isin(table["status"], _USABLE)
    about_case = {
        "warnings": warnings,
        "span_s": round(curves.series.span_s[1] - curves.fitted.zero_s, 3),
        "signal_unit": curves.unit,
    }
    about_case |= provenance.of_markers(curves.settings, simulated=curves.analysis.simulated)
    return table | {name: [value] * len(table["curve"]) for name, value in about_case.items()}


def _recipes(
    analysis: Analysis, outlines: Mapping[str, Outlines], maps: Maps | None, settings: Settings, progress: Progress
) -> tuple[dict[str, Lesion], dict[str, Columns]]:
    if len(outlines) > 1:
        outlines = {name: outline for name, outline in outlines.items() if name != REFERENCE}
    for_recipes = settings.updated(model=None)  # the setting is for the maps: each recipe has its own models
    lesions = _lesions(analysis, outlines, for_recipes, progress)
    tables: dict[str, Columns] = {}
    if lesions:
        tables["lesions"] = as_columns([lesion_row(*named) for named in lesions.items()])
    if maps:
        parts = []
        for name, outline in outlines.items():
            curves = maps.curves
            if len(outlines) > 1:  # each has its own arrival, and so its own window
                curves = roi_curves(analysis, {name: outline["contrast"]}, None, settings, progress)
            parts.append(voxel_rows(name, curves, maps, progress))
        tables["voxels"] = {column: np.concatenate([part[column] for part in parts]) for column in parts[0]}
    return lesions, tables


def _lesions(
    analysis: Analysis, outlines: Mapping[str, Outlines], settings: Settings, progress: Progress
) -> dict[str, Lesion]:
    if analysis.cine.is_volume:
        if settings.slice is None:
            return {}
        analysis = analysis.in_plane(settings.slice)
        outlines = {name: {"contrast": outline["contrast"][settings.slice]} for name, outline in outlines.items()}
        if missed := [name for name, outline in outlines.items() if not outline["contrast"].any()]:
            raise InputError(f"The ROI {missed[0]!r} holds nothing on slice {settings.slice}. Give a slice through it.")
        if settings.b_mode_roi and len(outlines) == 1 and (pane := analysis.cine.b_mode):
            in_b_mode = read_mask(settings.b_mode_roi, analysis.cine, pane).union
            outlines = {name: {**outline, "bmode": in_b_mode} for name, outline in outlines.items()}
    return {name: measure_lesion(analysis, outline, settings, progress) for name, outline in outlines.items()}


def lesion_row(name: str, lesion: Lesion) -> dict[str, Any]:
    return {"curve": name} | lesion.row()


def voxel_rows(name: str, curves: RoiCurves, maps: Maps, progress: Progress) -> Columns:
    table = dict(voxel_table(curves, progress))
    places = tuple(table[axis] for axis in PIXEL_PLACES if axis in table)
    status = maps.maps["status"][places].astype(np.uint8)
    return {"curve": [name] * len(status)} | table | {"status": status, "usable": np.isin(status, _USABLE)}

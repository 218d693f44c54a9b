"""``lesion``: Ceusia's 86 features of a lesion that is outlined in both panes.

Kondo et al. 2023, doi:10.1186/s12880-023-01072-9.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from ..lesion.curve import CURVE_FEATURES
from ..lesion.features import OVERLAP_FEATURES, PANE_FEATURES, overlap_features, pane_features
from ..lesion.masks import count_pieces, filled, one_lesion
from ..lesion.measured import Feature, Measured
from ..progress import Progress, silent
from ..reading.cine import Cine, Pane
from ..reading.screen.twins import to_pane
from ..sampling.signal import on_scale
from ..settings import Settings
from ..threads import libraries_on_one_thread
from . import provenance
from .analysis import Analysis
from .hot_spot import HOT_SPOT, Tracked, track_hot_spot
from .outlining import Outlines, lesion_panes
from .window import window_s

_GROUPS = {"bmode": PANE_FEATURES, "contrast": PANE_FEATURES, "overlap": OVERLAP_FEATURES, "tic": CURVE_FEATURES}
FEATURES: dict[str, Feature] = {f"{group}_{each.name}": each for group, table in _GROUPS.items() for each in table}
_MOST_NAMED = 4  # empty features in one warning


@dataclass(frozen=True, eq=False)
class Lesion:
    analysis: Analysis
    settings: Settings
    outlines: Mapping[str, np.ndarray]  # by the keys of ``lesion_panes``
    from_scribbles: bool
    features: Measured
    tracked: Tracked | None
    warnings: list[str]

    def row(self) -> dict[str, Any]:
        """Of features.csv."""
        made_with = provenance.of_lesion(
            self.settings,
            window_s=window_s(self.settings) if self.tracked else None,
            from_scribbles=self.from_scribbles,
            simulated=self.analysis.simulated,
        )
        other_sizes = self.tracked.other_sizes if self.tracked else {}
        status = self.tracked.fitted.status(HOT_SPOT) if self.tracked else None
        trust = {"status": None if status is None else int(status), "usable": status is None or status.is_usable}
        return self.features.values | other_sizes | made_with | trust

    def unit(self, name: str) -> str:
        return FEATURES[name].unit.format(self.analysis.signal(self.settings).unit if self.tracked else "")


@libraries_on_one_thread()
def measure_lesion(
    analysis: Analysis, drawn: Mapping[str, np.ndarray], settings: Settings, progress: Progress = silent
) -> Lesion:
    """A pane without an outline of its own takes the other's."""
    drawn = drawn if isinstance(drawn, Outlines) else Outlines(drawn)
    settings = settings.for_lesion()
    cine = analysis.in_plane(None).cine  # refuses volumes
    panes = lesion_panes(cine)
    if any(pane.spacing_mm is None for pane in panes.values()):
        raise InputError(f"{cine.name} holds no pixel size, and a lesion is measured in mm. Give --spacing MM.")
    if settings.model == "replenishment":
        raise InputError("A lesion's curve features need a bolus. Give another --model, or use maps for replenishment.")
    outlines = _in_every_pane(drawn, cine)

    progress("Measuring", 0.0)
    features = Measured()
    for key, pane in panes.items():
        levels, white = _displayed_levels(analysis, pane, settings)
        features |= pane_features(levels, white, outlines[key], pane.spacing_mm).prefixed(key)
    if len(panes) == len(drawn) == 2:
        b_mode = to_pane(outlines["bmode"], panes["bmode"], panes["contrast"])
        features |= overlap_features(b_mode, outlines["contrast"]).prefixed("overlap")
    tracked = None
    if not cine.is_still:
        tracked = track_hot_spot(analysis, outlines["contrast"], settings, progress)
        features |= tracked.features.prefixed("tic")
    if "contrast" in panes:
        features = _completed(features, cine)

    warnings = [
        *(tracked.warnings if tracked else cine.warnings),
        *drawn.warnings,
        *(warning for key, mask in drawn.items() for warning in _pieces_left_out(mask, panes[key])),
        *_empty_features(features),
    ]
    return Lesion(analysis, settings, outlines, drawn.from_scribbles, features, tracked, warnings)


def _in_every_pane(drawn: Outlines, cine: Cine) -> dict[str, np.ndarray]:
    panes = lesion_panes(cine)
    lender = next(key for key in reversed(panes) if key in drawn)
    outlines = {}
    for key, pane in panes.items():
        outlines[key] = drawn[key] if key in drawn else to_pane(drawn[lender], panes[lender], pane)
        if not (outlines[key] & pane.crop(cine.scanned)).any():
            raise InputError(
                f"The outline in the {pane.role} pane is empty, or outside the scanned area. Draw it again."
            )
    return outlines


def _displayed_levels(analysis: Analysis, pane: Pane, settings: Settings) -> tuple[np.ndarray, float]:
    """The reference frame, and the level of white. Texture is of the logarithmic scale even where curves are linear."""
    luminance = analysis.cine.picture(pane, analysis.reference)
    grey = analysis.tint(settings).levels[luminance] if pane.role == "contrast" else luminance.astype(np.float32)
    scale = "grey" if settings.scale == "grey" else "db"
    white = on_scale(np.array(255.0), scale, settings.dynamic_range)
    return on_scale(grey, scale, settings.dynamic_range), float(white)


def _completed(features: Measured, cine: Cine) -> Measured:
    """All 86 in their order, with a reason for each group that this input cannot give."""
    causes = {"bmode": "There is no B-mode pane.", "tic": "A still has no curve."}
    causes["overlap"] = "One outline serves both panes." if cine.b_mode else causes["bmode"]
    for group, cause in causes.items():
        names = [f"{group}_{feature.name}" for feature in _GROUPS[group]]
        features = features.without([name for name in names if name not in features.values], cause)
    return Measured({name: features.values[name] for name in FEATURES}, dict(sorted(features.reasons.items())))


def _pieces_left_out(mask: np.ndarray, pane: Pane) -> list[str]:
    whole = filled(mask)
    pieces = count_pieces(whole)
    if pieces == 1:
        return []
    share = 1 - one_lesion(mask).sum() / whole.sum()
    percentage = f"{share:.0%}" if share >= 0.01 else "under 1%"
    return [
        f"The outline in the {pane.role} pane is in {pieces} pieces. Only the largest is measured, and {percentage} of "
        "the mask is dropped. To measure another lesion, give it a mask of its own."
    ]


def _empty_features(features: Measured) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in features.reasons.items():
        by_reason.setdefault(reason, []).append(name)
    warnings = []
    for reason, names in by_reason.items():
        which = ", ".join(names) if len(names) <= _MOST_NAMED else f"{len(names)} features"
        warnings.append(f"Left empty: {which}. {reason}")
    return warnings

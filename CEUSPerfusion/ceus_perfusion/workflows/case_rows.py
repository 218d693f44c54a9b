"""One case in memory, as the rows that a cohort would have written for it."""

from ..core.columns import Columns, as_columns
from ..errors import InputError
from ..learning.model import Model
from ..progress import Progress
from . import provenance
from .lesion import Lesion
from .maps import Maps
from .predict import CasePane
from .voxels import voxel_table


def rows_to_score(case: object, model: Model, progress: Progress) -> tuple[Columns, CasePane | None]:
    if model.needs == "lesion" and isinstance(case, Lesion):
        return as_columns([case.row()]), None
    if model.needs == "lesion" or not isinstance(case, Maps):
        function = "measure_lesion" if model.needs == "lesion" else "perfusion_maps"
        raise InputError(f"This model was trained on {model.table}. Give it what {function} returns, or a table.")
    curves = case.curves
    if model.table == "markers":
        how = provenance.of_markers(curves.settings, simulated=curves.analysis.simulated)
        rows = len(case.marker_table()["curve"])
        return dict(case.marker_table()) | {name: [value] * rows for name, value in how.items()}, None
    cine = curves.analysis.cine
    return voxel_table(curves, progress), CasePane(cine.contrast.shape, cine.contrast.spacing_mm, cine.reference_frame)

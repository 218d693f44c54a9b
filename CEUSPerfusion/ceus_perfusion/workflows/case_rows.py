"""One case in memory, as the rows that a cohort would have written for it."""

from ..core.columns import Columns, as_columns
from ..errors import InputError
from ..learning.model import Model
from ..progress import Progress
from .case import LESION, lesion_row, marker_table, voxel_rows
from .lesion import Lesion
from .maps import Maps
from .predict import CasePane


def rows_to_score(case: object, model: Model, progress: Progress) -> tuple[Columns, CasePane | None]:
    if model.needs == "lesion" and isinstance(case, Lesion):
        return as_columns([lesion_row(LESION, case)]), None
    if model.needs == "lesion" or not isinstance(case, Maps):
        function = "measure_lesion" if model.needs == "lesion" else "perfusion_maps"
        raise InputError(f"This model was trained on {model.table}. Give it what {function} returns, or a table.")
    if model.table == "markers":
        return marker_table(case, warnings=""), None
    cine = case.curves.analysis.cine
    pane = CasePane(cine.contrast.shape, cine.contrast.spacing_mm, cine.reference_frame, cine.contrast.grid.affine)
    return voxel_rows(LESION, case.curves, case, progress), pane

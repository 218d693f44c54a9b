"""The files of ``stats``."""

from pathlib import Path

from .. import METHOD_VERSION
from ..workflows.study import Study
from .folder import result_folder
from .report import write_report
from .study_report import study_answer, study_sections
from .tables import write_table


def write_study(study: Study, out: Path) -> None:
    table = study.table
    summary = {
        "method_version": METHOD_VERSION,
        "settings": {"by": table.by},
        "input_sha256": table.source.digest(),
        "simulated": table.is_simulated,
        "patients": table.keys["patient"].nunique(),
        "visits": table.visits.names,
        "units": {each.marker: each.unit for each in study.markers},
        "warnings": study.warnings,
    }
    with result_folder(out, "stats", summary) as staged:
        write_table(staged.path("changes.csv"), study.changes)
        write_table(staged.path("repeatability.csv"), study.repeatability)
        write_table(staged.path("groups.csv"), study.groups)
        title = "Statistics of a simulated study" if table.is_simulated else "Study statistics"
        write_report(staged.path("report.html"), title, study_sections(study), study.warnings, study_answer(study))

"""A study's answer: changes over visits, groups, and repeatability."""

from functools import cached_property
from pathlib import Path

from pandas import DataFrame

from ..core.columns import Columns
from ..reading.tables.table import TableSource
from ..workflows.study import Study, analyse_study
from ..workflows.study_table import read_study
from ..writing.study_folder import write_study
from ..writing.study_report import headline_table
from .inputs import PathLike


class StudyStatistics:
    """What `study_statistics` returns.

    Attributes
    ----------
    changes : DataFrame
        For each patient, ROI, marker and visit: the change from the first visit, and whether it exceeds the
        repeatability coefficient.
    groups : DataFrame
        Each group's mean change at each visit, or its mean value, and its difference from the control group's.
    repeatability : DataFrame
        Between examiners and between readings: ICC, within-subject CV, repeatability coefficient, bias and limits.
    headline : dict of str to list
        The report's first table, worded for reading.
    warnings : list of str
    """

    def __init__(self, computed: Study) -> None:
        self.computed = computed
        self.changes = DataFrame(computed.changes)
        self.groups = DataFrame(computed.groups)
        self.repeatability = DataFrame(computed.repeatability)
        self.warnings = computed.warnings

    @cached_property
    def headline(self) -> Columns:
        return headline_table(self.computed)

    def save(self, folder: PathLike) -> None:
        """Write the files of the ``stats`` command into a folder."""
        write_study(self.computed, Path(folder))


def study_statistics(table: TableSource, by: str | None = None) -> StudyStatistics:
    """Follow each patient over visits, compare groups, and measure how well examiners and readings agree.

    Parameters
    ----------
    table : path or DataFrame
        A cohort's markers, or any table with ``patient``, columns of numbers, and some of ``curve``, ``visit``,
        ``examiner`` and ``reading``.
    by : str, optional
        The column that puts patients into groups, such as a trial's arm.

    Returns
    -------
    StudyStatistics

    Raises
    ------
    InputError
        If rows cannot be told apart, or were made by different methods.
    """
    return StudyStatistics(analyse_study(read_study(table, by)))

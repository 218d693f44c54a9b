"""What would let a classifier score well without having learned anything: record numbers, and one person in two
folds."""

import re
from collections.abc import Mapping

import numpy as np

from ...errors import InputError
from .outcome import UNLABELLED
from .table import Table

# Other tools' notes on a case, and a model's own answers, whatever they hold.
_BOOKKEEPING = re.compile(
    r"diagnostics_.*|general_info_.*|(.*_)?(uid|date|datetime|timestamp|dob|filename|path|folder|version)"
    r"|(study|series|acquisition|content)_time|date_.*|probability(_.*)?|predicted|outside|empty"
)
# These count or name things if they are whole numbers or text. A texture's glcm_Id is neither.
_COUNTER = re.compile(
    r"(.*_)?(id|no|nr|num|number|idx|fold|split|batch)|(id|no|nr)_(patient|case|subject|study)"
    r"|(.*_)?(mrn|accession|record)(_.*)?|(patient|case|subject|study|lesion|p)(id|no|nr|num|number|_?name|_?code)"
    r"|subject|name|order|serial"
)
_FEWEST_TO_JUDGE = 6  # patients; fewer whole numbers may rise or run on by chance
_SERIAL_DIGITS = 5
_TELLING_VALUES = 3  # two patients do not share so many, that no other row has, by chance
_COPIED_SHARE_OF_PIXELS = 0.1


def is_bookkeeping(name: str, has_fractions: bool) -> bool:
    """By the column's name, in whose words PatientID, Patient No. and patient # are alike."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).replace("#", " no")
    words = "_".join(re.findall(r"[^\W_]+", spaced.casefold()))
    return bool(_BOOKKEEPING.fullmatch(words) or (_COUNTER.fullmatch(words) and not has_fractions))


def is_record_number(values: np.ndarray, patient: np.ndarray) -> bool:
    """By the values, under any name: whole numbers that no two patients share, and that follow the table's order, run
    on with few gaps, or are long and of one length."""
    filled = np.isfinite(values)
    values = values[filled]
    patient = patient[filled]
    if (values % 1).any() or (values < 0).any() or len(set(patient)) < _FEWEST_TO_JUDGE:
        return False
    distinct, first_rows, number = np.unique(values, return_index=True, return_inverse=True)
    if (patient != patient[first_rows][number]).any():
        return False
    steps = np.diff(first_rows)
    is_in_order = (steps > 0).all() or (steps < 0).all()
    runs_on = np.median(np.diff(distinct)) == 1
    digits = {len(f"{end:.0f}") for end in (distinct[0], distinct[-1])}
    return bool(is_in_order or runs_on or (len(digits) == 1 and min(digits) >= _SERIAL_DIGITS))


def gives_away(category: np.ndarray, label: np.ndarray) -> bool:
    """Whether every category holds one class only, as a histology column would."""
    filled = category != UNLABELLED
    together = set(zip(category[filled].tolist(), label[filled].tolist(), strict=True))
    return len(together) == len(set(category[filled].tolist()))


def check_patients(table: Table, ids: Mapping[str, np.ndarray]) -> None:
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(ids["patient"].tolist()):
        plain = re.sub(r"(?<!\d)0+(?=\d)|\s", "", name.casefold())
        if (other := spellings.setdefault(plain, name)) != name:
            how = "in upper and in lower case" if other.casefold() == name.casefold() else "in two ways"
            raise InputError(
                f"{table.path} spells a patient {how}: {other!r} and {name!r}. Use one spelling for one patient, and "
                "different names for two."
            )
    owners: dict[str, str] = {}
    for case, patient in zip(ids.get("case", ids["patient"]).tolist(), ids["patient"].tolist(), strict=True):
        if case and owners.setdefault(case, patient) != patient:
            raise InputError(
                f"{table.path} has a duplicate case: {case!r} is of patients {owners[case]!r} and {patient!r}. Give "
                "each case a name of its own."
            )


def check_cases(table: Table, ids: Mapping[str, np.ndarray]) -> None:
    """For a table of lesions, where a reading has one row."""
    if "case" not in ids:
        return
    first_rows: dict[tuple[str, ...], int] = {}
    for row, key in enumerate(zip(*(column.tolist() for column in ids.values()), strict=True)):
        case = str(ids["case"][row])
        if case and first_rows.setdefault(key, row) != row:
            raise InputError(
                f"{table.where(row)} is a duplicate of case {case!r} in row {table.rows[first_rows[key]]}. Remove one, "
                "or tell them apart by case, examiner, reading or visit."
            )


def check_copies(table: Table, values: np.ndarray, patient: np.ndarray, of_pixels: bool) -> None:
    """Refuse the same measurements under two patients. Rows of a few coarse values may well be equal."""
    cells = np.ascontiguousarray(np.nan_to_num(values, nan=np.inf), np.float32)
    whole_rows = cells.view(f"V{cells.itemsize * cells.shape[1]}").ravel()
    _, first_rows, kind = np.unique(whole_rows, return_index=True, return_inverse=True)
    original = first_rows[kind]
    copied = patient != patient[original]
    if not copied.any():
        return
    telling = np.zeros(len(first_rows), int)
    for column in cells[first_rows].T:
        _, value, count = np.unique(column, return_inverse=True, return_counts=True)
        telling += (count[value] == 1) & np.isfinite(column)
    copied &= telling[kind] >= _TELLING_VALUES
    if of_pixels:  # among thousands of dark pixels, a few are alike
        owner = np.unique(patient, return_inverse=True)[1]
        copied &= (np.bincount(owner, copied) / np.bincount(owner))[owner] > _COPIED_SHARE_OF_PIXELS
    if copied.any():
        row = int(copied.argmax())
        raise InputError(
            f"{table.where(row)} of patient {str(patient[row])!r} is a duplicate of row {table.rows[original[row]]} of "
            f"patient {str(patient[original[row]])!r}: the same features under two patients would be both trained on "
            "and tested. Remove one, or give both the same patient."
        )

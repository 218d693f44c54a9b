import csv
import datetime
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ceus_perfusion import InputError
from ceus_perfusion.reading.tables import sheets
from ceus_perfusion.reading.tables.curves import read_curves
from ceus_perfusion.reading.tables.manifest import read_manifest
from ceus_perfusion.reading.tables.table import read_label, read_table
from ceus_perfusion.settings import DEFAULTS
from ceus_perfusion.writing.tables import write_table

CURVES = [["time_s", "lesion", "liver, deep"], [0.0, 1.5, 1200.25], [0.5, -2.125, None], [61.5, 30.0, 4.0]]
FEATURES = [["patient", "label", "area"], ["007", "benign", 12.125], ["7", "malignant", None], ["NA", "benign", 0.5]]
MANIFEST = [
    ["case", "patient", "cine", "roi", "label", "spacing", "exclude"],
    ["a", "007", "in/a.dcm|in/b.dcm", "in/a.png", "benign", 0.125, "3,5-6"],
    ["Müller", "8", "in/c.dcm", "in/c.png", "malignant", None, "1;2"],
]


def saved(path, rows, separator=",", comma=False, encoding="utf-8", title=False, blanks=False, index=False,
          upper=False, xlsx=False, quoting=csv.QUOTE_MINIMAL):  # fmt: skip
    rows = [[name.upper() for name in rows[0]] if upper else rows[0], *rows[1:]]
    rows = [[number - 1 if number else "", *row] for number, row in enumerate(rows)] if index else rows
    rows = [each for row in rows for each in (row, [None] * len(row))] if blanks else rows
    rows = [["Study 4, by Dr. Roe"], ["Time", "14:05"], [], *rows, [], ["Exported on Monday"]] if title else rows
    if xlsx:
        book = openpyxl.Workbook()
        book.active.append(["Read me first"])
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
        book.save(path)
        return path
    text = io.StringIO()
    shown = [
        [str(cell).replace(".", ",") if comma and isinstance(cell, float) else cell for cell in row] for row in rows
    ]
    csv.writer(text, delimiter=separator, quoting=quoting).writerows(shown)
    path.write_bytes(text.getvalue().encode(encoding))
    return path


def typed(folder, text):
    (folder / "t.csv").write_text(text, encoding="utf-8")
    return folder / "t.csv"


HABITS = st.fixed_dictionaries(
    {name: st.booleans() for name in ("comma", "title", "blanks", "index", "upper")}
    | {
        "separator": st.sampled_from(",;\t|"),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
        "xlsx": st.sampled_from([False, False, False, True]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    }
)


@given(HABITS)
def test_curves_read_alike_however_they_were_saved(tmp_path_factory, habits):
    curves = read_curves(saved(tmp_path_factory.mktemp("t") / "t", CURVES, **habits))
    assert [name.lower() for name in curves.values] == CURVES[0][1:]
    np.testing.assert_array_equal([curves.times_s, *curves.values.values()], np.array(CURVES[1:], float).T)


@given(HABITS)
def test_features_read_alike_however_they_were_saved(tmp_path_factory, habits):
    table = read_table(saved(tmp_path_factory.mktemp("t") / "t", FEATURES, **habits))
    assert [name.lower() for name in table.names] == FEATURES[0]
    assert table.text("patient") == ["007", "7", "NA"] and table.labels() == ["benign", "malignant", "benign"]
    assert table.is_numeric("area") and not table.is_numeric("label")
    np.testing.assert_array_equal(table.numbers("area"), [12.125, np.nan, 0.5])


@given(HABITS)
def test_manifests_read_alike_however_they_were_saved(tmp_path_factory, habits):
    folder = tmp_path_factory.mktemp("t")
    first, second = cases = read_manifest(saved(folder / "t", MANIFEST, **habits))
    assert cases == read_manifest(saved(folder / "clean", MANIFEST))
    assert (first.patient, first.cine) == ("007", (folder / "in/a.dcm", folder / "in/b.dcm"))
    assert (first.settings.spacing, first.settings.exclude, second.case) == (0.125, (3, 5, 6), "Müller")


@given(st.lists(st.text("=+-@'\",;\t\n#aé0 ", min_size=1).filter(lambda text: text == text.strip()), min_size=1))
def test_text_survives_our_own_write_and_read(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("t") / "t.csv"
    write_table(path, {"case": texts, "patient": texts, "value": [-1.5] * len(texts)})
    assert read_table(path).text("case") == texts


@pytest.mark.parametrize("text", [
    "a,Time (ms)\n1,0\n2,1500\n3,90000\n",
    "Time [min];a\n0;1\n0,025;2\n1,5;3\n",
    "time,a\n00:00,1\n00:01.5,2\n1:30,3\n",
    "frame,t,a,Shift X,a SD\n-,ms,-,px,-\n1,0,1,0,9\n2,1500,2,0,9\n3,90000,3,0,9\nMean,,2,0,9\n",
    "# time_s a\n0.0e+00 1\n1.5e+00  2\n9.0e+01 3\n",
    '"time_s" "a"\n"1" 0 1\n"2" 1.5 2\n"3" 90 3\n',
    "sep=;\ntime_s;a\n90;3\n1.5;2\n0;1",
])  # fmt: skip
def test_time_is_found_in_any_column_and_unit(text, tmp_path):
    curves = read_curves(typed(tmp_path, text))
    assert curves.times_s == pytest.approx([0, 1.5, 90])
    assert {name: list(values) for name, values in curves.values.items()} == {"a": [1, 2, 3]}


def test_a_workbook_is_read_as_it_shows(tmp_path):
    book = openpyxl.Workbook()
    for row in (["time", "patient"], [datetime.time(0, 0, 1, 500000), 7], [datetime.time(1, 30), 8]):
        book.active.append(row)
    book.active["A2"].number_format, book.active["A3"].number_format = "mm:ss.0", "h:mm"
    book.active["B2"].number_format = "000"
    book.save(tmp_path / "t.xlsx")
    assert list(read_curves(tmp_path / "t.xlsx").times_s) == [1.5, 90]
    assert read_table(tmp_path / "t.xlsx").text("patient") == ["007", "8"]


def test_an_index_saved_twice_by_pandas_is_no_feature(tmp_path):
    pd.DataFrame(FEATURES[1:], columns=FEATURES[0]).to_csv(tmp_path / "t.csv")
    pd.read_csv(tmp_path / "t.csv").reset_index().to_csv(tmp_path / "t.csv")
    assert list(read_table(tmp_path / "t.csv").names) == FEATURES[0]


@pytest.mark.parametrize(("text", "cause"), [
    ("time_s;a\n0;1,234\n1;2,345\n", "row 2, column 'a': '1,234' may be"),
    ("time_s,a\n0,1\n1,2\n2,1o\n", "row 4, column 'a': '1o' is not a number"),
    ("time_s,a\n0,1\n1,2\n2,1_0\n", "'1_0' is not a number"),
    ("time_s,a\n0,1,5\n1,2,5\n", "row 2 has 3 cells"),
    ("time,a\n0,1\n100,2\n200,3\n", "may be ms"),
    ("time_s,a\n0,1\n,2\n2,3\n", "row 3.*no time"),
    ("time_s,a\n0,1\n1,2\n0,3\n1,4\n", "starts again"),
    ("time_s,a,A\n0,1,2\n", "same name"),
    ("frame,a\n0,1\n", "no column of times"),
    ("0,1\n1,2\n", "header|no column of times"),
    ('time_s,a\n0,"1\n1,2\n', "never closed"),
    ("time_s,a,b\n0,1,2\n1,2,3\n2,3", "cut short"),
    ("time_s,a\n", "no rows"),
])  # fmt: skip
def test_what_is_ambiguous_is_refused_by_its_cause(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read_curves(typed(tmp_path, text))


def test_other_cells_settle_whether_a_mark_groups_thousands(tmp_path):
    assert list(read_table(typed(tmp_path, "case;a;b\nx;1.234;0,5\ny;2;1\n")).numbers("a")) == [1234, 2]
    assert list(read_table(typed(tmp_path, 'case,a\nx,"1,234"\ny,"1,234.5"\n')).numbers("a")) == [1234, 1234.5]


def test_a_table_past_the_limit_or_in_another_encoding_is_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="CSV UTF-8"):
        read_table(saved(tmp_path / "t", MANIFEST, encoding="cp1252"))
    with pytest.raises(InputError, match="limit"):
        read_table(typed(tmp_path, "case" + ",a" * 20_000))
    monkeypatch.setattr(sheets, "MAX_ROWS", 2)
    with pytest.raises(InputError, match="limit"):
        read_table(saved(tmp_path / "t", FEATURES))


def test_labels_are_read_as_people_type_them():
    assert {read_label(cell) for cell in ("B", "Benign ", "0", "0.0")} == {"benign"}
    assert {read_label(cell) for cell in ("m", "MALIGNANT", "1", "1,0")} == {"malignant"}
    assert read_label("") is None
    with pytest.raises(InputError, match="'2'"):
        read_label("2")


def test_a_cell_beats_an_option_and_windows_paths_are_found(tmp_path):
    (tmp_path / "Scans").mkdir()
    (tmp_path / "Scans" / "a.dcm").touch()
    text = "Case,Patient,Cine,ROI,Dynamic range (dB),times,motion,notes\n"
    text += "a,1,scans\\A.DCM,m.png,60,t.csv,none,x\nb,2,b,m.png\n"
    first, second = read_manifest(typed(tmp_path, text), DEFAULTS.updated(dynamic_range=40, fps=5))
    assert first.cine[0].samefile(tmp_path / "Scans" / "a.dcm")
    assert first.settings == DEFAULTS.updated(dynamic_range=60, times=tmp_path / "t.csv", motion="none")
    assert second.settings == DEFAULTS.updated(dynamic_range=40, fps=5)


def test_all_problems_of_a_manifest_come_in_one_message(tmp_path):
    text = "case,patient,cine,roi,label,fps\na,1,a,m,malignent,\nA,,a,m,B,\nb,1,a,,B,fast\n"
    with pytest.raises(
        InputError, match=r"(?s)5 problems.*'malignent'.*patient is empty.*duplicate of row 2.*no roi.*--fps"
    ):
        read_manifest(typed(tmp_path, text))
    with pytest.raises(InputError, match="Name it dynamic_range"):
        read_manifest(typed(tmp_path, "case,patient,cine,roi,dynamic_rnge\na,1,a,m,60\n"))


def test_real_exports_give_their_curves_and_nothing_else(real_data):
    qlab = read_curves(real_data / "curves/qlab_high.xls")
    assert qlab.units == {"ROI 1 Echo Mean(dB)": "dB"} and list(qlab.times_s) == [0, 0.58, 1.58, 2.58, 3.58]
    assert len(qlab.values) == 1 and "CONCENTRATION" not in repr(qlab)
    assert list(read_curves(real_data / "curves/replenishment.csv").values) == ["ROI 1", "ROI 2"]
    thyroid = read_curves(real_data / "curves/thyroid_bolus.csv")
    assert thyroid.times_s[thyroid.values["nodule"].argmax()] == 8.1
    assert len(read_manifest(real_data / "breast-bmode/manifest.csv")) == 124


def test_a_data_frame_reads_like_its_file():
    frame = pd.DataFrame(FEATURES[1:], columns=FEATURES[0]).assign(note="0,5", age=[61.0, np.nan, 70.0])
    table = read_table(frame.set_index("patient"))
    assert table.names == ("patient", "label", "area", "note", "age")
    assert table.text("patient") == ["007", "7", "NA"] and table.text("age") == ["61", "", "70"]
    np.testing.assert_array_equal(table.numbers("area"), [12.125, np.nan, 0.5])

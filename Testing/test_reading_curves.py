"""Tables of curves and of frame times: nothing else is taken for time, and no column goes without a word."""

import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from ceus_perfusion import InputError
from ceus_perfusion.reading.tables import text, workbook
from ceus_perfusion.reading.tables.curves import read_curves
from ceus_perfusion.reading.tables.times import read_timed_table

TIMES = np.arange(0, 30, 0.5)
NOISE = np.random.default_rng(0).normal(0, 1, (2, len(TIMES)))
FIRST = (10 + 80 * np.exp(-(((TIMES - 10) / 5) ** 2)) + NOISE[0]).round(2)
SECOND = (10 + 40 * np.exp(-(((TIMES - 18) / 7) ** 2)) + NOISE[1]).round(2)
FRAMES = np.arange(len(TIMES))


@pytest.fixture
def saved(tmp_path):
    def save(content, **options):
        if isinstance(content, str):
            (tmp_path / "t.csv").write_text(content, encoding="utf-8")
        else:
            pd.DataFrame(content).to_csv(tmp_path / "t.csv", **{"index": False} | options)
        return tmp_path / "t.csv"

    return save


def stacked(column="roi", names=(1, 2), delay_s=0.0):
    parts = zip(names, (TIMES, TIMES + delay_s), (FIRST, SECOND), strict=True)
    return pd.concat(pd.DataFrame({"time_s": times, column: name, "value": values}) for name, times, values in parts)


def assert_curves(read, expected):
    assert list(read.values) == list(expected)
    np.testing.assert_allclose([read.times_s, *read.values.values()], [TIMES, *expected.values()])


@pytest.mark.parametrize("order", ["time_s", "roi", "value"])
@pytest.mark.parametrize(("names", "expected"), [((1, 2), ("roi 1", "roi 2")), (("mass", "liver"), ("mass", "liver"))])
def test_a_long_table_gives_each_roi_its_curve(saved, order, names, expected):
    read = read_curves(saved(stacked(names=names).sort_values(order, kind="stable"), index=True))
    np.testing.assert_array_equal([read.times_s, *map(read.values.get, expected)], [TIMES, FIRST, SECOND])
    assert len(read.values) == 2 and not read.warnings


def test_the_column_that_tells_rois_apart_may_have_any_name(saved):
    table = stacked("Bereich", (10, 20)).assign(frame=np.tile(FRAMES, 2)).rename(columns={"value": "Mean (dB)"})
    read = read_curves(saved(table))
    assert_curves(read, {"Bereich 10": FIRST, "Bereich 20": SECOND})
    assert set(read.units.values()) == {"dB"}


def test_a_long_table_may_hold_several_patients_and_measures(saved):
    table = pd.concat([stacked().assign(patient="a"), stacked().assign(patient="b")]).eval("most = 2 * value")
    read = read_curves(saved(table))
    assert len(read.values) == 8
    np.testing.assert_array_equal(read.values["b roi 2 most"], 2 * SECOND)


def test_an_rois_name_may_be_typed_in_any_letter_case_and_with_accents_apart(saved):
    names = ["L\u00e4sion", "l\u00e4sion", "La\u0308sion"] * 20
    assert_curves(read_curves(saved(stacked(names=(names, "liver")))), {"L\u00e4sion": FIRST, "liver": SECOND})


def test_a_column_of_phases_does_not_cut_a_curve(saved):
    times = [*TIMES[:30], *TIMES[29:-1]]
    read = read_curves(saved({"time_s": times, "phase": ["early"] * 30 + ["late"] * 30, "a": FIRST}))
    assert {name: list(curve) for name, curve in read.values.items()} == {"a": list(FIRST)}


def test_a_curve_called_mean_is_no_row_of_totals(saved):
    table = stacked(names=("max", "mean"))[["roi", "time_s", "value"]]
    for rows in (table, table.sort_values("time_s", kind="stable")):
        assert_curves(read_curves(saved(rows)), {"max": FIRST, "mean": SECOND})


def test_an_id_that_never_changes_is_no_curve(saved):
    assert_curves(read_curves(saved(stacked()[:60])), {"value": FIRST})


@pytest.mark.parametrize(("column", "names"), [("roi", (1, 2)), ("Bereich", ("roi 1", "roi 2"))])
def test_rois_that_were_sampled_in_turn_stay_apart(saved, column, names):
    read = read_curves(saved(stacked(column, names, delay_s=0.25).sort_values("time_s")))
    np.testing.assert_array_equal([read.values["roi 1"][::2], read.values["roi 2"][1::2]], [FIRST, SECOND])
    assert np.isnan(read.values["roi 1"][1::2]).all()


@pytest.mark.parametrize(("table", "cause"), [
    (stacked().drop(columns="roi").sort_values("time_s"), "time repeats"),
    (stacked(delay_s=0.25).drop(columns="roi"), "time starts again"),
    (stacked(names=(["mass."] + ["mass"] * 59, "liver")), "row 2: few rows are of 'mass.'"),
    ({"frame": FRAMES, "a": FIRST}, "no column of times"),
    ({"": FRAMES, "a": FIRST}, "no column of times"),
    ({"t": FRAMES + 1, "a": FIRST}, "may be frame numbers"),
    ({"Time point": FRAMES * 2, "a": FIRST}, "may be frame numbers"),
    ({"frame": FRAMES * 5, "time": FRAMES * 5, "a": FIRST}, "may be frame numbers"),
    ({"Time (frames)": FRAMES, "a": FIRST}, "not in s, ms or min"),
    ({"Time (h)": TIMES / 3600, "a": FIRST}, "not in s, ms or min"),
    ({"Time (min:sec)": TIMES / 100, "a": FIRST}, "not in s, ms or min"),
    ({"Time": TIMES / 60, "a": FIRST}, "may be minutes"),
    ({"Frame time (ms)": np.full(len(TIMES), 33.3), "a": FIRST}, "same in every row"),
    ({"time_s": [*TIMES[:50], *[None] * 10], "a": FIRST}, "row 52.*no time"),
    ({"time_s": TIMES, "a": FIRST, "time_s.1": 2 * TIMES, "b": SECOND}, "different times"),
    ({"time_s": TIMES, "a": FIRST, "": SECOND.round().astype(int)}, "column 3 holds numbers and has no name"),
    ("Time,a\n00:00:00,1\n00:01:00,2\n00:02:00,3\n", "may not be mm:ss"),
    ("Time (mm:ss:ff),a\n00:00:00,1\n00:00:15,2\n00:01:00,3\n", "may not be mm:ss"),
    ("Time (hh:mm),a\n14:00,1\n14:01,2\n", "may not be mm:ss"),
    ("time_s,0,1,2\na,5,6,7\n", "times along a row"),
    ("time_s a b\n0 1 2\n1 3\n2 3 4\n", "row 3 has 2 cells"),
    ("time_s;a\n0;987\n1;1.234\n", "decimal or thousands"),
    ("time_s,a\n0,1\n1,2\n----,----\ntime_s,b\n0,3\n1,4\n", "second table, at row 6"),
])  # fmt: skip
def test_what_is_no_time_or_no_single_curve_is_refused_by_its_cause(saved, table, cause):
    with pytest.raises(InputError, match=cause):
        read_curves(saved(table))


@pytest.mark.parametrize("name", ["Index lesion", "T", "S", "Frame ROI", "Pixels mean", "y", "ROI", "Min", "US",
                                  "Baseline", "Sample", "Time-averaged", "Second", "Shift lesion", "n"])  # fmt: skip
@pytest.mark.parametrize("place", [0, 2])
def test_a_curve_may_have_an_unlucky_name(saved, name, place):
    table = pd.DataFrame({"Time": TIMES, "normal": SECOND})
    table.insert(place, name, FIRST)
    assert_curves(read_curves(saved(table)), dict(table.drop(columns="Time").items()))


def test_a_smooth_rising_curve_called_t_is_no_clock(saved):
    rising = 1 - np.exp(-TIMES / 4)
    assert_curves(read_curves(saved({"T": rising, "Time (s)": TIMES})), {"T": rising})


def test_each_column_that_is_left_out_is_named_unless_it_only_counts_or_flags(saved):
    named = {"SE": SECOND, "Shift X": NOISE[0], "notes": "x", "spare": None, "index": SECOND.astype(int),
             "Bild": FRAMES + 7, "Clip time (ms)": 1000 * TIMES}  # fmt: skip
    read = read_curves(saved({"Frame no.": 2 * FRAMES, "used": 1, "time_s": TIMES, "a": FIRST} | named))
    assert_curves(read, {"a": FIRST})
    warnings = " ".join(read.warnings)
    assert [name for name in named if repr(name) not in warnings] == []
    assert "Frame" not in warnings and "used" not in warnings


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(("name", "per_s"), [("Time (s)", 1), ("time [ms]", 1000), ("Time since injection (s)", 1),
                                             ("时间(s)", 1), ("Time after 2 min (sec)", 1)])  # fmt: skip
def test_frame_times_are_found_with_or_without_frame_numbers(saved, separator, name, per_s):
    for table in ({name: TIMES * per_s}, {"Frame": FRAMES, name: TIMES * per_s}):
        np.testing.assert_array_equal(read_timed_table(saved(table, sep=separator)).times_s, TIMES)


def test_frame_numbers_never_stand_in_for_an_empty_time_column(saved):
    with pytest.raises(InputError, match="'time_s' holds no times"):
        read_timed_table(saved({"frame": FRAMES, "time_s": None}))


@pytest.mark.parametrize("content", [
    "Time (s)  a\n0  1\n1.5  2\n90  3\n",
    "| time_s | a |\n|---|---|\n| 0 | 1 |\n| 1.5 | 2 |\n| 90 | 3 |\n",
    "time_s,a\n0,1\n----,----\n1.5,2\n90,3\n",
    "Time since injection,a\ns,-\n0,1\n1.5,2\n90,3\n",
    "Time, s;a\n0;1\n1,5;2\n90;3\nMax;3\n",
    "ROI,Time to peak (s),Rise time (s)\n1,12,5\n\ntime_s,a\n0,1\n1.5,2\n90,3\n",
])  # fmt: skip
def test_the_table_is_found_as_people_type_it(saved, content):
    read = read_curves(saved(content))
    assert (list(read.times_s), list(read.values), list(read.values["a"])) == ([0, 1.5, 90], ["a"], [1, 2, 3])


def test_a_coarse_clock_is_taken_where_frames_are_numbered(saved):
    read = read_curves(saved({"frame": FRAMES, "time_s": TIMES // 1, "a": FIRST}))
    assert list(read.values["a"]) == list(FIRST) and "repeat" in read.warnings[0]


def test_a_data_frame_may_have_its_times_as_its_index():
    frame = pd.DataFrame({"a": FIRST}, index=pd.to_timedelta(TIMES, "s").rename("time"))
    assert_curves(read_curves(frame), {"a": FIRST})
    with pytest.raises(InputError, match="no column of times"):
        read_curves(frame.reset_index(drop=True))


def test_a_workbook_with_curves_on_two_sheets_is_refused_until_one_is_hidden(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        for title, curve in (("before", FIRST), ("after", SECOND)):
            pd.DataFrame({"time_s": TIMES, "a": curve}).to_excel(book, sheet_name=title)
    with pytest.raises(InputError, match="'before' and 'after'"):
        read_curves(tmp_path / "t.xlsx")
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    book["before"].sheet_state = "hidden"
    book.save(tmp_path / "t.xlsx")
    assert_curves(read_curves(tmp_path / "t.xlsx"), {"a": SECOND})


def test_a_workbooks_numbers_are_not_read_by_the_decimal_mark_of_its_text(tmp_path):
    pd.DataFrame({"time_s": [0, 1], "a": [1.234, 2.345], "b": ["0,5", "1,5"]}).to_excel(tmp_path / "t.xlsx")
    assert list(read_curves(tmp_path / "t.xlsx").values["a"]) == [1.234, 2.345]


@pytest.mark.parametrize(("rows", "limit"), [
    pytest.param(b"<row>" + b"<c><v>1</v></c>" * 100_000 + b"</row>", "10,000 columns", id="wide"),
    pytest.param(b"<row></row>" * 600_000 * 2, "1,048,576 rows", id="long"),
])  # fmt: skip
def test_an_oversized_workbook_is_refused_before_it_is_parsed(tmp_path, monkeypatch, rows, limit):
    pd.DataFrame({"time_s": TIMES, "a": FIRST}).to_excel(tmp_path / "small.xlsx")
    with zipfile.ZipFile(tmp_path / "small.xlsx") as small, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as large:
        for name in small.namelist():
            large.writestr(name, small.read(name).replace(b"</sheetData>", rows + b"</sheetData>"))
    monkeypatch.delattr(openpyxl, "load_workbook")
    with pytest.raises(InputError, match=limit):
        read_curves(tmp_path / "t.xlsx")
    monkeypatch.setattr(workbook, "MAX_WORKBOOK_BYTES", 2**20)
    with pytest.raises(InputError, match="unpacked workbook; the limit is 1"):
        read_curves(tmp_path / "t.xlsx")


def test_oversized_text_is_refused_after_its_head_but_empty_rows_do_not_count(saved, monkeypatch):
    parsed, rows = [], text._rows
    monkeypatch.setattr(text, "_rows", lambda *how: (parsed.append(row) or row for row in rows(*how)))
    with pytest.raises(InputError, match="5,000,000 rows"):
        read_curves(saved("time_s,a\n" + "1,2\n" * 5_000_001))
    assert max(row.number for row in parsed) < 1000
    monkeypatch.setattr("ceus_perfusion.reading.tables.sheets.MAX_CELLS", 1000)
    assert list(read_curves(saved("time_s,a\n0,1\n1,2\n" + ",\n" * 1000)).values["a"]) == [1, 2]


def test_frame_times_are_read_without_pandas(saved):
    code = "import sys, ceus_perfusion.reading.tables.times as t; t.read_timed_table(sys.argv[1]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, saved({"time_s": TIMES})], capture_output=True, check=True)
    assert b"pandas" not in done.stdout.split()

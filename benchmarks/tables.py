"""How soon, and in how much memory, oversized tables are refused; and how fast a large one is read. For Unix."""

import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import openpyxl

READ = "import sys; from ceus_perfusion.reading.tables.table import read_table; read_table(sys.argv[1]).numbers('a0')"


def text(path: Path, columns: int, rows: int, cell: str = "1") -> None:
    with path.open("w") as file:
        file.write(",".join(["time_s", "case", *(f"a{place}" for place in range(columns - 2))]) + "\n")
        line = ",".join([cell] * columns) + "\n"
        for _ in range(100):
            file.write(line * (rows // 100))


def workbook(path: Path, columns: int, rows_xml: bytes, repeats: int) -> None:
    book = openpyxl.Workbook()
    book.active.append(["time_s", *(f"a{place}" for place in range(columns - 1))])
    book.active.append([1] * columns)
    book.save(path.with_name("small.xlsx"))
    with (
        zipfile.ZipFile(path.with_name("small.xlsx")) as small,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as big,
    ):
        for name in small.namelist():
            before, end, after = small.read(name).partition(b"</sheetData>")
            with big.open(name, "w") as member:
                member.write(before)
                for _ in range(repeats if end else 0):
                    member.write(rows_xml)
                member.write(end + after)


def measure(title: str, *arguments: object) -> None:
    child = subprocess.Popen([sys.executable, *map(str, arguments)], stderr=subprocess.PIPE, text=True)
    message = child.stderr.read().strip().rpartition("table ")[2] if child.stderr else ""
    usage = os.wait4(child.pid, 0)[2]
    print(f"{title:44}{usage.ru_utime + usage.ru_stime:5.1f} s of CPU {usage.ru_maxrss // 1024:5} MB  {message[:70]}")


CELL = b"<c><v>1</v></c>"
OVERSIZED = {
    "text, 6 million rows": lambda path: text(path, 3, 6_000_000),
    "text, 100,000 columns": lambda path: text(path, 100_000, 100),
    "text, 9,000 columns by 6,000 rows": lambda path: text(path, 9000, 6000),
    "text, 55 million cells in 990 MB": lambda path: text(path, 50, 1_100_000, "0.123456789012345"),
    "workbook, a row of 4 million cells": lambda path: workbook(path, 2, b"<row>" + CELL * 4_000_000 + b"</row>", 1),
    "workbook, 5 million rows": lambda path: workbook(path, 2, (b"<row>" + CELL + b"</row>") * 1000, 5000),
    "workbook, 9,000 columns by 10,000 rows": lambda path: workbook(path, 9000, b"<row>" + CELL + b"</row>", 10_000),
    "workbook, 300 MB unpacked": lambda path: workbook(path, 2, b"<row>" + CELL * 1000 + b"</row>", 20_000),
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "table"
        for title, write in OVERSIZED.items():
            write(table)
            measure(title, "-m", "ceus_perfusion", "fit", table, "--out", Path(folder) / "out")
        text(table, 40, 100_000, "0.123456")
        measure("read 100,000 rows of 40 columns", "-c", READ, table)

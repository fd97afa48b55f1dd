"""Workbooks and compressed text."""

import bz2
import gzip
import io
import lzma
import zipfile
from datetime import datetime, timedelta

import openpyxl
import pyarrow as pa
import pytest

from resweep_core.errors import InputError
from resweep_core.io import limits
from tests.data.tables import next_times, read, select
from tests.data.test_text_files import CLEAN


def zipped(*contents):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for at, content in enumerate(contents):
            archive.writestr(f"data/{at}.csv", content)
    return buffer.getvalue()


def workbook(**sheets):
    """Each sheet is a dict from a cell's reference to its value."""
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for reference, value in cells.items():
            sheet[reference] = value
    book.save(buffer)
    return buffer.getvalue()


def zstd(content):
    return pa.compress(content, "zstd", asbytes=True)


PACKERS = [gzip.compress, bz2.compress, lzma.compress, zstd, zipped]


@pytest.mark.parametrize("pack", PACKERS)
def test_compressed_text_is_the_same_table(pack):
    assert read(pack(CLEAN.encode())) == read(CLEAN)
    with pytest.raises(InputError, match="damaged"):
        read(pack(CLEAN.encode())[:-20])


@pytest.mark.parametrize("pack", PACKERS)
def test_what_unpacks_past_the_limit_is_refused(monkeypatch, pack):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10_000)
    with pytest.raises(InputError, match="unpacked, the file is too large"):
        read(pack(b"1.5\n" * 10_000))


def test_an_archive_of_several_files_is_refused():
    with pytest.raises(InputError, match="holds 2 files"):
        read(zipped(CLEAN, CLEAN))


def test_a_sheets_table_is_found_below_its_title_and_keeps_its_row_numbers():
    cells = {"B2": "Readings of May", "B4": "when", "C4": "flow"}
    for at, flow in enumerate([1.234, 987, "#DIV/0!", 0.1 + 0.2]):
        cells |= {f"B{5 + at}": datetime(2024, 5, 1 + at // 2, at % 2 * 12), f"C{5 + at}": flow}
    content = workbook(empty={}, may=cells, other={"A1": 5, "A2": None, "A3": 7, "A4": 6})
    table = read(content)
    assert (table.names, table.lines.tolist()) == (("when", "flow"), [5, 6, 7, 8])
    assert "Read sheet 'may'" in table.notes[0]
    dataset = select(table, missing=["text"])
    assert dataset.values[:, 0] == pytest.approx([1.234, 987, float("nan"), 0.3], nan_ok=True)
    assert next_times(dataset) == ["2024-05-03 00:00:00", "2024-05-03 12:00:00"]
    assert read(content, sheet="other").rows == read(content, sheet=2).rows == 4
    with pytest.raises(
        InputError, match="no sheet 'june' with cells; the workbook has 'empty', 'may'"
    ):
        read(content, sheet="june")


def test_a_small_workbook_with_a_cell_in_the_far_corner_is_refused():
    with pytest.raises(InputError, match="too large"):
        read(workbook(sheet={"A1": 1, "BXX1000000": 2}))


def test_a_hidden_sheet_is_read_only_on_request_and_durations_are_seconds():
    hours = {f"A{n}": timedelta(hours=10 * n) for n in range(1, 5)}
    content = workbook(hidden={"A1": 5, "A2": 7, "A3": 6}, shown=hours)
    assert read(content).values[:, 0].tolist() == [36_000, 72_000, 108_000, 144_000]
    assert read(content, sheet=0).values[:, 0].tolist() == [5, 7, 6]

import os
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resweep_core.errors import InputError
from resweep_core.io import limits
from resweep_core.io.reading import read_table
from tests.cli.commands import resweep
from tests.data.tables import describe, next_times, read, select

CLEAN = """\
date,site,temp,load
2024-01-11,North Bay,-1.5,1200.25
2024-01-12,North Bay,0,980
2024-01-13,North Bay,2.75,1410.5
2024-01-14,North Bay,-3.25,1033
"""
VALUES = [[-1.5, 1200.25], [0, 980], [2.75, 1410.5], [-3.25, 1033]]
HEADER, *ROWS = CLEAN.splitlines()
SEMICOLONS = CLEAN.replace(",", ";")


def lines(*texts):
    return "\n".join(texts) + "\n"


def dated(spelling):
    return re.sub(r"2024-01-(\d\d)", spelling, CLEAN)


SAVED_OTHERWISE = {
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "blanks": CLEAN.replace("North Bay", '"North Bay"').replace(",", " \t  "),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace(";1", ";1."),
    "thousands commas": re.sub(r",1(\d{3}.*)", r',"1,\1"', CLEAN),
    "typographic minus": CLEAN.replace(",-", ",−"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r").rstrip(),
    "all quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN).replace(",", ", "),
    "capitals": CLEAN.upper(),
    "title": "Readings of January\n\n" + CLEAN,
    "padded title": "Readings,,,\n,,,\n" + CLEAN,
    "export details": "Exported,2024-02-01\nRows,4\n" + CLEAN,
    "comments": "# made, by; a logger\n#\n" + CLEAN,
    "commented header": "# " + CLEAN,
    "units": lines(HEADER, "yyyy-mm-dd,-,°C,kW", *ROWS),
    "groups": lines("where,,what,", HEADER, *ROWS),
    "line break in a name": CLEAN.replace("site", '"site\nname"'),
    "line break in a cell": CLEAN.replace("North Bay", '"North\nBay"', 1),
    "inch marks": CLEAN.replace("North Bay", '5" gauge'),
    "empty rows": lines(HEADER, ROWS[0], "", "  ", ",,,", *ROWS[1:], ",,,", ""),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "separator after rows only": lines(HEADER, *(row + "," for row in ROWS)),
    "footer": CLEAN + "\nReadings at North Bay, January 2024\n\n",
    "totals": CLEAN + "Total,,-2,4623.75\n",
    "newest first": lines(HEADER, *ROWS[::-1]),
    "shuffled": lines(HEADER, ROWS[0], ROWS[2], ROWS[1], ROWS[3]),
    "day first": dated(r"\1.01.2024"),
    "month first": dated(r"1/\1/24"),
    "month name": dated(r'"January \1, 2024"'),
    "packed date": dated(r"202401\1"),
    "with a time": dated(r"\1/01/2024 6:30 PM"),
    "tabs and a time": dated(r"2024-01-\1 06:30").replace("North ", "").replace(",", "\t"),
    "with a zone": dated(r"2024-01-\1T06:30:00+01:00"),
}


@pytest.mark.parametrize("text", SAVED_OTHERWISE.values(), ids=SAVED_OTHERWISE)
def test_a_file_saved_otherwise_reads_the_same(text):
    table = read(text)
    assert len(table.names) == 4
    assert select(table).calendar.phrase == "1 day"
    assert [name.lower() for name in select(table).names] == ["temp", "load"]
    assert select(table).values.tolist() == VALUES


@pytest.mark.parametrize(
    ("text", "names", "values"),
    [
        ("86 \n 141 \n  95 \n", ("0",), [[86], [141], [95]]),
        ("1749;  96.7\n1750; 104.3\n", ("0", "1"), [[1749, 96.7], [1750, 104.3]]),
        ("# one two three\n 1   2.5\n 3   4.5\n", ("0", "1"), [[1, 2.5], [3, 4.5]]),
        ("1,5 2,5\n3,5 4\n", ("0", "1"), [[1.5, 2.5], [3.5, 4]]),
        ("temp\n13,6\n14\n12,25\n", ("temp",), [[13.6], [14], [12.25]]),
        ("on,x\nTRUE,2\nFALSE,1\n", ("on", "x"), [[1, 2], [0, 1]]),
        ("a,b\n13,6\n12,25\n", ("a", "b"), [[13, 6], [12, 25]]),
        ('Report\n""\nx\nNaN\n1\n""\n2\n', ("x",), [[np.nan], [1], [np.nan], [2]]),
        (",0,1\n0,0.5,1.5\n1,2.5,3.5\n", ("0", "0 (1)", "1"), [[0, 0.5, 1.5], [1, 2.5, 3.5]]),
        ("time,1,2\n0.5,7,3\n0.7,2,9\n", ("time", "1", "2"), [[0.5, 7, 3], [0.7, 2, 9]]),
        (
            "inf,1.5,2.5\n1,2,3\n4,5,6\n",
            ("0", "1", "2"),
            [[np.nan, 1.5, 2.5], [1, 2, 3], [4, 5, 6]],
        ),
        ("x\n0.1234567890123456789\n1e-3\n", ("x",), [[0.1234567890123456789], [0.001]]),
    ],
)
def test_the_first_row_is_a_header_only_if_it_is_one(text, names, values):
    table = read(text)
    assert table.names == names
    np.testing.assert_array_equal(table.values, values)


def test_a_loggers_file_is_described():
    text = (
        "Date;Time;CO;T;;\r\n10/03/2004;22.00.00;2,6;-200;;\r\n10/03/2004;23.00.00;-200,0;-1,5;;\r\n"
        "11/03/2004;00.00.00;2;4,5;;\r\n13/03/2004;00.00.00;3,2;6;;\r\n;;;;;\r\n;;;;;\r\n"
    )
    document = describe(read(text), missing=[-200])
    assert document["rows"] == 4
    assert [tuple(column.values()) for column in document["columns"]] == [
        ("Date", "date", 0, "2004-03-10", "2004-03-13", None),
        ("Time", "date", 0, "22:00:00", "00:00:00", None),
        ("CO", "number", 1, 2.6, 3.2, pytest.approx(2.6)),
        ("T", "number", 1, -1.5, 6, pytest.approx(3)),
    ]


def test_a_time_with_points_may_stand_before_its_date():
    table = read("at;on;x\n22.00.00;10/03/2004;1\n23.00.00;10/03/2004;5\n00.00.00;11/03/2004;2\n")
    assert next_times(select(table), 1) == ["11/03/2004 01.00.00"]


def test_what_is_skipped_is_said():
    notes = " ".join(read(lines("Title", "", HEADER, ROWS[0], "", *ROWS[1:], "The end")).notes)
    assert "line 1 ('Title'), line 9 ('The end')" in notes
    assert "first: line 5" in notes


def test_dates_that_fit_two_orders_take_the_even_one_or_say_so():
    months = [
        f"01/{month:02}/{year},{month % 5}" for year in (2020, 2021) for month in range(1, 13)
    ]
    assert next_times(select(read(lines("d,x", *months)))) == ["01/01/2022", "01/02/2022"]
    assert not read(lines("d,x", *months)).notes
    assert "month, day, year fits as well" in read(lines("d,x", *months[:5])).notes[0]


def test_a_name_in_another_encoding_loses_no_number():
    table = read_table("T °C;p\n1,5;2\n2,5;1\n".encode("cp1252"))
    assert table.names == ("T \\xb0C", "p")
    assert table.values.tolist() == [[1.5, 2], [2.5, 1]]
    assert "not UTF-8" in table.notes[0]
    assert not read_table("T °C;p\n1,5;2\n2,5;1\n".encode()).notes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        (HEADER, "no rows of numbers"),
        (CLEAN.replace(",load", ""), "line 1 has 3 names, but the rows from line 2 on have 4"),
        (CLEAN.replace("load", "load,more"), "line 1 has 5 names"),
        (CLEAN.replace(",980", ""), "line 3 has 3 cells, and most have 4"),
        (CLEAN.replace(",1200.25", ""), "line 2 has 3 cells"),
        (CLEAN + "2024-01-15,Nor", "line 6 has 2 cells"),
        (CLEAN.replace("2.75", "2,75"), "line 4 has 5 cells"),
        (CLEAN.replace(",980", ',"980'), "line 3 opens a quotation mark"),
        (CLEAN.replace("2024-01-12", "2024-13-32"), "line 3 has no date"),
        (CLEAN + ",,-2,4623.75\n", "line 6 has no date"),
        ("a;b\n1,234;5\n2,345;6\n", "'1,234' at line 2 may be a fraction"),
        ("a;b\n1.234;5\n987;6\n", "'1.234' at line 2 may be a fraction"),
        ("a;b\n1,234;5,5\n987;6\n", "'1,234' at line 2 may be a fraction"),
        ("1," * 60_000, "line 1 is longer"),
        ("1," * 2_500 + "1\n", "2,501 columns"),
        ("x\n11\n12\0\0\0" + "14\n15\n", "line 3 holds a zero byte"),
        ("PK\x03\x04", "damaged"),
        (CLEAN.encode("utf-16").decode("latin-1"), "give utf-16 as its `encoding`"),
    ],
    ids=lambda case: case[:30],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        select(read(text))


@pytest.mark.parametrize(
    ("limit", "size"), [("MAX_FILE_BYTES", 999), ("MAX_ROWS", 999), ("MAX_CELLS", 1999)]
)
def test_a_file_past_a_limit_is_refused(monkeypatch, limit, size):
    monkeypatch.setattr(limits, limit, size)
    with pytest.raises(InputError, match="the limit is"):
        read("1;2\n" * 1000)


PIECES = st.sampled_from(
    [*'\n\n\n,,;\t "#-.:0112x', "1.5", "NaN", "2024-01-31", "1e999", "t", "\r", "é"]
)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(PIECES, max_size=40))
def test_any_text_is_read_or_refused(pieces):
    try:
        table = read("".join(pieces))
        selection = select(table, missing=["text"])
    except InputError:
        return
    assert describe(table)["rows"] == len(table.lines) <= len(selection.values)
    assert not np.isinf(selection.values).any()


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("x\n\n1.5\n\n\n2\n3\n# note\n4\n\n\n", [1.5, np.nan, np.nan, 2, 3, 4]),
        ("x\n\n1.5\n\n2\n\n\n\n3\n\n", [1.5, 2, np.nan, 3]),
        ("x,y\n1.5,1\n\n2,7\n3,2\n", [1.5, 2, 3]),
    ],
)
def test_a_blank_line_amid_a_single_column_is_a_missing_step(text, values):
    np.testing.assert_array_equal(select(read(text), ["x"]).values[:, 0], values)


@pytest.mark.parametrize(
    ("content", "options", "names", "values"),
    [
        (b"a;b\n1,234;5\n2,345;6\n", {"decimal": ","}, ("a", "b"), [[1.234, 5], [2.345, 6]]),
        (b"a;b\n1,234;5\n2,345;6\n", {"decimal": "."}, ("a", "b"), [[1234, 5], [2345, 6]]),
        (b"13,6\n12,25\n", {"decimal": ","}, ("0",), [[13.6], [12.25]]),
        (b"a^b\n1^5\n2^6\n", {"separator": "^"}, ("a", "b"), [[1, 5], [2, 6]]),
        ("°C\n1\n2\n".encode("cp1252"), {"encoding": "cp1252"}, ("°C",), [[1], [2]]),
        ("°C\n1\n2\n".encode("utf-16"), {"encoding": "utf-16"}, ("°C",), [[1], [2]]),
    ],
)
def test_an_option_settles_what_the_file_leaves_open(content, options, names, values):
    table = read(content, **options)
    assert (table.names, table.values.tolist()) == (names, values)


@pytest.mark.parametrize(
    ("dates", "date_format", "following"),
    [
        (["01/02/2024", "01/03/2024"], "%m/%d/%Y", "2024-01-04"),
        (["01/02/2024", "01/03/2024"], "%d/%m/%Y", "2024-04-01"),
        (["2024年1月30日", "2024年1月31日"], "%Y年%m月%d日", "2024-02-01"),
        (["2024/1/1 0h +0900", "2024/1/2 0h +0900"], "%Y/%m/%d %Hh %z", "2024-01-03 00:00+09:00"),
    ],
)
def test_dates_are_read_in_the_format_that_is_given(dates, date_format, following):
    dataset = select(
        read(lines("d,x", f"{dates[0]},1.5", f"{dates[1]},2"), date_format=date_format)
    )
    assert dataset.calendar.times(dataset.origins + 2)[0] == pd.Timestamp(following)


@pytest.mark.parametrize(
    "options", [{"encoding": "rot13"}, {"date_format": "%d.%m.%Y"}, {"date_format": "%Q"}]
)
def test_an_option_that_does_not_fit_is_refused_by_name(options):
    with pytest.raises(InputError) as refusal:
        read(CLEAN, **options)
    assert [refusal.value.path] == list(options)


@pytest.mark.parametrize("separator", [",", ";", "|", "\t"])
@pytest.mark.parametrize("labels", [["dry"], ["Room 12"], ["a", "b", "North side"]])
def test_blanks_within_cells_do_not_separate_them(separator, labels):
    names = ["time", *(f"label{at}" for at in range(len(labels))), "x"]
    rows = [[f"2024-01-30 {hour:02}:00:00", *labels, f"{hour % 5}.5"] for hour in range(20)]
    table = read("\n".join(map(separator.join, [names, *rows])))
    assert (list(table.names), table.columns[-2].labels) == (names, (labels[-1],))
    assert table.values[:, -1].tolist() == [hour % 5 + 0.5 for hour in range(20)]


def test_inspect_escapes_the_letters_that_the_terminal_lacks(tmp_path):
    (tmp_path / "a.csv").write_text("Köln\n1\n3\n2\n", "utf-8")
    shown = resweep("inspect", tmp_path / "a.csv", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert r"K\xf6ln" in shown.stdout

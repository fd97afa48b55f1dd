import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from resweep_core.errors import InputError
from resweep_core.io.markers import likely_markers
from resweep_core.io.reading import read_table
from resweep_core.io.source import DataSource
from tests.data.tables import describe, select, table_from_array

RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(size=600).round(2)
WAVE = np.sin(np.arange(600) / 20) + NOISE / 10
COUNTS = RANDOM.poisson(2, 600).astype(float)


def table_of(**columns):
    return read_table(pd.DataFrame(columns).to_csv(index=False).encode())


def holed(values, marker, count=6):
    values = values.copy()
    values[np.arange(count) * 37 + 11] = marker
    return values


@pytest.mark.parametrize(
    ("values", "marker"),
    [
        (18 + 15 * WAVE, -200),
        (350 + WAVE, -99.99),
        (300 * NOISE, -9999),
        (RANDOM.normal(0, 300, 600), -200),
        (COUNTS, -1),
        (COUNTS + 20, -1),
        (abs(NOISE), -0.99),
        (abs(NOISE), -1),
        (10 * WAVE, 999.9),
        (10 * WAVE, -273.15),
        (1000 * abs(WAVE), 65535),
        (WAVE, 9.96921e36),
    ],
    ids=lambda case: case if np.isscalar(case) else "",
)
def test_a_marker_passes_only_once_it_is_settled(values, marker):
    table = table_of(x=holed(values, marker))
    with pytest.raises(InputError, match=r"'x' holds \S+ in 6 cells \(first at line 13\)"):
        select(table)
    assert np.isnan(select(table, missing=[marker]).values).sum() == 6
    assert np.isnan(select(table, missing=[str(marker)]).values).sum() == 6
    assert (select(table, real=[marker]).values == marker).sum() == 6
    assert describe(table)["columns"][0]["missing"] == 6
    assert "looks like a marker" in describe(table)["notes"][0]


def test_a_single_marker_and_several_kinds_are_found():
    assert likely_markers(holed(WAVE, -999, 1)) == [-999]
    assert likely_markers(holed(holed(COUNTS, -99), -9999, 2)) == [-9999, -99]


@pytest.mark.parametrize(
    "values",
    [
        np.maximum(0, 80 * WAVE),
        np.clip(np.round(128 + 130 * WAVE), 0, 255),
        np.maximum(-1, np.round(10 + 9 * WAVE)),
        np.round(5 + 12 * WAVE),
        np.round(-20 + 12 * WAVE, 1),
        np.clip(np.round(80 + 20 * WAVE), 0, 99),
        np.round(150 * NOISE, -2),
        np.sign(NOISE),
        np.where(NOISE > 0, 1.0, -1.0),
        np.clip(WAVE, -1, 1),
        np.exp(3 * NOISE),
    ],
    ids=range(11),
)
def test_measurements_pass(values):
    np.testing.assert_array_equal(select(table_from_array(values)).values[:, 0], values)


def test_cells_that_are_no_numbers_are_named_or_declared():
    table = read_table(b"# note\nx;y\n?0.2;1\n1.5;2\n\n2.5;4\nERR;3\n0.5;7\n")
    with pytest.raises(
        InputError, match=r"'\?0.2' \(line 3\), 'ERR' \(line 7\).*`text` as missing"
    ):
        select(table)
    with pytest.raises(InputError, match=r"1 cell with no number: '\?0.2'"):
        select(table, missing=["err"])
    assert select(table, ["y"]).values.ravel().tolist() == [1, 2, 4, 3, 7]
    np.testing.assert_array_equal(
        select(table, ["x"], missing=["text"]).values.ravel(), [np.nan, 1.5, 2.5, np.nan, 0.5]
    )


def test_a_column_of_mostly_decorated_numbers_is_not_dropped_as_text():
    with pytest.raises(InputError, match=r"'\(2.5\)' \(line 3\)"):
        select(read_table(b"x,y\n1.5,1\n(2.5),3\n(3.5),2\n(4.5),8\n"))


def test_the_default_choice_is_the_measurements():
    step = np.arange(600)
    table = table_of(
        row=step + 1, a=1950 + step // 12, b=step % 12 + 1, c=(1950 + step / 12).round(3),
        site="north", T=WAVE, fixed=3.0, blank=np.nan, trend=step / 7 + NOISE,
    )  # fmt: skip
    selection = select(table)
    assert selection.names == ("T", "trend")
    assert selection.notes == (
        "Chose 'T', 'trend'. Skipped 'row' (counter), 'a' (date), 'b' (date), 'c' (date), "
        "'site' (text), 'fixed' (constant), 'blank' (empty).",
    )
    assert select(table, ["row", 3, "TREND", "5"]).names == ("row", "c", "trend", "T")
    assert select(table) is selection
    json.dumps(describe(table), allow_nan=False)


@pytest.mark.parametrize(
    ("column", "message"),
    [("presure", "did you mean 'pressure'"), (2, "positions are 0 to 1"), ("site", "holds text")],
)
def test_a_wrong_column_is_refused(column, message):
    with pytest.raises(InputError, match=message):
        select(table_of(site="north", pressure=WAVE), [column])


@pytest.mark.parametrize(
    "times",
    [
        {"date": pd.date_range("2023-12-20", periods=40)},
        {"date": pd.date_range("2020-01-31", periods=40, freq="ME")},
        {"date": pd.date_range("2023-12-20", periods=40).strftime("%Y%m%d")},
        {"year": 2020 + np.arange(40) // 12, "month": np.arange(40) % 12 + 1},
        {
            "day": ["13/01/2024"] * 24 + ["14/01/2024"] * 16,
            "at": [f"{h % 24}:00" for h in range(40)],
        },
        {"logged": 1_700_000_000_000 + 60_000 * np.arange(40)},
        {"period": [f"{2010 + step // 4}-Q{step % 4 + 1}" for step in range(40)]},
        {"date": pd.date_range("2023-12-20", periods=40).strftime("%a, %d %b %Y %H:%M")},
    ],
    ids=range(8),
)
@pytest.mark.parametrize("direction", [1, -1])
def test_steps_run_forward_and_skipped_times_are_missing(times, direction):
    frame = pd.DataFrame({**times, "x": WAVE[:40]}).drop([20, 21])[::direction]
    selection = select(read_table(frame.to_csv(index=False).encode()))
    expected = np.where(np.isin(np.arange(40), [20, 21]), np.nan, WAVE[:40])
    np.testing.assert_array_equal(selection.values, expected[:, None])
    assert "missing steps: 2 in all" in " ".join(selection.notes)
    assert ("in reverse" in " ".join(selection.notes)) == (direction == -1)


@pytest.mark.parametrize(
    ("other", "note"),
    [
        (np.arange(600)[::-1], "counts down"),
        ([f"Woche {step} 2024" for step in range(600)], "dates in an unknown format"),
        (["west", "east"] * 300, "give it as the series"),
    ],
    ids=range(3),
)
def test_an_order_that_cannot_be_checked_is_said(other, note):
    assert note in select(table_of(other=other, x=WAVE)).notes[1]


def test_working_days_are_steps_as_they_stand():
    selection = select(table_of(date=pd.bdate_range("2024-01-01", periods=600), x=WAVE))
    np.testing.assert_array_equal(selection.values[:, 0], WAVE)
    assert selection.calendar.phrase == "1 working day"


def test_the_night_when_clocks_go_back_keeps_its_order():
    times = pd.date_range("2023-10-28", periods=600, freq="15min", tz="Europe/Paris")
    selection = select(table_of(time=times.tz_localize(None), x=WAVE))
    np.testing.assert_array_equal(selection.values[:, 0], WAVE)
    assert "Times recur" in selection.notes[1]


@pytest.mark.parametrize("labels", [["west", "east"], [7, 3]])
def test_interleaved_series_are_grouped_and_never_mixed(labels):
    dates = pd.date_range("2024-01-01", periods=300).repeat(2)
    table = table_of(date=dates, site=labels * 300, x=WAVE)
    with pytest.raises(InputError, match=r"line 3 has the same time as line 2.*probably 'site'"):
        select(table)
    selection = select(table, series="site")
    assert (selection.names, selection.starts) == (("x",), (0, 300))
    np.testing.assert_array_equal(selection.values[:, 0], np.r_[WAVE[::2], WAVE[1::2]])


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"system": "rossler", "file": "a"},
        {"system": "rossler", "lyapunov": 1},
        {"system": "rossler", "missing": 1},
    ],
)
def test_a_source_has_one_origin_and_only_its_fields(fields):
    with pytest.raises(ValidationError):
        DataSource(**fields)


def test_a_source_selects_with_its_markers_and_names_its_fields():
    tables = {"id": table_of(x=holed(WAVE, -200))}
    assert np.isnan(DataSource(dataset="id", missing=-200).select(tables, None).values).sum() == 6
    with pytest.raises(InputError, match=r"^data\.missing: "):
        DataSource(dataset="id").select(tables, None)


def test_workers_need_no_table_reader():
    code = "import sys, resweep_core.io.building; print({'pandas', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"

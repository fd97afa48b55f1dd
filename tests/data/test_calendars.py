"""The calendar that a file's dates give, held to pandas' own ranges of dates."""

import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from resweep_core.datasets.calendar import Calendar, seconds_of
from resweep_core.errors import InputError
from resweep_core.io.binary import parquet_content
from resweep_core.io.reading import read_data
from resweep_core.search.parsing import parse_spec
from tests.data.tables import describe, next_times, read, select

FREQUENCIES = [
    *("250ms", "5min", "h", "7h", "D", "2D", "W-WED", "30D", "B", "bh"),
    pd.offsets.CustomBusinessDay(weekmask="Mon Wed Fri"),
    pd.offsets.CustomBusinessDay(weekmask="Sun Mon Tue Wed Thu"),
    *("MS", "ME", "BMS", "BME", "SMS", "SME", "QS-FEB", "QE", "YS", "WOM-2TUE"),
]
ZONES = [None, "UTC", "Europe/Berlin", "America/New_York", "Australia/Sydney", "Asia/Kolkata"]


def workbook(frame):
    """A workbook's dates have no zone, so those that have one are saved as text."""
    buffer = io.BytesIO()
    frame.astype({"when": str} if frame.when.dt.tz else {}).to_excel(buffer, index=False)
    return buffer.getvalue()


CONTAINERS = {
    "csv": lambda frame: frame.to_csv(index=False).encode(),
    "workbook": workbook,
    "parquet": lambda frame: frame.to_parquet(index=False),
    "pandas": lambda frame: frame.set_index("when"),
    "polars": pl.from_pandas,
    "arrow": lambda frame: pa.table(frame.reset_index(drop=True)),
    "upload": lambda frame: parquet_content(pl.from_pandas(frame)),
}


def walk(count):
    return np.random.default_rng(0).normal(size=count).cumsum().round(3)


def dated(times, **options):
    frame = pd.DataFrame({"date": times, "x": walk(len(times))})
    return select(read(frame.to_csv(index=False), **options), **options)


@pytest.mark.parametrize("seed", range(2 * len(FREQUENCIES)))
def test_every_container_gives_the_same_values_and_the_same_next_times(seed):
    rng = np.random.default_rng(seed)
    frequency, zone = FREQUENCIES[seed % len(FREQUENCIES)], ZONES[rng.integers(len(ZONES))]
    count = 24 if frequency == "YS" else 90 if seed % len(FREQUENCIES) > 11 else 400
    start = pd.Timestamp("2008-02-01") + pd.Timedelta(days=int(rng.integers(60)))
    # Only a fixed number of hours ignores a change of the clocks.
    is_elapsed = frequency in FREQUENCIES[:4]
    times = pd.date_range(start, periods=count + 3, freq=frequency, tz=zone if is_elapsed else None)
    times = times if is_elapsed else times.tz_localize(zone)
    values = walk(count)
    values[1:-1][rng.random(count - 2) < rng.choice([0, 0.05, 0.15])] = np.nan
    frame = pd.DataFrame({"when": times[:count], "x": values}).dropna()
    frame = [frame, frame[::-1], frame.sample(frac=1, random_state=seed)][rng.integers(3)]
    for name, contain in CONTAINERS.items():
        dataset = select(read_data(contain(frame)))
        np.testing.assert_array_equal(dataset.values[:, 0], values, name)
        calendar = Calendar.from_json(json.loads(json.dumps(dataset.calendar.to_json())))
        positions = dataset.origins[0] + np.arange(count + 3)
        assert [each.isoformat() for each in calendar.times(positions)] == [
            each.isoformat() for each in times
        ], name
        located = calendar.locate(seconds_of(times.to_numpy("M8[us]")), zone is not None)
        np.testing.assert_array_equal(located.round(), positions, name)


@pytest.mark.parametrize(
    ("frequency", "phrase", "seasons"),
    [
        ("5min", "5 minutes", (288, 2016, 105_192)),
        ("h", "1 hour", (24, 168, 8766)),
        ("bh", "40 steps a week (Mon, Tue, Wed, Thu, Fri)", (8, 40, 2087.1)),
        ("D", "1 day", (7, 365.25)),
        ("B", "1 working day", (5, 260.9)),
        ("W", "1 week", (52.18,)),
        ("30D", "30 days", (12.175,)),
        ("SMS", "2 steps a month", (24,)),
        ("ME", "1 month", (12,)),
        ("QS", "3 months", (4,)),
        ("YS", "1 year", ()),
    ],
)
def test_a_calendar_names_its_interval_and_its_seasons(frequency, phrase, seasons):
    calendar = dated(pd.date_range("2001-01-01", periods=200, freq=frequency)).calendar
    assert calendar.phrase == phrase
    assert calendar.seasons() == pytest.approx(seasons, rel=1e-4)


@pytest.mark.parametrize(
    ("frequency", "style"),
    [
        ("D", "%d.%m.%Y"),
        ("D", "%m/%d/%y"),
        ("D", "%Y%m%d"),
        ("D", "%d %b %Y"),
        ("D", "%A, %B %d, %Y"),
        ("MS", "%Y-%m"),
        ("MS", "%b-%y"),
        ("h", "%Y-%m-%dT%H:%M:%SZ"),
        ("h", "%Y-%m-%d %H:%M+09:00"),
        ("h", "%Y/%m/%d %I:%M %p"),
        ("250ms", "%Y-%m-%d %H:%M:%S.%f"),
    ],
)
def test_the_next_times_are_written_as_the_file_writes_its_own(frequency, style):
    texts = list(pd.date_range("2011-01-01", periods=102, freq=frequency).strftime(style))
    assert next_times(dated(texts[:100])) == texts[100:]


@pytest.mark.parametrize(
    ("times", "following"),
    [
        ([f"{2010 + at // 4}-Q{at % 4 + 1}" for at in range(39)], ["2019-Q4", "2020-Q1"]),
        ([f"1/{day}/11" for day in range(1, 32)], ["2/1/11", "2/2/11"]),
        (1_700_002_800 + 3600 * np.arange(49), ["2023-11-17T00:00:00", "2023-11-17T01:00:00"]),
        ([f"Q{at % 4 + 1} {2010 + at // 4}" for at in range(39)], ["Q4 2019", "Q1 2020"]),
        (range(1950, 2020), ["2020", "2021"]),
        (40544 + np.arange(31), ["2011-02-01", "2011-02-02"]),
        ((40544 + np.arange(48) / 24).round(5), ["2011-01-03T00:00:00", "2011-01-03T01:00:00"]),
        (
            pd.date_range("2024-01-01", "2024-06-18", tz="Europe/Berlin"),
            ["2024-06-19 00:00:00+02:00", "2024-06-20 00:00:00+02:00"],
        ),
        (
            [pd.Timestamp("2020-01-30") + pd.DateOffset(months=at) for at in range(37)],
            ["2023-02-28", "2023-03-30"],
        ),
    ],
    ids=range(9),
)
def test_other_ways_to_tell_the_time_are_continued(times, following):
    assert next_times(dated(times)) == following


def test_steps_of_about_a_month_are_numbered_and_said_to_be():
    days = np.cumsum(np.random.default_rng(0).integers(28, 34, 60))
    dataset = dated(np.datetime64("2015-01-01") + days)
    assert (dataset.calendar, len(dataset.values)) == (None, 60)
    assert "No calendar fits" in " ".join(dataset.notes)


def test_a_logger_that_is_a_little_late_or_early_keeps_its_interval():
    late = np.random.default_rng(0).integers(-3, 4, 500) * (np.arange(500) % 3 == 0)
    times = np.datetime64("2024-01-01T00:00:00") + 600 * np.arange(500) + late
    dataset = dated(np.delete(times, [70, 71]))
    assert (len(dataset.values), next_times(dataset, 1)) == (500, ["2024-01-04 11:20:00"])


def test_a_holiday_among_working_days_is_a_missing_step():
    dataset = dated(pd.bdate_range("2024-11-01", "2025-01-10").drop(pd.Timestamp("2024-12-25")))
    assert np.flatnonzero(np.isnan(dataset.values)).tolist() == [38]
    assert next_times(dataset) == ["2025-01-13", "2025-01-14"]


def test_series_on_other_weekdays_each_keep_their_own():
    weeks = [pd.date_range("2024-01-01", periods=30, freq=f"W-{day}") for day in ("MON", "THU")]
    frame = pd.DataFrame({"unique_id": np.repeat([7, 3], 30), "ds": weeks[0].append(weeks[1])})
    dataset = select(read_data(frame.assign(y=walk(60))))
    assert (dataset.series_name, dataset.labels) == ("unique_id", (7, 3))
    assert [next_times(dataset, 1, series) for series in (0, 1)] == [["2024-07-29"], ["2024-08-01"]]


@pytest.mark.parametrize(
    "index",
    [
        lambda months: months,
        lambda months: months.to_timestamp().date,
        lambda months: months.to_timestamp().strftime("%Y-%m-%d"),
    ],
    ids=["periods", "dates", "text"],
)
@pytest.mark.parametrize("send", [lambda frame: frame, parquet_content, pd.DataFrame.to_parquet])
def test_any_index_of_dates_orders_a_frame(index, send):
    frame = pd.DataFrame({"x": walk(240)}, index(pd.period_range("2000-01", periods=240, freq="M")))
    dataset = select(read_data(send(frame[::-1])))
    np.testing.assert_array_equal(dataset.values, frame)
    assert next_times(dataset, 1)[0].startswith("2020-01")


def test_only_dates_or_the_named_column_order_rows():
    frame = pd.DataFrame(
        {"cycle": range(300), "x": walk(300), "time_to_failure": range(300, 0, -1)}
    )
    table, chosen = read_data(frame), ["x", "time_to_failure"]
    np.testing.assert_array_equal(select(table, chosen).values, frame[chosen])
    np.testing.assert_array_equal(select(table, chosen, time=2).values, frame[chosen][::-1])
    for falling in (np.arange(2100.0, 1699, -1), np.linspace(2100, 1700, 401)):
        values = np.c_[walk(401), falling]
        np.testing.assert_array_equal(select(read_data(values), [0, 1]).values, values)
    days = pd.DataFrame({"x": walk(9)}, pd.date_range("2024-01-01", periods=9)[::-1])
    np.testing.assert_array_equal(select(read_data(days), time="none").values, days)


def test_elapsed_time_that_rises_shows_its_gaps():
    frame = pd.DataFrame({"time": np.arange(40) * 0.02, "x": walk(40)}).drop([20, 21])
    assert np.flatnonzero(np.isnan(select(read_data(frame)).values)).tolist() == [20, 21]


def test_an_exact_repeat_counts_once_and_two_values_for_one_time_are_refused():
    lines = ["date,x", *(f"2024-01-{day:02},{day % 7}.5" for day in range(1, 21))]
    dataset = select(read("\n".join([*lines, lines[-1]])))
    assert (len(dataset.values), next_times(dataset, 1)) == (20, ["2024-01-21"])
    table = read("\n".join([*lines, "2024-01-20,9"]))
    with pytest.raises(InputError, match=r"line 22 has the same time as line 21 \(2024-01-20\)"):
        select(table)
    assert len(select(table, time="none").values) == 21


def test_dates_that_are_coarser_than_the_rows_keep_the_files_order():
    dataset = dated(pd.date_range("2024-01-01", periods=10).repeat(24))
    assert (dataset.calendar, dataset.values[:, 0].tolist()) == (None, walk(240).tolist())


@pytest.mark.parametrize("first", [1949, 1960, 1990, 2010])
@pytest.mark.parametrize("options", [{}, {"date_format": "%b-%y"}])
def test_two_digit_years_run_on_through_any_year(first, options):
    months = pd.date_range(f"{first}-01-01", periods=181, freq="MS")
    dataset = dated(months[:-1].strftime("%b-%y"), **options)
    np.testing.assert_array_equal(dataset.values[:, 0], walk(180))
    assert dataset.calendar.times(dataset.origins + 180)[0] == months[-1]


@pytest.mark.parametrize(("style", "day"), [("%G-W%V", "MON"), ("%Y/%U", "SUN")])
def test_weeks_are_read_by_their_format(style, day):
    texts = list(pd.date_range("2020-01-05", periods=122, freq=f"W-{day}").strftime(style))
    assert next_times(dated(texts[:120], date_format=style)) == texts[120:]


def test_a_zones_name_is_read_by_its_format():
    texts = pd.date_range("2024-01-01", periods=31).strftime("%d.%m.%Y %H:%M CET")
    dataset = dated(texts, date_format="%d.%m.%Y %H:%M %Z")
    assert next_times(dataset, 1) == ["01.02.2024 00:00 UTC+01:00"]


def test_the_word_today_is_no_date():
    days = "".join(f"{day}/01/2024,{day % 7}\n" for day in range(10, 30))
    assert np.isnan(read(f"day,x\n{days}today,3\n", date_format="%d/%m/%Y").values[-1, 0])


def test_a_year_and_the_name_of_a_month_are_a_date():
    months = pd.date_range("2000-01-01", periods=50, freq="MS")
    frame = pd.DataFrame({"Year": months.year, "Month": months.month_name(), "x": walk(50)})
    dataset = select(read_data(frame[::-1]))
    np.testing.assert_array_equal(dataset.values[:, 0], walk(50))
    assert next_times(dataset, 1) == ["2004-03-01"]


def test_a_spreadsheets_hours_are_dates_under_any_name_for_time():
    def read_with(step):
        return select(
            read_data(pd.DataFrame({"time": 40544 + step * np.arange(48), "x": walk(48)}))
        )

    assert next_times(read_with(1 / 24), 1) == ["2011-01-03T00:00:00"]
    assert describe(read("time,x\n40544.25,1"))["columns"][0]["first"] == "2011-01-01T06:00:00"
    assert read_with(0.04).calendar is read_with(1).calendar is None


@pytest.mark.parametrize("zone", ["Europe/London", "Europe/Helsinki", "America/New_York"])
def test_local_hours_with_no_zone_stay_in_phase_over_the_years(zone):
    hours = pd.date_range("2021-01-01", "2023-01-01", freq="h", tz=zone).tz_localize(None)
    dataset = dated(hours)
    np.testing.assert_array_equal(dataset.values[:, 0], walk(len(hours)))
    assert dataset.calendar.times(dataset.origins)[0] == hours[0]


def test_of_several_columns_of_dates_the_usual_one_is_the_time_and_is_named():
    days, saved = pd.date_range("2024-01-01", periods=30), pd.date_range("2025-01-01", periods=60)
    frame = pd.DataFrame({"saved": saved[::-1], "date": days.append(days), "x": walk(60)})
    table = read_data(frame.assign(unique_id=np.repeat(["a", "b"], 30)))
    np.testing.assert_array_equal(select(table).values[:, 0], walk(60))
    assert "'date' is the time" in " ".join(select(table).notes)
    assert next_times(select(table, time="saved"), 1) == ["2025-03-02"]


def test_hours_in_no_order_are_no_clock():
    frame = pd.DataFrame({"hour": np.random.default_rng(0).integers(0, 20, 60), "x": walk(60)})
    np.testing.assert_array_equal(select(read_data(frame)).values[:, 0], walk(60))


def test_the_description_has_the_series_the_calendar_and_the_parts_in_dates():
    days = pd.date_range("2024-01-01", periods=100)
    index = pd.MultiIndex.from_product([["EU", "NA"], days], names=["shop", "day"])
    table = read_data(pd.DataFrame({"x": walk(200)}, index))
    described = describe(table, series="shop")
    assert list(described["series"].values()) == ["shop", 2, ["EU", "NA"], 100, 100]
    assert described["calendar"]["last"] == "2024-04-09"
    assert [(part["first"], part["last"]) for part in described["parts"]] == [
        ("2024-01-01", "2024-03-08"),
        ("2024-03-09", "2024-03-28"),
        ("2024-03-29", "2024-04-09"),
    ]
    data = {"dataset": table.id, "series": "shop"}
    tuned = parse_spec({"experiment": {"kind": "forecast", "method": "direct", "data": data}})
    assert tuned.experiment.describe_data({table.id: table})["parts"] == described["parts"]

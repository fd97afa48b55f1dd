"""The public data of the forecasting benchmark, cut into what is tuned on and what is scored.

docs/methods/forecaster.md says where each file comes from.
"""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

MOST_ROWS = 12_000
BIKE_INPUTS = ["holiday", "workingday", "weathersit", "temp", "hum", "windspeed"]


class Single(NamedTuple):
    """One series. Its last `windows` times `steps` rows are scored."""

    column: str
    interval: str
    seasons: list[int]
    steps: int
    windows: int


FILES = {
    "airline-passengers": Single("Passengers", "MS", [12], 12, 2),
    "monthly-sunspots": Single("Sunspots", "MS", [12], 24, 8),
    "daily-min-temperatures": Single("Temp", "D", [365], 30, 8),
    "example_pedestrians_covid": Single("y", "D", [7], 14, 8),
    "bike_sharing_day": Single("cnt", "D", [7], 14, 4),
    "us_gasoline": Single("Gasoline", "W", [52], 13, 8),
    "taylor": Single("Y", "30min", [48, 336], 48, 8),
    "taxi_new_york_passengers": Single("#Passengers", "30min", [48, 336], 48, 8),
    "bike_sharing_hour": Single("cnt", "h", [24, 168], 24, 8),
    "example_yosemite_temps": Single("y", "5min", [288], 72, 8),
}
COMPETITIONS = {"tourism_monthly": "MS", "m3_monthly": "MS", "m4_hourly": "h"}


def dates(count: int, interval: str) -> pd.DatetimeIndex:
    return pd.date_range(end="2020-01-01", periods=count, freq=interval, unit="s")


def single(folder: Path, name: str, dropped: int) -> pd.DataFrame:
    """Return `time` and `y`, oldest first, with gaps filled, less the last `dropped` test parts."""
    task = FILES[name]
    y = pd.read_csv(folder / f"{name}.csv")[task.column].astype(float)
    y = (y[::-1] if name == "us_gasoline" else y).interpolate(limit_direction="both")[-MOST_ROWS:]
    frame = pd.DataFrame({"time": dates(len(y), task.interval), "y": y.to_numpy()})
    return frame[: len(frame) - dropped * task.windows * task.steps]


def competition(folder: Path, name: str, dropped: int) -> tuple[pd.DataFrame, np.ndarray, int]:
    """Return a long table of series that end on one date, their next values, and the season."""
    lines = list(map(json.loads, (folder / f"{name}.jsonl").read_text().splitlines()))
    steps, season = lines[0]["h"], lines[0]["season"]
    whole = [np.array(line["train"] + line["test"], float) for line in lines]
    whole = [each[: len(each) - dropped * steps] for each in whole]
    lengths = [len(each) - steps for each in whole]
    times = dates(max(lengths), COMPETITIONS[name])
    table = {
        "unique_id": np.repeat([f"s{at:05}" for at in range(len(lines))], lengths),
        "ds": np.concatenate([times[-length:] for length in lengths]),
        "y": np.concatenate([each[:-steps] for each in whole]),
    }
    return pd.DataFrame(table), np.array([each[-steps:] for each in whole]), season


def transformers(folder: Path) -> pd.DataFrame:
    """Return ETTh1, standardised on its first 8,640 rows."""
    frame = pd.read_csv(folder / "ETTh1.csv", index_col="date", parse_dates=True)
    return (frame - frame[:8640].mean()) / frame[:8640].std(ddof=0)


def bikes(folder: Path) -> pd.DataFrame:
    """Return hourly bike counts with their calendar and weather. Hours with no row stay absent."""
    frame = pd.read_csv(folder / "bike_sharing_hour.csv")
    time = pd.to_datetime(frame.dteday, format="%m/%d/%y") + pd.to_timedelta(frame.hr, "h")
    return frame[["cnt", *BIKE_INPUTS]].set_index(time.rename("time"))

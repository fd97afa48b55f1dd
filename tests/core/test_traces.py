"""A trace has the data's dates and columns, and says what it leaves out."""

import numpy as np
import pandas as pd
import pytest

from resweep_core.io.options import FileOptions
from resweep_core.io.reading import read_data
from tests.core.trials import trained


def days(count, columns):
    values = np.random.default_rng(0).normal(size=(count, columns))
    dates = pd.date_range("2020-01-01", periods=count, name="date")
    return pd.DataFrame(values, dates, [f"c{column}" for column in range(columns)])


def trace_of(frame, part, data=(), **fields):
    table = read_data(frame, FileOptions())
    document = {"kind": "forecast", "data": {"dataset": table.id, **dict(data)}}
    document |= {"reservoir": {"units": 10}, **fields}
    trial, state = trained(document, {table.id: table})
    trial.score(state, part)
    return trial.trace(state, part)


def assert_targets_fit_their_dates(trace, frame):
    for panel, column in zip(trace.panels, frame, strict=True):
        targets = np.array(panel.lines[0].values, float)
        is_drawn = ~np.isnan(targets)
        assert is_drawn.mean() > 0.5
        assert targets[is_drawn] == pytest.approx(frame.loc[trace.dates, column][is_drawn].values)


@pytest.mark.parametrize("ahead", [{"horizon": 2}, {"steps": 7}])
def test_a_trace_has_every_column_and_the_whole_part_under_its_dates(ahead):
    frame = days(3000, 8)
    trace = trace_of(frame, "test", test_steps=600, **ahead)
    assert_targets_fit_their_dates(trace, frame)
    assert trace.dates[-1] == f"{frame.index[-1]:%Y-%m-%d}"
    assert len(trace.dates) > 590
    assert trace.excerpts == []


def test_a_trace_says_what_it_leaves_out():
    trace = trace_of(days(4000, 13), "validation", horizon=1, validation_steps=2500)
    assert trace.excerpts == ["6 of 13 outputs", "the first 2,000 of 2,500 steps"]


def test_a_trace_stays_within_one_series_and_names_it():
    shops = {"north": days(300, 1), "south": days(300, 1) + 10}
    frame = pd.concat(shops, names=["shop"]).reset_index()
    trace = trace_of(frame, "validation", {"series": "shop"}, horizon=1)
    assert trace.excerpts == ["1 of 2 series ('north')"]
    assert_targets_fit_their_dates(trace, shops["north"])

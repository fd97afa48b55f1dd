import json

import numpy as np
import pandas as pd
import pytest

from resweep.client.errors import InvalidInputError
from resweep.client.inputs import data_content, spec_content
from resweep_core.io.reading import read_table
from resweep_core.io.selection import select


def named(file, section):
    return str(file)


def test_files_are_found_beside_their_spec_and_sent_as_datasets(tmp_path):
    (tmp_path / "spec.yaml").write_text(
        "experiment: {data: {file: a.csv, missing: -1e3}}\n"
        "space: [{data.file: {values: [b.csv]}}, {data: {values: [{file: /c.csv}]}}]"
    )
    assert json.loads(spec_content(tmp_path / "spec.yaml", named)) == {
        "experiment": {"data": {"dataset": f"{tmp_path}/a.csv", "missing": -1000}},
        "space": [
            {"data.dataset": {"values": [f"{tmp_path}/b.csv"]}},
            {"data": {"values": [{"dataset": "/c.csv"}]}},
        ],
    }


def test_any_file_field_can_be_compared_and_is_read_as_its_own_section_says():
    experiment = {"data": {"sheet": "a"}, "test": {"sheet": "b"}}
    compare = {"data.file": ["x"], "test.file": ["y"], "reservoir.weights.file": ["z"]}
    spec = {"experiment": experiment, "compare": compare}
    sent = spec_content(spec, lambda file, section: file + section.get("sheet", ""))
    assert json.loads(sent)["compare"] == {
        "data.dataset": ["xa"],
        "test.dataset": ["yb"],
        "reservoir.weights.dataset": ["z"],
    }


def test_numpy_values_are_welcome_in_a_spec():
    spec = {"seed": np.int64(3), "values": np.arange(2.0)}
    assert json.loads(spec_content(spec, named)) == {"seed": 3, "values": [0, 1]}
    with pytest.raises(InvalidInputError):
        spec_content({"seed": object()}, named)


def test_arrays_and_frames_arrive_to_the_last_bit():
    values = np.random.default_rng(0).normal(size=(30, 2))
    for data in (values, values.tolist(), pd.DataFrame(values)):
        np.testing.assert_array_equal(read_table(data_content(data)).values, values)
    assert read_table(data_content(pd.Series(values[:, 0], name="flow"))).names == ("flow",)


def test_a_frame_keeps_its_dates_so_that_a_skipped_day_is_a_gap():
    days = pd.date_range("2020-01-01", periods=40).delete(7)
    frame = pd.DataFrame({"flow": np.sin(np.arange(39))}, index=days)
    values = select(read_table(data_content(frame))).values
    assert (values.shape, np.flatnonzero(np.isnan(values)).tolist()) == ((40, 1), [7])

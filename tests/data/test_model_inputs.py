"""How a model finds its inputs in what a user gives it."""

import numpy as np
import pandas as pd
import pytest

from resweep_core.models.base import Model
from tests.api.stored import lorenz_model
from tests.data.tables import table_from_array

VALUES = np.array([[1.5, 20.0], [2.5, 10.0], [0.5, 30.0]])


def model_of(inputs, missing=()):
    model = Model.from_bytes(lorenz_model())
    model.about |= {"inputs": inputs, "missing": missing}
    return model


@pytest.mark.parametrize("given", [table_from_array, pd.DataFrame])
@pytest.mark.parametrize(
    ("inputs", "positions"), [(["1", "0"], [1, 0]), (["1"], [1]), (["b", "a"], [0, 1])]
)
def test_columns_with_no_header_are_taken_as_they_were_in_training(given, inputs, positions):
    np.testing.assert_array_equal(model_of(inputs).read(given(VALUES)).values, VALUES[:, positions])


def test_a_marker_is_missing_in_single_precision_too():
    values = model_of(["a"], [-99.99]).read(np.array([1, -99.99, 2], np.float32)).values
    np.testing.assert_array_equal(values.ravel(), [1, np.nan, 2])

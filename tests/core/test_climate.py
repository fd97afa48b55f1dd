"""The statistics of a series by itself, against maps whose exponents are known."""

import numpy as np
import pytest

from resweep_core.evaluation.lyapunov import largest_exponent
from resweep_core.models.base import Model
from tests.core.trials import dataset, outcomes

NOISE = np.random.default_rng(0).normal(size=(2000, 30))


def henon(steps):
    values = [0.1, 0.1]
    for _ in range(steps + 48):
        values.append(1 - 1.4 * values[-1] ** 2 + 0.3 * values[-2])
    return np.array(values[50:])[:, None]


def test_the_exponent_of_a_map_and_of_a_cycle():
    assert largest_exponent(henon(2000)) == pytest.approx(0.419, rel=0.1)
    assert largest_exponent(np.sin(np.arange(2000) / 5)[:, None]) == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("series", [NOISE[:, :1], NOISE, NOISE[:3], np.ones((500, 2))])
def test_a_series_with_no_rate_has_no_exponent(series):
    assert largest_exponent(series) is None


def test_an_exact_model_of_a_short_series_has_its_spectrum():
    data, tables = dataset(henon(700))
    document = {"kind": "forecast", "data": data, "free_run": 10, "reservoir": None, "ngrc": {}}
    model = Model.from_bytes(outcomes([document], tables, wants_model=True)[0].model)
    assert model.about["climate"]["spectrum_distance"] < 0.12

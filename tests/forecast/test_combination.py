"""The weights of a combination, beside a plain loop over their definition."""

import numpy as np

from resweep_core.datasets.panel import Panel
from resweep_core.models.direct.combination import Forecasts, held_out_weights
from resweep_core.models.direct.settings import ForecastTask
from resweep_core.models.direct.theta import Theta
from tests.forecast.tuning import noise


def panel(y):
    none, size = np.empty((len(y), 0)), np.array([len(y)])
    return Panel(y, np.append(0, size), np.zeros(1, int), none, none, np.zeros(1, int), size)


def test_a_recent_error_counts_only_the_steps_up_to_its_origin():
    y, task, origins = np.cumsum(noise(200)), ForecastTask(9, ()), np.arange(100, 110)

    def persistence(rows, leads):
        return np.tile(y[rows, None], (1, 1, len(leads)))

    found = Forecasts.of(persistence, panel(y), task, origins, tracks=True)
    for origin, error in zip(origins, found.recent_errors[0], strict=True):
        starts = np.array([row for row in range(origin) if row % 3 == 0][-5:])
        errors = [np.abs(y[row + 1 : origin + 1][:9] - y[row]).mean() for row in starts]
        assert np.isclose(error, np.average(errors, weights=np.exp((starts - origin) / 15)))


def test_a_method_with_twice_the_error_gets_a_32nd_of_the_weight():
    np.testing.assert_allclose(
        held_out_weights(np.array([1.0, 2, 1]), ["linear"]), [1 / 2, 1 / 64, 1 / 2]
    )
    forecasts = Forecasts(np.array([[[0.0]], [[33.0]]]), np.array([[1.0], [2.0]]))
    np.testing.assert_allclose(forecasts.combined(np.ones(2)).values, [[1]])


def test_theta_continues_half_the_trend():
    roots = 100 + np.arange(300.0)
    found = Theta(panel(roots**2), ForecastTask(4, ())).predict(np.array([299]), np.arange(1, 5))
    np.testing.assert_allclose(np.sqrt(found[0]), 399 + np.arange(1, 5) / 2, atol=0.01)

import numpy as np
import pytest

from resweep_core.datasets.narma import narma
from resweep_core.kernels.narma import respond
from resweep_core.randomness import TrialSeed


def test_the_output_follows_from_the_input():
    x, y = narma(TrialSeed(0), "data", 3000)
    assert 0 <= x.min() < 0.01
    assert 0.49 < x.max() <= 0.5
    for t in range(10, 3000):
        expected = 0.3 * y[t - 1] + 0.05 * y[t - 1] * y[t - 10 : t].sum()
        assert y[t] == pytest.approx(expected + 1.5 * x[t - 10] * x[t - 1] + 0.1, abs=1e-12)


def test_a_constant_input_overflows():
    outputs = np.zeros(60)
    failed = respond(np.full(60, 0.5), outputs, 10, 10, 1e300)
    np.testing.assert_allclose(outputs[10:13], [0.475, 0.62878125, 0.69833622], atol=5e-9)
    assert failed < 50


def test_an_input_that_overflows_is_redrawn_repeatably():
    redrawn = 0
    for seed in map(TrialSeed, range(20)):
        x, y = narma(seed, "data", 53_000)
        changed = np.count_nonzero(x != seed.stream("data").uniform(0, 0.5, 53_000))
        redrawn += changed > 0
        assert changed < 1000
        assert y.max() <= 1.5
        np.testing.assert_array_equal(x, narma(seed, "data", 53_000)[0])
        recomputed = np.zeros_like(y)
        respond(x, recomputed, 0, 10, np.inf)
        np.testing.assert_array_equal(recomputed, y)
    assert redrawn >= 2


@pytest.mark.parametrize("order", [1, 2, 5, 11, 30, 100])
def test_every_order_stays_bounded(order):
    assert 0 < narma(TrialSeed(1), "data", 20_000, order)[1].max() <= 1.5

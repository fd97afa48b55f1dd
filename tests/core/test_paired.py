"""The paired test, on errors whose truth is known."""

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import t

from resweep_core.evaluation.paired import paired_p_value


def share_significant(memory, steps, ratio=1.0):
    """Of 200 pairs of AR(1) errors, the first with `ratio` times the variance of the second."""
    noise = np.random.default_rng(0).normal(size=(200, 2, 5 * steps))
    losses = lfilter([1], [1, -memory], noise)[..., -steps:] ** 2
    return np.mean([paired_p_value(ratio * own, other, 1) <= 0.05 for own, other in losses])


def test_independent_errors_get_a_jackknife_of_ten_blocks():
    own, other = np.random.default_rng(1).normal(size=(2, 10, 100)) ** 2
    left = [np.log(np.delete(other, n, 0).sum() / np.delete(own, n, 0).sum()) for n in range(10)]
    standard_error = np.sqrt(0.9 * np.sum((left - np.mean(left)) ** 2))
    expected = t.sf(np.log(other.sum() / own.sum()) / standard_error, 9)
    assert paired_p_value(own.ravel(), other.ravel(), 1) == pytest.approx(expected)


def test_many_small_gains_do_not_hide_one_large_loss():
    own, other = np.random.default_rng(0).normal(size=(2, 1000)) ** 2
    own /= 10
    own[500] = 1000
    assert paired_p_value(own, other, 1) > 0.5


@pytest.mark.parametrize("memory", [0, 0.9, 0.99])
def test_equal_models_seldom_differ_however_slowly_their_errors_change(memory):
    assert share_significant(memory, 1400) <= 0.1


@pytest.mark.parametrize(("memory", "steps", "ratio"), [(0, 1400, 0.7), (0.9, 200, 0.1)])
def test_a_better_model_is_found(memory, steps, ratio):
    assert share_significant(memory, steps, ratio) >= 0.9


def test_a_baseline_that_falls_ever_further_behind_a_trend_is_beaten():
    own, other = np.random.default_rng(0).normal(size=(2, 1400))
    assert paired_p_value(own**2, (other + np.linspace(5, 25, 1400)) ** 2, 1) < 0.05


def test_losses_that_are_zero_missing_or_infinite():
    zeros, ones = np.zeros(50), np.ones(50)
    assert paired_p_value(zeros, ones, 1) == 0.001
    assert paired_p_value(ones, zeros, 1) == pytest.approx(1)
    assert paired_p_value(zeros, zeros, 1) == paired_p_value(ones, ones, 1) == 1
    assert paired_p_value(np.r_[np.nan, ones], np.r_[0, 2 * ones], 1) == 0.001
    assert paired_p_value(np.r_[np.inf, ones], np.r_[0, 2 * ones], 1) is None
    assert paired_p_value(ones[:1], ones[:1], 1) is None

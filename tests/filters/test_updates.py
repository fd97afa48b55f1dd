import numpy as np
import pytest

from resweep_core.kernels.filters import reweight, systematic_indices
from resweep_core.models.filters.kalman import kalman_update
from resweep_core.models.filters.particles import draw_jitter, merge, resample


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def weighed(expected, observation, obs_var):
    expected = np.array(expected, float)
    weights = np.full(expected.shape[1], 1 / expected.shape[1])
    arrays = (np.array(values, float) for values in (observation, obs_var))
    return weights, reweight(expected, *arrays, np.log(weights), weights)


def test_a_far_observation_leaves_the_nearest_particle():
    weights, log_likelihood = weighed([[0, 1, 2]], [100], [0.01])
    assert weights.tolist() == [0, 0, 1]
    assert log_likelihood == pytest.approx(-480199.715, abs=1e-3)


def test_a_gap_is_not_read_as_zero():
    weights, log_likelihood = weighed([[0, 1, 2], [5, 0, 9]], [1, np.nan], [2, 2])
    density = np.exp(-np.array([1, 0, 1]) / 4) / np.sqrt(4 * np.pi)
    assert weights == pytest.approx(density / density.sum())
    assert log_likelihood == pytest.approx(np.log(density.mean()))


def test_systematic_selection():
    assert systematic_indices(np.array([0.1, 0.2, 0.3, 0.4]), 0.5).tolist() == [1, 2, 3, 3]


@pytest.mark.parametrize("offset", [0.0, 0.3, np.nextafter(1, 0)])
def test_selection_is_in_proportion_and_never_picks_a_weightless_member(rng, offset):
    weights = np.pad(rng.dirichlet(np.full(996, 0.1)), 2)
    counts = np.bincount(systematic_indices(weights, offset), minlength=1000)
    assert counts.size == 1000
    assert np.abs(counts - 1000 * weights).max() <= 1
    assert not counts[weights == 0].any()


def test_merging_keeps_the_posterior_mean_and_variance(rng):
    members = rng.standard_normal((1, 100_000))
    merged = merge(members, weighed(members, [1], [1])[0], 0, rng)
    assert (merged.mean(), merged.var()) == pytest.approx((0.5, 0.5), abs=0.02)


def test_merging_shuffles_its_selections(rng):
    merged = merge(np.repeat([[0.0, 1.0]], 50_000, axis=1), np.full(100_000, 1e-5), 0, rng)
    unmixed = np.minimum(np.abs(merged), np.abs(merged - 1)) < 1e-9
    assert unmixed.mean() == pytest.approx(0.25, abs=0.01)


def test_only_copies_are_jittered(rng):
    resampled = resample(np.array([[1.0, 2, 3, 4]]), np.array([0.25, 0.5, 0, 0.25]), 1, rng)[0]
    assert resampled[[0, 3]].tolist() == [1, 4]
    assert len({2.0, *resampled[1:3]}) == 3


@pytest.mark.parametrize("count", [3, 50])
@pytest.mark.parametrize("degenerate", [False, True])
def test_jitter_has_the_ensembles_singular_covariance(rng, count, degenerate):
    members = rng.normal(size=(4, 2)) @ rng.normal(size=(2, count))
    weights = np.eye(count)[0] if degenerate else rng.dirichlet(np.full(count, 5))
    expected = np.cov(members, aweights=None if degenerate else weights)
    drawn = np.cov(draw_jitter(members, weights, 100_000, rng))
    assert np.abs(drawn - expected).max() < 0.02 * expected.max()
    assert np.linalg.matrix_rank(drawn, 1e-10) == 2


def test_the_kalman_update_follows_its_equations(rng):
    members = rng.normal(3, 1, (7, 20))
    observation, obs_var, seen = np.array([1, np.nan, 4.0]), np.array([2, 1, 0.5]), [0, 2]
    noise = np.sqrt(obs_var)[:, None] * np.random.default_rng(1).standard_normal((3, 20))
    noise -= noise.mean(axis=1, keepdims=True)
    covariance = np.cov(members)
    gain = covariance[:, seen] @ np.linalg.inv(np.cov(members[seen]) + np.diag(obs_var[seen]))
    expected = members + gain @ (observation[:, None] + noise - members[:3])[seen]
    expected += 0.1 * (expected - expected.mean(axis=1, keepdims=True))
    kalman_update(members, members[:3], observation, obs_var, 1.1, np.random.default_rng(1))
    assert members == pytest.approx(expected, abs=1e-12)

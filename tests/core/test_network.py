import subprocess
import sys
from inspect import signature

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.linalg import eigs

from resweep_core.errors import InputError
from resweep_core.evaluate import evaluate
from resweep_core.kernels.inputs import InputBlock
from resweep_core.kernels.noise import fill_with_noise
from resweep_core.kernels.reservoir import feature_buffer, record
from resweep_core.kernels.sparse import wire
from resweep_core.models.esn.lanes import at_rest, side_by_side
from resweep_core.models.esn.network import Network, draw_network
from resweep_core.models.esn.radius import spectral_radius
from resweep_core.models.esn.settings import Reservoir
from resweep_core.randomness import TrialSeed
from tests.core.equations import run_reservoir
from tests.core.trials import dense_weights


def draw(seed=0, inputs=1, **settings):
    settings = Reservoir(**settings)
    return draw_network(settings, TrialSeed(seed), inputs)


def states_of(networks, inputs):
    lanes = side_by_side(networks, [at_rest(network.units, 0) for network in networks])
    states = feature_buffer(lanes, len(inputs), networks[0].units)
    record(lanes, InputBlock(np.zeros(len(inputs), np.uint8), inputs), states)
    return states


def dense_radius(matrix):
    return np.abs(np.linalg.eigvals(matrix)).max()


def test_tanh_keeps_the_last_digits():
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.uniform(-25, 25, 50_000), 10 ** rng.uniform(-12, 0.5, 50_000)])
    x = np.append(x, [0.0, np.inf, -np.inf, 1e300, np.nan])
    passes_on = Network(Reservoir(units=1), 1, 0, wire(csr_array([[0.0, 1.0, 0.0]])), np.ones(4))
    ours = states_of([passes_on], x[:, None])[0, :, 0]
    exact = np.tanh(x.astype(np.longdouble))
    assert np.all(np.abs(ours - exact)[:-1] <= 4e-16 * np.abs(exact[:-1]))
    assert np.isnan(ours[-1])


@pytest.mark.parametrize("topology", ["random", "ring"])
@pytest.mark.parametrize("count", [1, 3, 8])
def test_each_lane_follows_the_equation(topology, count):
    networks = [
        draw(
            inputs=2,
            units=37,
            topology=topology,
            spectral_radius=0.5 + lane / 20,
            input_scale=0.1 * lane,
            bias_scale=0.3,
            leak_rate=1 - lane / 10,
        )
        for lane in range(count)
    ]
    inputs = np.random.default_rng(1).normal(size=(80, 2))
    for network, states in zip(networks, states_of(networks, inputs), strict=True):
        expected = run_reservoir(dense_weights(network), inputs, network.settings.leak_rate)
        np.testing.assert_allclose(states, expected, rtol=0, atol=1e-14)


@pytest.mark.parametrize(("units", "density"), [(50, 0.2), (200, 0.2), (300, 0.007), (500, 0.02)])
def test_the_radius_is_the_one_asked_for(units, density):
    for seed in range(3):
        network = draw(seed, units=units, density=density, spectral_radius=0.9)
        assert dense_radius(dense_weights(network)[0]) == pytest.approx(0.9, abs=1e-8)


@pytest.mark.parametrize("layers", [1, 2])
def test_only_a_matrix_with_no_cycle_is_drawn_again(layers):
    redrawn = 0
    for seed in range(40):
        first, scaled = (
            dense_weights(draw(seed, units=10, density=0.05, layers=layers, **scale))[0][-10:, -10:]
            for scale in ({"gain": 1}, {"spectral_radius": 0.9})
        )
        assert dense_radius(scaled) == pytest.approx(0.9, abs=1e-6)
        if np.linalg.matrix_power(first != 0, 10).any():
            assert scaled == pytest.approx(0.9 * first / dense_radius(first))
        else:
            redrawn += 1
    assert 10 < redrawn < 30


def test_a_matrix_that_never_has_a_cycle_is_refused():
    with pytest.raises(InputError, match="no cycle in 20 draws"):
        draw(0, units=3, density=1e-6, spectral_radius=0.9)


def test_the_radius_of_an_uneven_ring_is_its_geometric_mean():
    weights = np.random.default_rng(0).uniform(0.8, 1.2, 150)
    ring = csr_array(np.roll(np.diag(weights), 1, axis=0))
    assert spectral_radius(ring) == pytest.approx(np.exp(np.log(weights).mean()))


@pytest.mark.skipif("rng" not in signature(eigs).parameters, reason="this SciPy takes no seed")
def test_the_radius_repeats_when_arnoldi_has_to_restart():
    [radius] = {spectral_radius(csr_array(np.ones((100, 100)))) for _ in range(60)}
    assert radius == pytest.approx(100)


def test_weights_have_the_stated_distributions():
    network = draw(inputs=20, units=400, density=0.1, gain=1.5, input_scale=2, bias_scale=0.5)
    recurrent, inputs, _, bias = dense_weights(network)
    assert np.mean(recurrent != 0) == pytest.approx(0.1, rel=0.03)
    assert recurrent[recurrent != 0].std() == pytest.approx(1.5 / np.sqrt(40), rel=0.03)
    assert (inputs.min(), inputs.max()) == pytest.approx((-2, 2), abs=0.01)
    assert (bias.min(), bias.max()) == pytest.approx((-0.5, 0.5), abs=0.02)


def test_one_parameter_leaves_the_other_draws_alone():
    sparse, dense = (dense_weights(draw(units=30, density=density)) for density in (0.2, 0.6))
    np.testing.assert_array_equal(sparse[1], dense[1])
    np.testing.assert_array_equal(sparse[3], dense[3])


def test_a_fresh_process_gives_the_same_bits():
    experiment = {
        "kind": "narma",
        "train_steps": 600,
        "reservoir": {"units": 200, "density": 0.1, "spectral_radius": 0.9},
    }
    here = evaluate(experiment, 42)
    code = f"from resweep_core.evaluate import evaluate; print(evaluate({experiment}, 42))"
    there = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert there.stdout.strip() == str(here)
    assert evaluate(experiment, 43)["nmse"] != here["nmse"]


@pytest.mark.parametrize("units", [15, 16, 53])
def test_a_dense_network_has_the_same_bits_alone_as_in_company(units):
    network = draw(inputs=2, units=units, density=1.0)
    inputs = np.random.default_rng(1).normal(size=(40, 2))
    alone = states_of([network], inputs)[0]
    np.testing.assert_array_equal(alone, states_of([network] * 8, inputs)[5])
    np.testing.assert_allclose(alone, run_reservoir(dense_weights(network), inputs, 1), atol=1e-14)


def test_noise_is_what_numpy_draws_and_leaves_the_stream_where_numpy_does():
    ours, theirs = (TrialSeed(3).stream("noise") for _ in range(2))
    noise = fill_with_noise(ours, 0.3, np.empty((4000, 500)))
    np.testing.assert_array_equal(noise, theirs.normal(0, 0.3, noise.shape))
    assert ours.random() == theirs.random()

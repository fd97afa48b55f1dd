import numpy as np
import pytest

from resweep_core.kernels.inputs import InputBlock
from resweep_core.models.esn.lanes import at_rest
from resweep_core.models.esn.network import draw_network
from resweep_core.models.esn.sal import Plastic, adjust
from resweep_core.models.esn.settings import Reservoir, Sal
from resweep_core.randomness import TrialSeed
from tests.core.equations import run_sal, sensitivity
from tests.core.trials import dense_weights, metrics


def adjusted(network, settings, inputs, activity=None):
    plastic = Plastic.of(network)
    activity = at_rest(network.units, 1) if activity is None else activity
    block = InputBlock(np.zeros(len(inputs), np.uint8), inputs)
    adjust([network], [settings], [plastic], [activity], block)
    return np.hstack(dense_weights(network.with_weights(plastic.weights))[:3]), plastic


def network_with(**settings):
    reservoir = Reservoir(feedback_scale=0.3, units=22, input_scale=0.5, **settings)
    return draw_network(reservoir, TrialSeed(3), 1, 1)


@pytest.mark.parametrize("weights", ["recurrent", "all"])
def test_sal_follows_its_equations(weights):
    network = network_with(density=0.1, gain=0.2, leak_rate=0.6)
    inputs = np.random.default_rng(0).uniform(0, 0.5, (330, 1))
    settings = Sal(target=0.7, rate=2e-3, smoothing=0.05, weights=weights)
    matrix, plastic = adjusted(network, settings, inputs)
    before = dense_weights(network)
    expected, frozen = run_sal(before, inputs, 0.7, 2e-3, 0.05, 0.6, everything=weights == "all")
    assert not before[0].any(axis=1).all(), "one unit should have no recurrent connection"
    assert frozen.any()
    np.testing.assert_allclose(matrix, expected, rtol=0, atol=1e-12)
    np.testing.assert_array_equal(plastic.sensitivity > 0.7, frozen)


def test_a_step_of_sal_is_the_gradient_of_the_sensitivity():
    network, rate = network_with(density=0.4, gain=0.8), 1e-3
    recurrent, w_in, _, bias = dense_weights(network)
    rates = np.random.default_rng(1).uniform(-0.8, 0.8, 22)
    activity = np.concatenate([np.zeros(22), rates, [0.0]])
    matrix, _ = adjusted(network, Sal(target=9, rate=rate), np.array([[0.4]]), activity)
    for unit, source in zip(*np.nonzero(recurrent), strict=True):
        nudge, other = 1e-6 * np.eye(22)[source], 0.4 * w_in[unit, 0] + bias[unit]
        up, down = (sensitivity(recurrent[unit] + d, rates, other) for d in (nudge, -nudge))
        moved = matrix[unit, source] - recurrent[unit, source]
        assert moved / rate == pytest.approx((up - down) / 2e-6, abs=1e-7)


@pytest.mark.parametrize(("target", "radius"), [(0.4, 0.43), (1.0, 1.06)])
def test_sal_grows_a_silent_network_to_a_radius_just_above_its_target(target, radius):
    reservoir = {"density": 0.2, "spectral_radius": 1e-10, "input_scale": 0.5, "bias_scale": 0}
    result = metrics(
        {
            "kind": "narma",
            "train_steps": 2000,
            "normalize": False,
            "reservoir": reservoir,
            "sal": {"target": target},
        }
    )
    assert result["spectral_radius"] == pytest.approx(radius, abs=0.04)
    assert result["frozen_share"] == 1


def test_sal_beside_force_goes_on_where_sal_before_it_stopped():
    def radius(during_training):
        return metrics(
            {
                "kind": "narma",
                "train_steps": 3000,
                "reservoir": {"units": 40, "density": 0.3, "spectral_radius": 0.1},
                "sal": {
                    "target": 0.8,
                    "rate": 1e-3,
                    "steps": 100,
                    "during_training": during_training,
                },
                "readout": {"method": "force"},
            }
        )["spectral_radius"]

    assert radius(False) < 0.3
    assert 0.7 < radius(True) < 1.1

import os
import subprocess
import sys

import numpy as np
import pytest

from resweep_core.datasets.cue_episodes import schedule, shortfalls
from resweep_core.kernels.short_term_constants import CONSTANT, CUE_A, FIRST_HIDDEN, NOISE
from resweep_core.models.short_term import (
    Network,
    initial_network,
    make_rule,
    record,
    respond,
    train,
)
from tests.short_term import equations


def network_of(units=2, cue=0.75, jitter=0.0, bias=-0.65):
    return initial_network(units, 3.8, bias, cue, jitter, np.random.default_rng(1))


def rule_of(units=2, traces="full", noise_level=0.0):
    return make_rule(units, (1.25, 1.0), (0.3, 2.0), traces, noise_level)


def test_three_epochs_of_nand_give_the_known_weights():
    network = network_of()
    train(network, rule_of(), schedule("nand", [0, 1, 2, 3] * 3, 20, 0))
    expected = [
        [-0.288146, 0.114569, 0.879592, 0.889687, 0, -0.530042, 3.799826, 0.494793],
        [-0.301045, 0.011165, 0.546321, 0.534545, 0, -0.657729, 0.496270, 3.799986],
        [-0.000006, 2.158169, -0.000168, -0.630023, 0, -2.253422, 0.431597, -0.908972],
    ]
    np.testing.assert_allclose(network.weights, expected, atol=1e-5, rtol=0)
    assert not network.weights[:, NOISE].any()


@pytest.mark.parametrize("traces", ["full", "no_qr", "p_only"])
@pytest.mark.parametrize(
    ("function", "units", "noise_level", "bias"),
    [("xor", 1, 0.0, -0.65), ("order", 5, 0.25, -0.65), ("nand", 2, 0.2, -0.1)],
)
def test_the_kernel_follows_the_equations(traces, function, units, noise_level, bias):
    network, rule = network_of(units, jitter=0.1, bias=bias), rule_of(units, traces, noise_level)
    plain = [array.copy() for array in network]
    tau, eta = np.r_[[1.25] * units, 1.0], np.r_[[0.3] * units, 2.0]
    for row in schedule(function, [3, 0, 2, 1] * 2, [16, 40, 0, 23] * 2, 7)[:, None]:
        first, second, answer, delay, _ = row[0]
        # Up to 0.25, the channel reaches its goal in one step, and so shows the draw.
        noise = record(network, rule, row)[::8, NOISE]
        goals = equations.goals(first, second, delay, noise)
        outputs = equations.episode(*(a.copy() for a in plain), goals, answer, tau, 0 * eta, traces)
        peaks = [outputs[: 52 + delay].max(), outputs[52 + delay :].max()]
        np.testing.assert_allclose(respond(network, rule, row)[0], peaks, atol=1e-10)
        equations.episode(*plain, goals, answer, tau, eta, traces)
        train(network, rule, row)
    for ours, theirs in zip(network, plain, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-10)


def settled(self_weight, bias, kick):
    """A lone neuron's output 4,000 steps after a cue of that weight."""
    weights = np.zeros((2, FIRST_HIDDEN + 1))
    weights[0, [CUE_A, CONSTANT, FIRST_HIDDEN]] = kick, bias, self_weight
    network = Network(weights, weights.copy(), np.zeros((2, 1)))
    output = record(network, rule_of(1), schedule("and", [2], 4000, 0))[:, FIRST_HIDDEN]
    return output.max(), output[-1]


def least_bias(w):
    root = np.sqrt(w * (w - 2))
    return np.log(w - 1 + root) - root


@pytest.mark.parametrize(
    ("w", "limit", "active"),
    [(2.5, -0.1556, 0.5449), (3.0, -0.4151, 0.6906), (3.8, -0.9261, 0.8051)],
)
def test_a_lone_neuron_is_bistable_within_its_range_of_biases(w, limit, active):
    assert least_bias(w) == pytest.approx(limit, abs=1e-4)
    peak, end = settled(w, 0.9 * least_bias(w), 4)
    assert peak > equations.f(4)
    assert end == pytest.approx(active, abs=1e-3)
    assert settled(w, 1.1 * least_bias(w), 4)[1] == 0
    peak, end = settled(w, 0.9 * least_bias(w), 0.01 - 0.9 * least_bias(w))
    assert peak > equations.f(0.01)
    assert end == 0


def test_a_self_weight_of_two_holds_nothing():
    peak, end = settled(2, -0.1, 4)
    assert peak > equations.f(4)
    assert end == 0


@pytest.mark.parametrize(
    ("function", "logic"),
    [
        ("nand", lambda a, b: ~(a & b)),
        ("and", lambda a, b: a & b),
        ("or", lambda a, b: a | b),
        ("nor", lambda a, b: ~(a | b)),
        ("not", lambda a, b: ~a),
        ("xor", lambda a, b: a ^ b),
        ("xnor", lambda a, b: ~(a ^ b)),
    ],
)
def test_the_answers_are_the_function_of_the_cues(function, logic):
    first, second, answer, *_ = schedule(function, range(4), 20, 0).T
    assert len(set(zip(first, second, strict=True))) == 4
    assert answer.tolist() == logic(first == 2, second == 3).tolist()


def test_order_asks_whether_a_came_first():
    assert (
        sorted(schedule("order", range(4), 20, 0)[:, :3].tolist())
        == [[2, 3, 1]] * 2 + [[3, 2, 0]] * 2
    )


def test_an_answer_is_correct_up_to_its_limits():
    yes, no = schedule("nand", [0] * 3, 20, 0), schedule("nand", [3] * 3, 20, 0)
    peaks = np.array([[0.2, 0.5], [0.3, 0.2], [0.2, 0.2]])
    assert shortfalls(yes, peaks) == pytest.approx([0, 0.4, 0.3])
    assert shortfalls(no, peaks) == pytest.approx([0.3, 0.1, 0])


def test_the_extra_input_is_a_fair_coin_for_each_eight_steps():
    episodes = schedule("and", [0] * 50, 800 - 76, 3)
    level = record(network_of(), rule_of(noise_level=1), episodes)[:, NOISE].reshape(50, 100, 8)
    assert np.abs(np.diff(level)).max() == 0.25
    assert np.all(level[..., 3:] == level[..., 3:4])
    coins = level[..., -1]
    assert set(coins.ravel()) == {0, 1}
    for share in (coins, coins[1:] == coins[:-1], coins[:, 1:] == coins[:, :-1]):
        assert share.mean() == pytest.approx(0.5, abs=0.03)


def test_memory_does_not_grow_with_the_delay():
    code = """
import resource
from tests.short_term.test_rule import network_of, rule_of, schedule, train
for delay in (20, 4_000_000):
    train(network_of(), rule_of(noise_level=1), schedule("nand", [3], delay, 0))
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""
    train(network_of(), rule_of(), schedule("nand", [3], 20, 0))  # Compiles for the child.
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    short, long = map(
        int, subprocess.check_output([sys.executable, "-c", code], env=environment).split()
    )
    assert long - short < 2000, "kilobytes; one byte for each step would be 4,000"

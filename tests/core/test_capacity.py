"""Capacities of states whose capacities are known, and a readout of recorded states."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import resweep
from tests.cli.conftest import cli  # noqa: F401

RANDOM = np.random.default_rng(0)
UNIFORM = RANDOM.uniform(-1, 1, 3000)


def delayed(inputs, delays):
    return np.column_stack([np.roll(inputs, delay) for delay in delays])


def test_a_delay_line_of_20_states_has_a_capacity_of_20_all_of_degree_1():
    found = resweep.capacities(UNIFORM, delayed(UNIFORM, range(1, 21)))
    assert found.targets == pytest.approx({(delay,): 1 for delay in range(1, 21)})
    assert found.by_degree == pytest.approx({1: 20, 2: 0, 3: 0})
    assert (found.memory, found.total, found.rank) == pytest.approx((20, 20, 20))


@pytest.mark.parametrize("states", [1, 20])
def test_noise_and_constants_have_no_capacity(states):
    noise = np.random.default_rng(1).normal(size=(3000, states))
    assert resweep.capacities(UNIFORM, noise, max_delay=12).total == 0
    assert resweep.capacities(UNIFORM, 0 * noise, max_delay=3).total == 0


@pytest.mark.parametrize("inputs", [5 + UNIFORM, RANDOM.normal(size=3000)])
def test_products_and_powers_count_at_their_degree(inputs):
    now, one, two = delayed(inputs - inputs.mean(), range(3)).T
    states = np.column_stack([now, one * two, 1e-9 * two, two**2, 3 * now - 7])
    states[500:510, 0] = np.nan
    found = resweep.capacities(inputs, states, max_delay=5)
    large = {target: each for target, each in found.targets.items() if each > 0.1}
    assert large == pytest.approx({(0,): 1, (2,): 1, (1, 2): 1, (2, 2): 1}, abs=0.01)
    assert (found.total, found.memory, found.rank) == pytest.approx((4, 1, 4), abs=0.1)


def test_binary_inputs_have_parities_but_no_powers():
    bits = np.sign(UNIFORM)
    parity = delayed(bits, [1, 2, 4]).prod(axis=1)
    found = resweep.capacities(bits > 0, parity, max_delay=4)
    assert found.targets == pytest.approx({(1, 2, 4): 1}, abs=0.01)
    assert "Degree 3 still has capacity at 4" in found.notes[0]


def test_a_noisy_state_has_its_share_of_signal():
    state = np.roll(UNIFORM, 1) + np.random.default_rng(1).uniform(-1, 1, 3000)
    assert resweep.capacities(UNIFORM, state).targets == pytest.approx({(1,): 0.5}, abs=0.03)


@pytest.mark.parametrize(
    ("inputs", "states", "words"),
    [
        (np.repeat(UNIFORM[:1000], 3), UNIFORM, "autocorrelation of 0.6. at lag 1"),
        (UNIFORM[:400], np.ones((400, 50)), "50 states need 500 complete steps"),
        (UNIFORM, UNIFORM[:10], r"states: must be \[3000, states\]"),
        (delayed(UNIFORM, [0, 1]), UNIFORM, "inputs: must be one column"),
    ],
)
def test_what_would_give_a_false_capacity_is_refused(inputs, states, words):
    with pytest.raises(ValueError, match=words):
        resweep.capacities(inputs, states)


def test_the_commands_measure_a_recording_and_fit_its_readout(cli, service):  # noqa: F811
    frame = pd.DataFrame(delayed(UNIFORM, range(4))[:600], columns=["u", "a", "b", "c"])
    frame.to_csv("device.csv", index=False)
    printed = cli("capacity", "device.csv", "--input", "u", "--json", "--plot", "figure.svg")
    assert json.loads(printed.out)["by_delay"]["1"][:5] == pytest.approx([0, 1, 1, 1, 0])
    assert "Total capacity: 3. " in cli("capacity", "device.csv", "--input", "u").out
    assert "total 3, of at most 3" in Path("figure.svg").read_text()
    assert (
        "--input: there is no column" in cli("capacity", "device.csv", "--input", "v", status=2).err
    )
    same = cli("capacity", "figure.svg", "--input", "u", "--plot", "figure.svg", status=2)
    assert "--plot: it would overwrite" in same.err

    frame.assign(y=2 * frame.a - frame.c).to_csv("task.csv", index=False)
    options = ["--target", "y", "--units", 0, "-o", "m.npz", "--server", service.url]
    assert "Predicting y at each step, from u, a, b, c" in cli("tune", "task.csv", *options).out
    weights = resweep.load_model("m.npz").weights
    slopes = weights["readout"][0] * weights["output_scale"] / weights["input_scale"]
    np.testing.assert_allclose(slopes, [0, 2, 0, -1], atol=1e-6)

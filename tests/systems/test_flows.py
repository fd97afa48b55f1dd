import numpy as np
import pytest
from scipy.integrate import solve_ivp

from resweep_core.datasets.systems import SYSTEMS, flow_of
from resweep_core.errors import InputError
from resweep_core.kernels import equations, flows
from resweep_core.kernels.flows import runge_kutta

EQUATIONS = {
    "lorenz63": lambda _, s: [
        10 * (s[1] - s[0]),
        s[0] * (28 - s[2]) - s[1],
        s[0] * s[1] - 8 / 3 * s[2],
    ],
    "lorenz96": lambda _, s: (np.roll(s, -1) - np.roll(s, 2)) * np.roll(s, 1) - s + 8,
    "rossler": lambda _, s: [-s[1] - s[2], s[0] + 0.2 * s[1], 0.2 + s[2] * (s[0] - 5.7)],
}


def sample(name, steps, dt=None, seed=0):
    system = flow_of(name)
    return system.sample(np.random.default_rng(seed), steps, dt or system.default_dt)


@pytest.mark.parametrize("name", EQUATIONS)
def test_a_flow_follows_its_equations_to_fourth_order(name):
    errors = []
    for steps in (10, 20):
        series = sample(name, steps + 1, 0.2 / steps)
        exact = solve_ivp(EQUATIONS[name], (0, 0.2), series[0], "DOP853", rtol=1e-13, atol=1e-13)
        errors.append(np.abs(series[-1] - exact.y[:, -1]).max())
    assert errors[0] < 0.01
    assert 10 < errors[0] / errors[1] < 26


@pytest.mark.parametrize("dt", [0.1, 0.07])
def test_mackey_glass_follows_its_equation(dt):
    x = sample("mackey_glass", 3000, dt)[:, 0]
    time = np.arange(x.size) * dt
    delayed = np.interp(time - 17, time, x)
    residual = np.gradient(x, dt) - (0.2 * delayed / (1 + delayed**10) - 0.1 * x)
    assert np.abs(residual[300:-1]).max() < 1e-4
    assert x.std() > 0.1


def test_kuramoto_sivashinsky_follows_its_equation():
    u, k = sample("kuramoto_sivashinsky", 3, 0.001), 2j * np.pi * np.fft.rfftfreq(128, 100 / 128)
    slope = np.fft.irfft(-k / 2 * np.fft.rfft(u[1] ** 2) - (k**2 + k**4) * np.fft.rfft(u[1]))
    np.testing.assert_allclose((u[2] - u[0]) / 0.002, slope, atol=1e-4)
    assert slope.std() > 0.05


@pytest.mark.parametrize("name", [name for name in SYSTEMS if SYSTEMS[name].flow])
def test_a_longer_sample_starts_with_the_shorter(name):
    longer = sample(name, 200)
    assert longer.shape == (200, len(flow_of(name).variables))
    assert np.array_equal(longer[:50], sample(name, 50))
    assert not np.allclose(longer[:50], sample(name, 50, seed=1))


@pytest.mark.parametrize("name", EQUATIONS)
def test_every_start_reaches_the_attractor(name):
    assert all(np.abs(sample(name, 1, seed=seed)).max() < 60 for seed in range(100))


@pytest.mark.parametrize(("name", "dt"), [("lorenz63", 0.5), ("rossler", 2), ("mackey_glass", 1e6)])
def test_a_step_that_is_too_long_is_refused(name, dt):
    with pytest.raises(InputError) as refusal:
        sample(name, 1000, dt)
    assert refusal.value.path == "data.dt"


@pytest.mark.parametrize("name", [name for name in SYSTEMS if SYSTEMS[name].flow])
def test_the_stated_lyapunov_exponent_is_the_measured_one(name):
    system, rounds = flow_of(name), 2000
    if name == "mackey_glass":
        first, span = np.full(172, 1.2), 34.4

        def move(past):
            flows.record_delayed(equations.MACKEY_GLASS, past, 0.1, 344, np.empty((1, 1)))
    elif name == "kuramoto_sivashinsky":
        first, span, rounds = sample(name, 1)[0], 20.0, 200

        def move(field):
            field[:] = system.integrate(field - field.mean(), 1, span)[0]
    else:
        first, span = sample(name, 1).T.copy(), 40 * system.default_dt

        def move(state):
            runge_kutta(system.equations, state, system.default_dt, 40)

    nudge = np.random.default_rng(0).normal(size=first.shape)
    second, growth = first + 1e-8 * nudge / np.linalg.norm(nudge), 0.0
    for _ in range(rounds):
        move(first)
        move(second)
        stretch = np.linalg.norm(second - first) / 1e-8
        second = first + (second - first) / stretch
        growth += np.log(stretch)
    assert growth / (rounds * span) == pytest.approx(system.lyapunov, rel=0.08)

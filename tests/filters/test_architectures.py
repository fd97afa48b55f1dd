"""Members of any architecture: against their equations, in twin experiments and on data."""

import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebvander

from resweep_core.datasets.systems import flow_of
from resweep_core.errors import InputError
from resweep_core.models.base import Model
from resweep_core.search.parsing import parse_experiment, parse_spec
from tests.core.trials import dataset, metrics, outcomes, trained
from tests.filters.equations import distance, spoiled
from tests.filters.test_observations import on, winner

LEARNED = {"kind": "assimilation", "model": "reservoir"}
SHORT = LEARNED | {"cycles": 3, "burn_in": 1, "train_steps": 200, "washout": 10}


def advanced(**fields):
    """The model, and the standardised u and the r of 11 members before and after one cycle."""
    model = trained(SHORT | fields)[0].filter.model
    members = model.draw(11, np.random.default_rng(0))
    mean, scale, size = model.coupling.mean[:, None], model.coupling.scale[:, None], model.variables
    before = (members[:size] - mean) / scale, members[2 * size :].copy()
    model.advance(members, 1, np.random.default_rng(0))
    return model, before, ((members[:size] - mean) / scale, members[2 * size :])


@pytest.mark.parametrize("gain", [0, 0.5])
def test_local_members_follow_their_equation(gain):
    reservoir = {"units": 12, "gain": gain, "activation": "sin", "input_scale": 0.5}
    model, (u, r), (new_u, new_r) = advanced(
        system="lorenz96", reservoir=reservoir, readout={"regularization": 1e-3}
    )
    weights = model.network.dense_weights()
    rates = r[: 40 * 12].reshape(40, 12, 11) if gain else np.zeros((40, 12, 11))
    near = u[(np.arange(40)[:, None] + np.arange(-4, 3)) % 40]
    drive = weights["recurrent"] @ rates + weights["input"] @ near + weights["bias"][:, None]
    increment = model.readout[0, :-1] @ np.sin(drive) + model.readout[0, -1]
    np.testing.assert_allclose(new_u, u + increment, atol=1e-10)
    expected = np.vstack([*np.sin(drive), u]) if gain else np.empty((0, 11))
    np.testing.assert_allclose(new_r, expected, atol=1e-12)


def test_members_with_delays_and_no_network_follow_their_equation():
    ngrc = {"delays": 2, "degree": 1}
    model, (u, r), (new_u, _) = advanced(stride=25, reservoir=None, ngrc=ngrc)
    terms = chebvander(np.vstack([u, r[:3]]) / 3, 1)[..., 1]
    increment = model.readout[:, :-1] @ terms + model.readout[:, -1:]
    np.testing.assert_allclose(new_u, u + increment, atol=1e-10)


@pytest.mark.parametrize("fields", [{}, {"reservoir": None, "ngrc": {}}])
def test_local_members_filter_lorenz96(fields):
    measured = metrics(LEARNED | {"system": "lorenz96", "cycles": 200, "burn_in": 50} | fields)
    assert measured["rmse_analysis"] < 0.3
    assert measured["spread"] == pytest.approx(measured["rmse_analysis"], rel=0.3)


@pytest.mark.parametrize(
    "fields",
    [
        {"reservoir": {"layers": 2, "units": 50}},
        {"reservoir": {"topology": "small_world", "activation": "sin"}},
        {"readout": {"features": ["state", "squared", "input"]}},
        {"reservoir": None, "ngrc": {}},
        {"ngrc": {}},
    ],
)
def test_other_architectures_filter_lorenz63(fields):
    assert metrics(LEARNED | {"cycles": 150, "train_steps": 2000} | fields)["rmse_analysis"] < 0.55


def test_members_have_a_users_matrix():
    matrix = np.random.default_rng(0).normal(0, 0.05, (30, 30))
    source, tables = dataset(matrix)
    document = SHORT | {"reservoir": {"weights": source}}
    network = trained(document, tables)[0].filter.model.network
    assert np.array_equal(network.dense_weights()["recurrent"], matrix)
    assert parse_experiment(document).datasets == tuple(tables)


@pytest.mark.parametrize("gain", [0, 0.3])
def test_local_reservoirs_clean_a_measured_field_and_are_saved(gain):
    truth = flow_of("lorenz96").sample(np.random.default_rng(0), 300, 0.05)[:, :12]
    observations = spoiled(truth)
    reservoir = {"units": 20, "gain": gain, "local": {"neighbours": 2, "boundary": "line"}}
    outcome = winner(*on(observations, reservoir=reservoir, readout={"passes": 2}))
    model = Model.from_bytes(outcome.model)
    assert np.ptp(model.scaling.mean) == 0
    assert model.states(observations[:5]).shape == (5, 12 * 20 if gain else 0)
    assert distance(model.predict(observations)[20:], truth[20:]) < 0.35
    assert distance(model.smooth(observations), truth) < 0.25


def test_a_filter_shows_its_states_and_weights_and_can_be_put_at_rest():
    series = spoiled(np.sin(np.arange(400)[:, None] / 4))
    model = Model.from_bytes(winner(*on(series, reservoir={"units": 20})).model)
    states, estimates = (
        model.states(np.full((5, 1), np.nan)),
        model.predict(np.full((5, 1), np.nan)),
    )
    weights, u = model.weights, model.scaling.apply(estimates)
    # With nothing observed, the mean follows the readout but for the mean of the members' noise.
    expected = weights["ar_coefficient"] * u[:-1] + states[1:] @ weights["readout"].T
    np.testing.assert_allclose(u[1:], expected + weights["intercept"], atol=0.05)
    model.reset()
    onward = model.forecast(5)
    model.reset(to="rest")
    np.testing.assert_allclose(model.forecast(5), estimates)
    assert distance(onward, np.sin(np.arange(400, 405)[:, None] / 4)) < 1


def test_stages_change_no_bit_of_a_local_filter():
    document = SHORT | {"system": "lorenz96", "cycles": 20, "reservoir": {"units": 20}}
    trial, whole = trained(document)
    staged = trial.start()
    for stop in (7, 20):
        trained(document)[0].advance(staged, stop)
    assert trial.score(staged, "validation") == trial.score(whole, "validation")
    assert outcomes([document])[0].metrics.items() >= trial.score(whole, "validation").items()


def test_the_automatic_space_of_lorenz96_holds_its_defaults():
    spec = parse_spec({"experiment": LEARNED | {"system": "lorenz96"}, "space": "auto"})
    (axes,) = spec.subspaces
    assert "reservoir.gain" not in axes
    assert axes["readout.regularization"].low < 1e-14
    assert axes["reservoir.input_scale"].low < 0.05 < axes["reservoir.input_scale"].high


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ({"reservoir": {"local": {}}}, "reservoir.local"),
        ({"reservoir": {"layers": 100, "units": 1000}}, "reservoir.layers"),
        ({"reservoir": {"feedback_scale": 1}}, "reservoir.feedback_scale"),
        ({"reservoir": {"state_noise": 1}}, "reservoir.state_noise"),
        ({"readout": {"method": "force"}}, "readout.method"),
        ({"sal": {}}, "sal"),
    ],
)
def test_what_a_filter_cannot_use_is_refused_by_name(fields, path):
    with pytest.raises(InputError, match=path):
        parse_experiment(LEARNED | fields).plan({})

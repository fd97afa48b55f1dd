"""Each activation, topology, layer, feature and local network against its equation in numpy."""

import math
from itertools import product
from unittest.mock import patch

import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebval
from scipy.sparse import csr_array

from resweep_core.datasets.systems import flow_of
from resweep_core.errors import InputError
from resweep_core.evaluate import evaluate
from resweep_core.kernels.inputs import InputBlock
from resweep_core.kernels.reservoir import feature_buffer, record
from resweep_core.models.base import Model
from resweep_core.models.esn import lanes as packing
from resweep_core.models.esn.lanes import at_rest, side_by_side
from resweep_core.models.esn.network import draw_network
from resweep_core.models.esn.settings import Reservoir
from resweep_core.models.esn.shape import taps_of
from resweep_core.models.features import FeatureSet, Ngrc
from resweep_core.models.functions import Activation, Feature
from resweep_core.randomness import TrialSeed
from resweep_core.search.parsing import parse_experiment, parse_spec
from tests.core.equations import ridge_by_svd, with_intercept
from tests.core.test_network import dense_radius
from tests.core.trials import dataset, metrics, outcomes, trained

INPUTS = np.random.default_rng(1).uniform(-1, 1, (60, 7))
SMALL = {"units": 13, "density": 0.4, "input_scale": 0.7, "leak_rate": 0.8}
SHORT = {"washout": 20, "train_steps": 300, "validation_steps": 50, "test_steps": 50}
ACTIVATIONS = {
    "tanh": np.tanh,
    "identity": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "sin": np.sin,
}


def draw(inputs=7, outputs=0, features=None, **settings):
    return draw_network(
        *(Reservoir(**SMALL | settings), TrialSeed(0), inputs),
        features=FeatureSet(**features or {}),
        outputs=outputs,
        extent=np.array([[-1.0] * inputs, [3.0] * inputs]),
    )


def features_of(networks, inputs=INPUTS):
    lanes = side_by_side(networks, [at_rest(network.size, 0) for network in networks])
    features = feature_buffer(lanes, len(inputs), networks[0].shape.features)
    record(lanes, InputBlock(np.zeros(len(inputs), np.uint8), inputs), features)
    return features


def plain_states(network, inputs=INPUTS, activation=np.tanh):
    weights, settings = network.dense_weights(), network.settings
    rates, states, leak = np.zeros(network.units), [], settings.leak_rate
    for x in inputs:
        drive = weights["recurrent"] @ rates + weights["input"] @ x + weights["bias"]
        for layer in np.split(np.arange(network.units), settings.layers):
            below = weights["layer"][layer] @ rates if "layer" in weights else 0
            rates[layer] = (1 - leak) * rates[layer] + leak * activation(drive[layer] + below)
        states.append(rates.copy())
    return np.array(states)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(("layers", "count"), [(1, 1), (2, 3), (3, 8)])
def test_each_lane_of_each_layer_follows_the_equation(activation, layers, count):
    networks = [
        draw(activation=activation, layers=layers, layer_scale=0.2 + i / 9, gain=0.2 + i / 20)
        for i in range(count)
    ]
    for network, states in zip(networks, features_of(networks), strict=True):
        expected = plain_states(network, activation=ACTIVATIONS[activation])
        np.testing.assert_allclose(states, expected, rtol=0, atol=1e-13)


def test_a_shift_moves_the_stretch_that_a_site_is_given():
    settings = Reservoir(local={"neighbours": 1, "shift": -1, "boundary": "line"})
    assert taps_of(settings, 4, 4).tolist() == [[-1, -1, 0], [-1, 0, 1], [0, 1, 2], [1, 2, 3]]


def test_each_layer_has_the_radius_and_hears_only_the_one_below():
    weights = draw(layers=3, spectral_radius=0.7).dense_weights()
    first, second, third = (slice(at, at + 13) for at in (0, 13, 26))
    blocks = [weights["recurrent"][layer, layer] for layer in (first, second, third)]
    assert [dense_radius(block) for block in blocks] == pytest.approx([0.7] * 3)
    assert not np.allclose(blocks[0], blocks[1])
    assert weights["input"][first].all()
    assert not weights["input"][13:].any()
    assert weights["layer"][third, second].any(axis=1).all()
    assert not weights["layer"][third, first].any()


@pytest.mark.parametrize("compiled", [False, True])
def test_a_users_activation_and_feature_are_called(compiled):
    def softsign(x):
        return x / (1 + np.abs(x))

    def mirrored(x):
        return x * x[::-1]

    networks = [
        draw(activation="relu", gain=gain, features={"names": ["squared"]}) for gain in (1, 2)
    ]
    with (
        patch.object(packing, "ACTIVATIONS", {"relu": Activation(softsign, compiled)}),
        patch.object(packing, "FEATURES", {"squared": Feature(mirrored, compiled=compiled)}),
    ):
        found = features_of(networks)[1]
    states = plain_states(networks[1], activation=softsign)
    np.testing.assert_allclose(found, states * states[:, ::-1], atol=1e-13)


def test_topologies_have_their_defining_properties():
    def matrix(topology, **settings):
        network = draw(topology=topology, units=100, spectral_radius=0.8, **settings)
        return network.dense_weights()["recurrent"]

    np.testing.assert_array_equal(matrix("line"), 0.8 * np.eye(100, k=-1))
    orthogonal = matrix("orthogonal")
    np.testing.assert_allclose(orthogonal @ orthogonal.T, 0.64 * np.eye(100), atol=1e-14)
    small_world = matrix("small_world", density=0.06)
    rows, columns = np.nonzero(small_world)
    assert dense_radius(small_world) == pytest.approx(0.8)
    assert 0.05 < np.mean(np.abs((rows - columns + 50) % 100 - 50) > 3) < 0.15
    assert 580 < rows.size <= 600


def test_features_are_states_squares_inputs_and_chebyshev_products():
    ngrc = {"delays": 2, "spacing": 3, "degree": 4}
    network = draw(inputs=2, features={"names": ["state", "squared", "input"], "ngrc": ngrc})
    inputs = INPUTS[:, :2].copy()
    found, states = features_of([network], inputs)[0], plain_states(network, inputs)
    np.testing.assert_allclose(found[:, :28], np.hstack([states, states**2, inputs]), atol=1e-14)
    variables = (np.hstack([inputs, np.vstack([np.zeros((3, 2)), inputs[:-3]])]).T - 1) / 2
    expected = [
        math.prod(chebval(x, [0] * power + [1]) for x, power in zip(variables, powers, strict=True))
        for powers in product(range(5), repeat=4)
        if 0 < sum(powers) <= 4
    ]
    distances = np.abs(found.T[28:, None] - np.array(expected)).max(axis=2)
    assert distances.shape == (69, 69)
    assert distances.min(axis=0).max() < 1e-13


def test_max_terms_lowers_the_degree():
    assert [Ngrc(delays=1, degree=9, max_terms=n).terms_for(3) for n in (1, 54, 55)] == [3, 34, 55]
    network = draw(features={"names": [], "ngrc": {"delays": 5, "max_terms": 20}})
    np.testing.assert_allclose(features_of([network])[0, -1], (INPUTS[:-3:-1].ravel() - 1) / 2)


@pytest.mark.parametrize("boundary", ["ring", "line"])
def test_each_site_runs_the_shared_network_on_its_neighbours(boundary):
    network = draw(outputs=6, layers=2, local={"neighbours": 2, "boundary": boundary})
    field = np.pad(INPUTS[:, :6], ((0, 0), (2, 2)), "wrap" if boundary == "ring" else "constant")
    found = features_of([network] * 2)[1].reshape(60, 6, -1)
    for site in range(6):
        expected = plain_states(network, np.hstack([field[:, site : site + 5], INPUTS[:, 6:]]))
        np.testing.assert_allclose(found[:, site], expected, atol=1e-14)


@pytest.mark.parametrize("method", ["ridge", "force"])
def test_all_sites_fit_one_readout_to_their_increments(method):
    document = {"kind": "forecast", "data": {"system": "lorenz96"}, **SHORT}
    document |= {"reservoir": SMALL | {"local": {"neighbours": 1}}}
    trial, state = trained(document | {"readout": {"method": method, "regularization": 0.1}})
    data, network = trial.esn.data, trial.esn.learner.drawn
    inputs = data.inputs[:320]
    states = [plain_states(network, inputs[:, np.arange(i - 1, i + 2) % 40]) for i in range(40)]
    features = with_intercept(np.vstack([each[20:] for each in states]))
    increments = (data.targets[:320] - inputs)[20:].T.reshape(-1, 1)
    expected = ridge_by_svd(features, increments, 0.1)
    np.testing.assert_allclose(trial.esn.readout(state), expected, atol=1e-7)
    assert np.ptp(data.target_scaling, axis=1).tolist() == [0, 0]


def test_force_in_closed_loop_ends_at_the_open_loop_readout_when_the_feedback_is_faint():
    def readout(feedback_scale):
        reservoir = SMALL | {"local": {"neighbours": 1}, "feedback_scale": feedback_scale}
        document = {"kind": "forecast", "data": {"system": "lorenz96"}, **SHORT}
        trial, state = trained(document | {"reservoir": reservoir, "readout": {"method": "force"}})
        return trial.esn.readout(state)

    np.testing.assert_allclose(readout(1e-12), readout(0), atol=1e-8)
    assert np.abs(readout(0.5) - readout(0)).max() > 0.01


def test_ngrc_of_degree_two_is_exact_on_the_henon_map():
    x = [0.1, 0.1]
    for _ in range(520):
        x.append(1 - 1.4 * x[-1] ** 2 + 0.3 * x[-2])
    data, tables = dataset(np.array(x)[:500, None])
    document = {"kind": "forecast", "data": data, "reservoir": None, "ngrc": {}, "free_run": 30}
    document |= {"readout": {"regularization": 0}}
    (outcome,) = outcomes([document], tables, wants_model=True)
    assert outcome.metrics["rmse"] < 1e-14
    np.testing.assert_allclose(Model.from_bytes(outcome.model).forecast(20)[:, 0], x[500:520], 1e-8)


def test_with_no_network_and_no_polynomials_the_readout_is_given_the_inputs():
    data, tables = dataset(np.c_[INPUTS[:, :2], INPUTS[:, :2] @ [2, -3] + 1])
    document = {"kind": "regression", "data": data, "targets": 2, "reservoir": None}
    assert metrics(document | {"readout": {"regularization": 0}}, tables)["rmse"] < 1e-14


@pytest.mark.parametrize("method", ["ridge", "force"])
@pytest.mark.parametrize(
    "model",
    [
        {"reservoir": SMALL | {"activation": "sigmoid", "topology": "line"}},
        {"reservoir": SMALL, "readout": {"features": ["squared", "input"], "input_noise": 0.1}},
        {"reservoir": SMALL | {"layers": 2, "activation": "relu", "topology": "orthogonal"}},
        {"reservoir": SMALL | {"local": {}, "feedback_scale": 0.01}, "ngrc": {"delays": 1}},
        {"reservoir": None, "ngrc": {"degree": 1, "spacing": 2}},
    ],
)
def test_a_model_file_predicts_what_was_scored(model, method):
    document = {"kind": "forecast", "data": {"system": "lorenz96"}, **SHORT, **model}
    document["readout"] = model.get("readout", {}) | {"method": method}
    (outcome,) = outcomes([document], part="test", wants_model=True)
    values = flow_of("lorenz96").sample(TrialSeed(0).stream("test data"), 251, 0.05)
    errors = Model.from_bytes(outcome.model).predict(values)[-51:-1] - values[-50:]
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(outcome.metrics["rmse"], rel=1e-6)


@pytest.mark.parametrize(
    "model",
    [
        {"reservoir": SMALL | {"layers": 2, "local": {"neighbours": 1}}},
        {"reservoir": None, "ngrc": {"spacing": 2}},
    ],
)
def test_a_files_model_shows_the_states_and_weights_that_it_predicts_with(model):
    values = INPUTS.repeat(5, axis=0) + np.sin(np.arange(300))[:, None]
    data, tables = dataset(values)
    document = {"kind": "forecast", "data": data, "readout": {"regularization": 0.1}, **model}
    found = Model.from_bytes(outcomes([document], tables, wants_model=True)[0].model)
    found.reset(to="rest")
    weights, states = found.weights, found.states(values)
    per_site = states.reshape(len(values), -1, weights["readout"].shape[1])
    increments = (per_site @ weights["readout"].T + weights["intercept"]).reshape(values.shape)
    np.testing.assert_allclose(found.predict(values), values + increments * weights["output_scale"])


def test_a_users_matrix_is_used_as_it_is_or_at_a_given_radius():
    matrix = np.random.default_rng(0).normal(0, 0.1, (9, 9))
    source, tables = dataset(matrix)

    def recurrent(**settings):
        document = {"kind": "narma", **SHORT, "reservoir": {"weights": source, **settings}}
        assert parse_experiment(document).datasets == (source["dataset"],)
        return trained(document, tables)[0].esn.learner.drawn.dense_weights()["recurrent"]

    np.testing.assert_array_equal(recurrent(), matrix)
    np.testing.assert_allclose(recurrent(spectral_radius=2), 2 * matrix / dense_radius(matrix))
    with pytest.raises(InputError, match=r"reservoir\.units: must be 9"):
        recurrent(units=30)
    document = {"kind": "narma", **SHORT, "reservoir": {"weights": source}}
    model = Model.from_bytes(outcomes([document], tables, wants_model=True)[0].model)
    np.testing.assert_array_equal(model.weights["recurrent"], matrix)
    document = {"kind": "narma", **SHORT, "reservoir": {"weights": {"file": matrix}}}
    assert evaluate(document)["spectral_radius"] == pytest.approx(dense_radius(matrix))


@pytest.mark.parametrize(
    ("fields", "refusal"),
    [
        ({"sal": {}, "reservoir": {"layers": 2}}, "sal: .* not with reservoir.layers"),
        ({"sal": {}, "reservoir": None}, "sal: .* not with reservoir: null"),
        ({"readout": {"method": "force", "recurrent_rate": 1}, "ngrc": {}}, "not with ngrc"),
        ({"reservoir": {"activation": "rellu"}}, "did you mean relu"),
        ({"reservoir": {"local": {}}}, "reservoir.local: needs a field of at least 9"),
        ({"ngrc": {"delays": 50, "degree": 9}}, "ngrc: gives over 20,000 products"),
        ({"reservoir": {"weights": {"file": np.ones((3, 4))}}}, "3 rows and 4 columns"),
        ({"reservoir": {"weights": {"file": [[1, np.nan], [2, 1]]}}}, "finite number"),
    ],
)
def test_what_makes_no_sense_is_refused_by_name(fields, refusal):
    with pytest.raises(InputError, match=refusal):
        evaluate({"kind": "narma", **fields})


def test_with_no_network_auto_leaves_out_its_fields():
    spec = parse_spec({"experiment": {"kind": "narma", "reservoir": None}, "space": "auto"})
    assert list(spec.subspaces[0]) == ["readout.regularization"]


def test_a_users_matrix_may_be_sparse():
    matrix = np.eye(9, k=1) / 2
    dense, sparse = (
        evaluate({"kind": "narma", **SHORT, "reservoir": {"weights": {"file": each}}})
        for each in (matrix, csr_array(matrix))
    )
    assert dense == sparse

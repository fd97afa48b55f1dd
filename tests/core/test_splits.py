"""Splits, and training on the data that they lay out."""

import numpy as np
import pytest

from resweep_core.datasets.schema import DataSchema
from resweep_core.datasets.splits import Split, split_end_to_end
from resweep_core.datasets.supervised import Signals, prepare
from resweep_core.errors import InputError
from resweep_core.evaluation.scoring import score_part
from resweep_core.models.esn.settings import EsnSettings, Reservoir
from resweep_core.models.esn.training import EchoStateNetwork, predictor_of, train
from resweep_core.models.readout import Readout
from resweep_core.randomness import TrialSeed
from tests.core.equations import run_reservoir
from tests.core.trials import dense_weights


@pytest.mark.parametrize(
    ("lengths", "washout", "sizes", "ends"),
    [
        ((1100,), 100, (None, None, None), (700, 900, 1100)),
        ((1100,), 100, (800, None, None), (900, 1000, 1100)),
        ((100, 20, 100, 100), 30, (140, 30, None), (220, 280, 320)),
    ],
)
def test_parts_that_are_not_given_share_out_what_is_left(lengths, washout, sizes, ends):
    split = split_end_to_end(lengths, washout, sizes)
    assert split.part_ends == (washout, *ends)
    assert split.layout().rows.tolist() == list(range(sum(lengths)))


def test_parts_that_do_not_fit_are_refused():
    with pytest.raises(InputError, match="1,000 steps after a washout of 100") as refusal:
        split_end_to_end((1100,), 100, (None, 999, None))
    assert refusal.value.path == "validation_steps"


def test_series_that_are_each_cut_in_time_are_fitted_and_scored_as_in_plain_numpy():
    rng, ends = np.random.default_rng(0), np.array([[150, 200, 260, 260], [90, 120, 150, 160]])
    inputs = rng.normal(size=(420, 1))
    targets = inputs + np.roll(inputs, 1) ** 2
    data = prepare(Signals(inputs, targets), Split(10, ends), normalize=False)
    settings = EsnSettings(Reservoir(units=20, density=0.3), None, Readout(regularization=0.01))
    esn = EchoStateNetwork(settings, TrialSeed(0), data)
    state = esn.start()
    train([(esn, state)], data.ends.train)

    weights = dense_weights(esn.learner.drawn)
    rates = np.vstack([run_reservoir(weights, series) for series in np.split(inputs, [260])])
    features = np.column_stack([rates, np.ones(420)])
    fitted = np.r_[10:150, 270:350]
    gram = features[fitted].T @ features[fitted] + 0.01 * np.eye(21)
    errors = features @ np.linalg.solve(gram, features[fitted].T @ targets[fitted]) - targets
    for part, rows in (("validation", np.r_[150:200, 350:380]), ("test", np.r_[200:260, 380:410])):
        [scores] = score_part(predictor_of([(esn, state)]), DataSchema(("x",), ("y",)), part)
        assert scores["rmse"] == pytest.approx(np.sqrt(np.mean(errors[rows] ** 2)), rel=1e-8)

"""Splits, and training on the data that they lay out."""

import numpy as np
import pytest

from resweep_core.datasets.dataset import Dataset
from resweep_core.datasets.schema import DataSchema
from resweep_core.datasets.splits import Split, split_dataset
from resweep_core.datasets.supervised import Signals, prepare
from resweep_core.errors import InputError
from resweep_core.evaluation.scoring import score_part
from resweep_core.models.esn.settings import EsnSettings, Reservoir
from resweep_core.models.esn.training import EchoStateNetwork, predictor_of, train
from resweep_core.models.readout import Readout
from resweep_core.randomness import TrialSeed
from tests.core.equations import run_reservoir
from tests.core.trials import dense_weights


def dataset_of(lengths, origins=None):
    starts = tuple((np.cumsum(lengths) - lengths).tolist())
    positions = None
    if origins is not None:
        positions = np.hstack([o + np.arange(n) for o, n in zip(origins, lengths, strict=True)])
    return Dataset((), np.empty((sum(lengths), 0)), starts, positions=positions)


@pytest.mark.parametrize(
    ("lengths", "washout", "sizes", "ends"),
    [
        ((1100,), 100, (None, None, None), (700, 900, 1100)),
        ((1100,), 100, (800, None, None), (900, 1000, 1100)),
    ],
)
def test_parts_that_are_not_given_share_out_what_is_left(lengths, washout, sizes, ends):
    split = split_dataset(dataset_of(lengths), washout, sizes)
    assert split.part_ends == (washout, *ends)
    assert split.layout().rows.tolist() == list(range(sum(lengths)))


def test_parts_that_do_not_fit_are_refused():
    with pytest.raises(InputError, match="1,000 steps after a washout of 100") as refusal:
        split_dataset(dataset_of((1100,)), 100, (None, 999, None))
    assert refusal.value.path == "validation_steps"


@pytest.mark.parametrize(
    ("origins", "hold_out", "ends"),
    [
        (None, "time", [[60, 80, 100], [30, 40, 50], [30, 40, 50]]),
        ((0, 100, 150), "time", [[60, 80, 100], [30, 40, 50], [30, 40, 50]]),
        ((0, 0, 50), "time", [[60, 80, 100], [50, 50, 50], [10, 30, 50]]),
        ((0, 0, 50), "series", [[100, 100, 100], [0, 50, 50], [0, 0, 50]]),
    ],
)
def test_series_are_cut_at_the_times_that_they_share_or_held_out_whole(origins, hold_out, ends):
    split = split_dataset(dataset_of((100, 50, 50), origins), 0, (None,) * 3, hold_out)
    assert split.ends[:, :3].tolist() == ends


@pytest.mark.parametrize("seed", range(20))
def test_no_series_trains_later_than_one_that_overlaps_it_is_scored(seed):
    rng = np.random.default_rng(seed)
    lengths, origins = rng.integers(1, 200, 12), rng.integers(0, 900, 12)
    dataset, sizes = dataset_of(lengths, origins), (None, None, 100 if seed % 2 else None)
    split = split_dataset(dataset, 5, sizes)
    overlap = (origins < (origins + lengths)[:, None]) & (origins[:, None] < origins + lengths)
    for part in (0, 1):
        cuts = split.ends[:, part]
        before = np.where(cuts > 0, origins + cuts - 1, -np.inf)
        after = np.where(cuts < lengths, origins + cuts, np.inf)
        assert (before[:, None] < after)[overlap].all()
    for hold_out in ("time", "series"):
        split = split_dataset(dataset, 5, sizes, hold_out)
        again = split_dataset(dataset, 5, tuple(split.sizes.values())[1:], hold_out)
        np.testing.assert_array_equal(again.ends, split.ends)


def test_series_that_are_each_cut_in_time_are_fitted_and_scored_as_in_plain_numpy():
    rng, ends = np.random.default_rng(0), np.array([[150, 200, 260, 260], [90, 120, 150, 160]])
    inputs = rng.normal(size=(420, 1))
    targets = inputs + np.roll(inputs, 1) ** 2
    data = prepare(Signals(inputs, targets), Split(10, ends), False, ["y"])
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

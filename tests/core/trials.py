"""Running trials by hand, so that tests can look inside them."""

import numpy as np

from resweep_core.execution.requests import TrialRequest
from resweep_core.execution.slices import Work, run_slice
from resweep_core.randomness import TrialSeed
from resweep_core.search.parsing import parse_experiment
from tests.data.tables import table_from_array


def dataset(values, names=None, **options):
    """The `data` section and the tables for an array."""
    table = table_from_array(np.asarray(values, float), names)
    return {"dataset": table.id, **options}, {table.id: table}


def trained(document, tables=None, seed=0):
    experiment, tables = parse_experiment(document), tables or {}
    trial = experiment.trial(TrialSeed(seed), tables)
    state = trial.start()
    trial.advance(state, experiment.plan(tables).steps)
    return trial, state


def outcomes(documents, tables=None, seed=0, trials=(0,), **request):
    """Train fully, in one batch."""
    works = []
    for number, experiment in enumerate(map(parse_experiment, documents)):
        stop = experiment.plan(tables or {}).steps
        works += [
            Work(TrialRequest(number, trial, stop, **request), experiment) for trial in trials
        ]
    return [progress.outcome for progress in run_slice(seed, works, tables or {})]


def metrics(document, tables=None, **options):
    (outcome,) = outcomes([document], tables, **options)
    assert outcome.status == "completed", outcome.reason
    return outcome.metrics


def dense_weights(network):
    """Recurrent, input and feedback weights and the bias, at their true scale."""
    weights = network.dense_weights()
    return weights["recurrent"], weights["input"], weights["feedback"], weights["bias"]

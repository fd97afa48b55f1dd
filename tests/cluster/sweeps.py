"""Two light sweeps that between them use all that crosses the network."""

import numpy as np

from tests.cluster.lab import results
from tests.dispatch.sweeps import narma

_STEPS = np.arange(20_000)
# Too large for Ray to send along with a task, so it travels through the object store.
SERIES = np.sin(0.2 * _STEPS) * np.cos(0.031 * _STEPS) + 0.01 * np.sin(_STEPS**2.0)


def both(client):
    # At this size, training states stay on the node that made them.
    generated = narma(candidates=9, units=150, steps=5000)
    uploaded = narma(search={"sampler": "sobol", "candidates": 9, "rounds": 1}) | {
        "experiment": {
            "kind": "forecast",
            "data": {"dataset": client.upload(SERIES).id},
            "reservoir": {"units": 40},
        }
    }
    return {"narma": generated, "recursive forecast": uploaded}


def submit_both(client):
    return [client.submit(spec).id for spec in both(client).values()]


def run_both(client):
    ended = [client.wait(id, timeout=240, progress=False) for id in submit_both(client)]
    return [results(client, sweep) for sweep in ended]

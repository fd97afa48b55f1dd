"""Small sweeps, and the results that must not depend on how one came about."""

from resweep_core.models.base import read_about

EXPERIMENT = {
    "kind": "narma",
    "train_steps": 900,
    "validation_steps": 200,
    "test_steps": 200,
    "reservoir": {"units": 10},
}
CONFIRM = {"finalists": 2, "seeds": 3}
SAMPLED = {
    "experiment": EXPERIMENT,
    "space": {"reservoir.input_scale": {"low": 0.01, "high": 1, "log": True}},
    "search": {"candidates": 6, "rounds": 2, "discard": {"stages": [0.3, 0.6], "keep": 0.5}},
    "seeds": 2,
    "confirm": CONFIRM,
}


def grid(*radii, **fields):
    space = {"reservoir.spectral_radius": {"values": list(radii)}}
    return {"experiment": EXPERIMENT, "space": space, "seeds": 2, "confirm": CONFIRM, **fields}


def ended(client, sweep):
    sweep = client.wait(sweep, progress=False, timeout=120)
    assert sweep.status == "succeeded", sweep.error
    return sweep


def run(client, spec):
    return ended(client, client.submit(spec))


def extended(client, sweep, changes):
    return ended(client, client.extend(sweep, changes))


def results(client, sweep):
    untimed = {"scored_after": True}
    return {
        "best": client.best(sweep).model_dump(exclude={"candidate": untimed}),
        "candidates": [each.model_dump(exclude=untimed) for each in client.candidates(sweep)],
        "trials": list(client.trials(sweep)),
        "stages": client.sweep(sweep).stages,
        "model": read_about(client.download(sweep, "model")),
    }

"""Small sweeps of every kind, sampler and readout, and what each one scores.

After a deliberate change of results, record them again: python -m tests.recorded.sweeps
"""

import json
from pathlib import Path

import numpy as np

from resweep_core.datasets.cases import stacked
from resweep_core.io.case_tables import case_table
from resweep_core.io.reading import read_table
from resweep_core.models.base import Model
from resweep_core.search.driver import run_sweep
from resweep_core.search.parsing import parse_spec

SCORES = Path(__file__).with_name("scores.json")


def _table(sites=1):
    """Daily readings with a weekly season, a driver and a few gaps, exact in two decimals."""
    rng, lines = np.random.default_rng(0), ["day,site,load,heat"]
    for site in range(sites):
        days = np.datetime64("2020-01-01") + 1000 * site + np.arange(600 // sites)
        heat = np.cumsum(rng.integers(-50, 51, days.size)) / 100
        load = 20 + 3 * (np.arange(days.size) % 7) + heat + rng.integers(0, 100, days.size) / 100
        lines += [
            f"{day},s{site},{'' if at % 97 == 50 else format(load[at], '.2f')},{heat[at]:.2f}"
            for at, day in enumerate(days)
        ]
    return read_table("\n".join(lines).encode())


def _cases():
    """Random walks of whole numbers, whose label sets the size of their moves."""
    rng = np.random.default_rng(0)
    walks = [np.cumsum(rng.integers(-2 - at % 3, 3 + at % 3, 20 + at)) for at in range(60)]
    return case_table(*stacked(walks), np.arange(60) % 3)


ONE, THREE, CASES = _table(), _table(3), _cases()
TABLES = {table.id: table for table in (ONE, THREE, CASES)}

SMALL = {"units": 24, "density": 0.3}
SHORT = {"washout": 50, "train_steps": 700, "validation_steps": 200, "test_steps": 200}
NARMA = {"kind": "narma", **SHORT, "reservoir": SMALL}
FED_BACK = NARMA | {"reservoir": SMALL | {"feedback_scale": 0.1}}
FORCE = {"readout": {"method": "force"}}
FILE = {"data": {"dataset": ONE.id}, "reservoir": SMALL}
PATTERN = {"kind": "pattern", "period": 6, "train_cycles": 4, "episodes": 3, "rest": 2}
PATTERN |= {"reservoir": {"units": 30, "density": 0.3, "gain": 0.9}}
TWIN = {"kind": "assimilation", "cycles": 30, "burn_in": 10}


def _few(experiment):
    return {"experiment": experiment, "space": "auto", "search": {"candidates": 3, "rounds": 1}}


def _sampled(sampler):
    # With few candidates, CMA's covariance has equal eigenvalues, and rounding picks its axes.
    search = {"sampler": sampler, "candidates": 32 if sampler == "cma" else 6, "rounds": 3}
    return {"experiment": NARMA, "space": "auto", "search": search}


def _grid(experiment, **axes):
    space = {path.replace("__", "."): {"values": values} for path, values in axes.items()}
    return {"experiment": experiment, "space": space}


SPECS = {
    **{sampler: _sampled(sampler) for sampler in ("random", "sobol", "gp", "tpe", "cma")},
    "stages by size": {
        "experiment": NARMA | {"reservoir": {"units": 128}},
        "space": "auto",
        "search": {"candidates": 12, "rounds": 3},
    },
    "grid": _grid(NARMA, reservoir__topology=["random", "ring"], reservoir__leak_rate=[0.5, 1]),
    "ridge by both solvers": _grid(NARMA, readout__regularization=[0, 1e-20, 1e-3]),
    "ridge with feedback": _grid(FED_BACK, readout__intercept=[True, False]),
    "state noise": _grid(NARMA, reservoir__state_noise=[0, 0.01]),
    "force": _few(NARMA | FORCE),
    "force with feedback": _grid(FED_BACK | FORCE, readout__recurrent_rate=[0, 0.5]),
    "sal": _grid(NARMA, sal=[None, {"steps": 300}, {"steps": 300, "weights": "all"}]),
    "sal beside force": _grid(
        NARMA | FORCE | {"sal": {"steps": 100, "during_training": True}}, sal__target=[0.5, 1]
    ),
    "a large sparse matrix": _grid(NARMA, reservoir__units=[300], reservoir__density=[0.02]),
    "memory capacity": _few({"kind": "memory_capacity", "train_steps": 500, "reservoir": SMALL}),
    **{
        f"{system} running free": _few(
            {"kind": "forecast", "data": {"system": system}, "free_run": 40, **SHORT}
            | {"reservoir": SMALL, "ngrc": None}
        )
        for system in ("lorenz63", "rossler", "mackey_glass")
    },
    "forecast of a file": _few({"kind": "forecast", **FILE}),
    "forecast with an input": _few(
        {"kind": "forecast", **FILE, "columns": "load", "inputs": "heat", "horizon": 3}
    ),
    "forecast of three series": _few(
        {"kind": "forecast", "data": {"dataset": THREE.id, "series": "site"}, "reservoir": SMALL}
    ),
    "direct forecast of three series": _few(
        {"kind": "forecast", "data": {"dataset": THREE.id, "series": "site"}, "steps": 5}
    ),
    "regression": _few({"kind": "regression", **FILE, "targets": "load"}),
    "classification": {
        "experiment": {"kind": "classification", "data": {"dataset": CASES.id}},
        "space": {"reservoir.units": {"values": [64, 192]}},
    },
    "periodic pattern": _grid(PATTERN, transfer=["none", "dense", "sparse"]),
    "noisy triggered pattern": _grid(
        PATTERN | {"task": "triggered", "tail": 3, "noise_var": 0.01}, sal=[None, {"steps": 200}]
    ),
    "filters": _grid(TWIN, filter__method=["sir", "merging", "enkf"]),
    **{
        f"filter of {system}": {"experiment": TWIN | {"system": system}}
        for system in ("lorenz96", "kitagawa", "linear")
    },
    "filter of reservoirs": _grid(
        # Over many cycles, a chaotic system would amplify the rounding of each CPU.
        {"kind": "assimilation", "cycles": 5, "burn_in": 2, "model": "reservoir"}
        | {"train_steps": 500, "reservoir": SMALL, "readout": {"regularization": 1e-3}},
        filter__particles=[21, 40],
    ),
    "filter of a file": {"experiment": {"kind": "assimilation", **FILE, "readout": {"passes": 2}}},
    "delayed recognition": _few(
        {"kind": "delayed_recognition", "max_epochs": 40, "noise_level": 0.2}
    ),
}
SPECS = {name: spec | {"confirm": {"finalists": 2, "seeds": 2}} for name, spec in SPECS.items()}


def scores(spec):
    """Every candidate's score, the winner's test scores, and what its model predicts."""
    sweep = run_sweep(spec, TABLES)
    verdict = sweep.verdict
    found = {f"candidate {id}": each.score for id, each in sorted(sweep.candidates.items())}
    found |= {"winner": verdict.winner, "confirmation": verdict.confirm_score}
    found |= {f"test {name}": summary.mean for name, summary in verdict.test.items()}
    for baseline, metrics in verdict.baselines.items():
        found |= {f"{baseline} {name}": value for name, value in metrics.items()}
    if sweep.model:
        model = Model.from_bytes(sweep.model)
        if model.horizon:
            found["forecast"] = float(model.forecast(3).sum())
        found["prediction"] = float(model.predict(np.ones((5, len(model.input_names)))).sum())
    return {name: value for name, value in found.items() if value is not None}


if __name__ == "__main__":
    recorded = {name: scores(parse_spec(spec)) for name, spec in SPECS.items()}
    SCORES.write_text(json.dumps(recorded, indent=1) + "\n")

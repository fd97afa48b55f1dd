"""Sweeps whose results are written straight into the store, so that every value is known."""

from fastapi.testclient import TestClient
from sqlalchemy import insert, update

from resweep.api.app import create_app
from resweep.store.submission import submit
from resweep.store.tables import candidates, models, sweeps, trials
from resweep_core.execution.requests import TrialRequest
from resweep_core.execution.slices import Work, run_slice
from resweep_core.search.parsing import parse_experiment
from resweep_core.search.ranking import loss

EXPERIMENT = {"kind": "narma", "train_steps": 300, "reservoir": {"units": 20}}
SPEC = {
    "experiment": EXPERIMENT,
    "space": {
        "reservoir.input_scale": {"low": 0.01, "high": 1},
        "reservoir.topology": {"values": ["random", "ring"]},
        "normalize": {"values": [True, False]},
    },
    "search": {"sampler": "random", "candidates": 4},
    "seeds": 1,
    "confirm": {"finalists": 2, "seeds": 2},
}
# Status, stage and score. The lowest score of all was cut short.
RESULTS = [
    ("completed", 2, 0.3),
    ("discarded", 1, 0.01),
    ("diverged", 1, None),
    ("completed", 2, 0.1),
    ("completed", 2, 0.3),
    ("queued", 0, None),
]


def api_for(database, token=None):
    return TestClient(create_app(database, token), base_url="http://localhost")


def stored_sweep(database, results=RESULTS, spec=SPEC, **sweep_columns):
    """Candidate i has `input_scale` (i + 1) / 10, a ring if i is odd, and `normalize` below 2."""
    sweep = submit(database, spec)
    rows = [_candidate(sweep, number, *result) for number, result in enumerate(results)]
    with database.write() as connection:
        connection.execute(insert(candidates), rows)
        connection.execute(insert(trials), [_trial(row) for row in rows if row["stage"]])
        columns = {"status": "paused", **sweep_columns}
        connection.execute(update(sweeps).where(sweeps.c.id == sweep.id).values(columns))
    return sweep.id


def succeeded_sweep(database, test=0.12, baseline=0.5, **options):
    """Its winner is candidate 0, and its model a real forecaster of the Lorenz system."""
    verdict = {
        "winner": 0,
        "note": None,
        "confirm_score": 0.11,
        "test": {"nmse": {"mean": test, "median": test, "sd": 0.01, "n": 2}},
        "baselines": {"linear": {"nmse": baseline}},
    }
    sweep_id = stored_sweep(database, status="succeeded", verdict=verdict, **options)
    with database.write() as connection:
        connection.execute(insert(models).values(sweep_id=sweep_id, content=lorenz_model()))
    return sweep_id


def lorenz_model():
    forecast = {**EXPERIMENT, "kind": "forecast", "data": {"system": "lorenz63"}}
    experiment = parse_experiment(forecast)
    request = TrialRequest(0, 0, experiment.plan({}).steps, part="test", wants_model=True)
    return run_slice(0, [Work(request, experiment)], {})[0].outcome.model


def _candidate(sweep, number, status, stage, score):
    summary = {"mean": score, "median": score, "sd": None, "n": 1}
    return {
        "sweep_id": sweep.id,
        "id": number,
        "round": 1,
        "status": status,
        "stage": stage,
        "score": score,
        "rank_stage": -stage,
        "rank_score": loss(score, sweep.direction),
        "params": {
            "reservoir.input_scale": (number + 1) / 10,
            "reservoir.topology": "ring" if number % 2 else "random",
            "normalize": number < 2,
        },
        "stage_scores": [score] * stage,
        "metrics": {} if score is None else {sweep.objective: summary},
        "reason": "=1+1" if status == "diverged" else None,
    }


def _trial(candidate):
    return {
        "sweep_id": candidate["sweep_id"],
        "candidate": candidate["id"],
        "trial": 0,
        "phase": "search",
        "stage_index": 0,
        "stage": candidate["stage"],
        "stop": 300,
        "part": "validation",
        "status": "diverged" if candidate["score"] is None else "completed",
        "score": candidate["score"],
        "metrics": {name: summary["mean"] for name, summary in candidate["metrics"].items()},
    }

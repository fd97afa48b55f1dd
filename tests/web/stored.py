"""Sweeps whose scores are written straight into the store, so that every chart is foreseen."""

from collections import Counter

from sqlalchemy import insert, update

from resweep.store.submission import submit
from resweep.store.tables import candidates, sweeps
from resweep_core.search.ranking import loss

NARMA = {"kind": "narma", "train_steps": 20_000, "reservoir": {"units": 20}}
SCALE, RADIUS, LEAK = "reservoir.input_scale", "reservoir.spectral_radius", "reservoir.leak_rate"
RANGES = {
    SCALE: {"low": 0.01, "high": 1, "log": True},
    RADIUS: {"low": 0, "high": 2},
    LEAK: {"low": 0.1, "high": 1},
}
TWO_STAGES = {"sampler": "random", "candidates": 4, "discard": {"stages": [0.5, 1]}}
ONE_STAGE = {"sampler": "random", "candidates": 4, "discard": None}


def point(scale=0.1, radius=1.0, leak=0.5):
    return {SCALE: scale, RADIUS: radius, LEAK: leak}


RESULTS = [(point(radius=n / 20), [1 + n, 0.5 + n] if n < 10 else [1 + n]) for n in range(30)]
"""For TWO_STAGES: best first, and ten of thirty are completed."""


def stored_sweep(database, results, *, sweep=None, **spec):
    """`results` are (params, stage scores), and maybe further columns of the candidate.

    Candidate i is scored after i seconds, with sd 0.01.
    """
    stored = submit(database, {"experiment": NARMA, "space": RANGES, "search": ONE_STAGE, **spec})
    rows = [_candidate(stored, number, *result) for number, result in enumerate(results)]
    columns = {
        "status": "succeeded",
        "wall_seconds": len(rows),
        "candidate_counts": Counter(row["status"] for row in rows),
        **(sweep or {}),
    }
    with database.write() as connection:
        if rows:
            connection.execute(insert(candidates), rows)
        connection.execute(update(sweeps).where(sweeps.c.id == stored.id).values(columns))
    return stored.id


def verdict(winner, test=0.1, **baselines):
    return {
        "winner": winner,
        "note": None,
        "confirm_score": test,
        "test": {"nmse": {"mean": test, "median": test, "sd": 0.01, "n": 10}},
        "baselines": {name: {"nmse": score} for name, score in baselines.items()},
    }


def _candidate(sweep, number, params, scores, columns=()):
    score, stage = scores[-1], len(scores)
    status = "completed" if stage == sweep.progress.stages else "discarded"
    summary = {"mean": score, "median": score, "sd": 0.01, "n": 3}
    return {
        "sweep_id": sweep.id,
        "id": number,
        "round": 1,
        "status": "diverged" if score is None else status,
        "stage": stage,
        "score": score,
        "rank_stage": -stage,
        "rank_score": loss(score, sweep.direction),
        "scored_after": number,
        "params": params,
        "stage_scores": scores,
        "metrics": {sweep.objective: summary, "mae": {**summary, "mean": 7 + number}},
        **dict(columns),
    }

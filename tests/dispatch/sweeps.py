"""Specs to run, and what the database holds of them."""

from sqlalchemy import select

from resweep.store import tables
from resweep.store.submission import submit
from tests.dispatch.serving import wait_for


def narma(candidates=12, units=16, steps=2700, **fields):
    return {
        "experiment": {
            "kind": "narma",
            "train_steps": steps,
            "validation_steps": 200,
            "test_steps": 200,
            "reservoir": {"units": units, "density": 0.3},
        },
        "space": {"reservoir.input_scale": {"low": 0.01, "high": 1, "log": True}},
        "search": {"sampler": "sobol", "candidates": candidates, "rounds": 2},
        "seeds": 2,
        "confirm": {"finalists": 2, "seeds": 2},
        **fields,
    }


def flat(candidates, **fields):
    """One trial for each candidate, and one stage."""
    search = {"sampler": "random", "candidates": candidates, "discard": None}
    return narma(search=search, seeds=1, confirm=None, **fields)


def endless():
    """Trials of minutes."""
    return flat(4, units=600, steps=2_000_000)


def rows(database, table, sweep_id):
    key = next(iter(table.primary_key))
    with database.read() as connection:
        query = select(table).where(key == sweep_id).order_by(*table.primary_key)
        return connection.execute(query).all()


def sweep_row(database, sweep_id):
    return rows(database, tables.sweeps, sweep_id)[0]


def finish(database, sweep_id):
    wait_for(lambda: sweep_row(database, sweep_id).ended_at)
    row = sweep_row(database, sweep_id)
    assert row.status == "succeeded", row.error
    assert rows(database, tables.jobs, sweep_id) == []
    return results(database, sweep_id)


def run(database, spec):
    return finish(database, submit(database, spec).id)


def results(database, sweep_id):
    """All that must not depend on how the sweep was run."""

    def plain(table):
        varying = {"sweep_id": None, "scored_after": None}
        return [row._asdict() | varying for row in rows(database, table, sweep_id)]

    row = sweep_row(database, sweep_id)
    return {
        "verdict": row.verdict,
        "counts": row.candidate_counts,
        **{table.name: plain(table) for table in (tables.candidates, tables.trials, tables.stages)},
    }

"""Check a spec and store it as a sweep."""

import secrets
from contextlib import suppress
from typing import Any

from resweep.results import Sweep
from resweep.store.database import Database, now, upsert
from resweep.store.datasets import load_table, lock_datasets
from resweep.store.errors import MissingError, StateError
from resweep.store.summary import SweepSummary
from resweep.store.sweeps import describe_sweep
from resweep.store.tables import sweeps
from resweep_core.registry import recording
from resweep_core.search.decide import Search
from resweep_core.search.parsing import parse_spec
from resweep_core.search.resolve import RESULTS_REVISION


def submit(database: Database, document: Any, idempotency_key: str | None = None) -> Sweep:
    """Return the new sweep, or the one that the idempotency key started before.

    Raises InputError for a bad spec, and StateError if the key came with another spec.
    """
    with recording() as requirements:
        spec = parse_spec(document)
        tables = {}
        for dataset_id in spec.datasets:
            with suppress(MissingError):  # The search names the field that asks for it.
                tables[dataset_id] = load_table(database, dataset_id)
        search = Search(spec, tables)
        resolved_spec = search.resolved_spec()
        parse_spec(resolved_spec)  # Refuse now what the dispatcher would refuse later.
    summary = SweepSummary(
        kind=spec.experiment.kind,
        objective=spec.metric,
        direction=spec.direction,
        has_winner=search.has_winner,
        metrics=dict(spec.experiment.directions),
        axes=search.axes,
        seeds=spec.seeds,
        rounds=search.rounds,
        stages=search.stages,
        requirements=sorted(requirements),
    )
    row = {
        "id": secrets.token_hex(6),
        "name": spec.name,
        "spec": spec.document(),
        "resolved_spec": resolved_spec,
        "results_revision": RESULTS_REVISION,
        "summary": summary.model_dump(mode="json"),
        "data": spec.experiment.describe_data(tables),
        "idempotency_key": idempotency_key,
        "created_at": now(),
    }
    with database.write() as connection:
        lock_datasets(connection, tables)
        # On a conflict, an update that changes nothing locks and returns the earlier sweep.
        insert = upsert(connection, sweeps).values(row)
        stored = connection.execute(
            insert.on_conflict_do_update(
                index_elements=[sweeps.c.idempotency_key],
                set_={"idempotency_key": idempotency_key},
            ).returning(sweeps)
        ).one()
        if stored.spec != row["spec"]:
            raise StateError(f"that Idempotency-Key started sweep {stored.id}, with another spec")
        return describe_sweep(connection, stored)

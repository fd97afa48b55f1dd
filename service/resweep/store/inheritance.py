"""The candidates, outcomes and model that an extension takes over from an earlier sweep.

They are copied when the extension is submitted, so the earlier sweep may then be deleted.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, select, union_all

from resweep.store.database import Database
from resweep.store.pieces import read_pieces
from resweep.store.records import AnyRow
from resweep.store.summary import find_sweep
from resweep.store.superseded import chunks
from resweep.store.tables import (
    candidates,
    inherited,
    inherited_models,
    models,
    superseded_trials,
    sweeps,
    trials,
)
from resweep_core.errors import InputError
from resweep_core.execution.requests import Outcome, TrialRequest
from resweep_core.io.table import Tables
from resweep_core.search.extension import experiment_digest
from resweep_core.search.space import Params, Space
from resweep_core.search.start import Start


class _Record(NamedTuple):
    """A request to one experiment with its outcome, as an item of the column `outcomes`."""

    trial: int
    stop: int
    size: float
    part: str
    status: Any
    metrics: dict[str, float | None]
    reason: str | None
    baselines: dict[str, Any] | None
    has_model: bool = False


def rounds_drawn(database: Database, sweep_id: str) -> int:
    with database.read() as connection:
        latest = (
            select(func.coalesce(func.max(table.c.round), 0)).where(table.c.sweep_id == sweep_id)
            for table in (candidates, inherited)
        )
        return max(int(connection.scalars(query).one()) for query in latest)


def read_inherited(
    database: Database, sweep: AnyRow, space: Space, tables: Tables
) -> tuple[list[dict[str, Any]], bytes]:
    """Return the rows of `inherited` for an extension of this sweep, and the model's file.

    They hold what the sweep itself inherited too. Failed trials are left out, to be tried again.
    """
    with database.read() as connection:
        find_sweep(connection, sweep.id)  # It may have been deleted in the meantime.
        own = _own_records(connection, sweep)
        drawn = connection.execute(
            select(*candidates.c["id", "round", "params"])
            .where(candidates.c.sweep_id == sweep.id)
            .order_by(candidates.c.id)
        ).all()
        older = connection.execute(
            select(*inherited.c["round", "params", "digest", "outcomes"])
            .where(inherited.c.sweep_id == sweep.id)
            .order_by(inherited.c.id)
        ).all()
        model = read_pieces(connection, models, sweep_id=sweep.id)
    records: dict[str | None, dict[tuple[Any, ...], _Record]] = defaultdict(dict)
    for row in older:
        found = (_Record(*each)._replace(has_model=False) for each in row.outcomes)
        records[row.digest] |= {_key(each): each for each in found}
    points, axes = [], space.describe().keys()
    for id, round, params in drawn:
        if id in own:
            with suppress(InputError):
                digest = experiment_digest(space.experiment(params), tables)
                records[digest] |= {_key(each): each for each in own[id]}
        if params.keys() <= axes:  # An average of candidates is no point of the space.
            points.append({"round": round, "params": params})
    # An extension that was stopped early has not reached all of its inherited rounds.
    reached = max((row.round for row in drawn), default=0)
    points += [{"round": r.round, "params": r.params} for r in older if (r.round or 0) > reached]
    outcomes = [
        {"digest": digest, "outcomes": list(found.values())}
        for digest, found in records.items()
        if found
    ]
    empty: dict[str, Any] = dict.fromkeys(["round", "params", "digest"]) | {"outcomes": []}
    return [empty | row | {"id": id} for id, row in enumerate([*points, *outcomes])], model


def read_start(database: Database, sweep_id: str) -> Start | None:
    """Return the candidates that an extension starts from, or None for any other sweep."""
    with database.read() as connection:
        extension = connection.scalar(select(sweeps.c.extension).where(sweeps.c.id == sweep_id))
        if extension is None:
            return None
        rounds: dict[int, list[Params]] = defaultdict(list)
        query = select(*inherited.c["round", "params"]).where(
            inherited.c.sweep_id == sweep_id, inherited.c.round.is_not(None)
        )
        for round, params in connection.execute(query.order_by(inherited.c.id)):
            rounds[round].append(params)
    return Start(rounds, extension.get("widened_after", 0))


def read_outcomes(
    database: Database, sweep_id: str, digests: Mapping[int, str], requests: Iterable[TrialRequest]
) -> dict[TrialRequest, Outcome]:
    """Return the inherited outcomes of the requests. `digests` has each candidate's experiment."""
    query = select(*inherited.c["digest", "outcomes"]).where(inherited.c.sweep_id == sweep_id)
    outcomes = {}
    with database.read() as connection:
        records = {
            (row.digest, _key(record)): record
            for some in chunks(set(digests.values()))
            for row in connection.execute(query.where(inherited.c.digest.in_(some)))
            for record in map(_Record._make, row.outcomes)
        }
        for request in requests:
            digest, model = digests[request.candidate], None
            record = records.get((digest, _key(request)))
            if record is None or (request.wants_model and not record.has_model):
                continue
            if request.wants_model:
                model = read_pieces(connection, inherited_models, sweep_id=sweep_id)
            outcomes[request] = Outcome(
                record.status, record.metrics, record.reason, record.baselines or {}, model
            )
    return outcomes


def _own_records(connection: Connection, sweep: AnyRow) -> dict[int, list[_Record]]:
    """Return the outcomes of every stage, by candidate."""
    names = ("candidate", "stage_index", *_Record._fields[:-1])
    queries = (
        select(*table.c[names]).where(table.c.sweep_id == sweep.id, table.c.status != "failed")
        for table in (superseded_trials, trials)
    )
    records = defaultdict(list)
    for candidate, index, *fields in connection.execute(
        union_all(*queries).order_by("stage_index")
    ):
        record = _Record(*fields)
        has_model = index == sweep.stage_index and record.trial == sweep.model_trial
        records[candidate].append(record._replace(has_model=has_model))
    return records


def _key(request: TrialRequest | _Record) -> tuple[Any, ...]:
    return request.trial, request.stop, request.size, request.part

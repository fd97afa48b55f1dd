"""Leases, by which a dispatcher owns a sweep, and the heartbeats that renew them."""

import os
import secrets
import socket
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Table, bindparam, delete, func, insert, select, update

from resweep.store.database import Database, now
from resweep.store.tables import dispatchers, nodes, sweeps, traces

LEASE_SECONDS = 5.0
_ACTIVE = sweeps.c.status.in_(["queued", "running"])


class StaleError(Exception):
    """The lease or the attempt is no longer the current one, and nothing was written."""


@dataclass(frozen=True)
class Lease:
    sweep_id: str
    token: str


@dataclass(frozen=True)
class Survey:
    unfinished: set[str]
    """Ids of the sweeps that have not ended."""
    held: set[str]
    """The tokens of all current leases, on sweeps and on traces."""
    free_sweeps: list[str]
    """Ids of the sweeps that a dispatcher may claim, oldest first."""
    free_traces: bool


def survey(database: Database) -> Survey:
    with database.read() as connection:
        sweep_rows = connection.execute(_SURVEY_SWEEPS).all()
        trace_rows = connection.execute(_SURVEY_TRACES).all()
    return Survey(
        unfinished={row.id for row in sweep_rows},
        held={row.lease for row in [*sweep_rows, *trace_rows] if row.lease},
        free_sweeps=[row.id for row in sweep_rows if row.free],
        free_traces=any(row.free for row in trace_rows),
    )


_SURVEY_SWEEPS = (
    select(
        sweeps.c.id, sweeps.c.lease, (_ACTIVE & (sweeps.c.lease_expires_at < now())).label("free")
    )
    .where(sweeps.c.status.in_(["queued", "running", "paused"]))
    .order_by(sweeps.c.created_at)
)
_SURVEY_TRACES = select(traces.c.lease, (traces.c.lease_expires_at < now()).label("free")).where(
    traces.c.status == "queued"
)


def claim(database: Database, sweep_id: str) -> Lease | None:
    """Take the lease of a sweep, or return None if another dispatcher was quicker."""
    token = secrets.token_hex(8)
    free = (
        select(sweeps.c.id)
        .where(sweeps.c.id == sweep_id, _ACTIVE, sweeps.c.lease_expires_at < now())
        .with_for_update(skip_locked=True)
    )
    with database.write() as connection:
        if connection.scalar(free) is None:
            return None
        connection.execute(
            update(sweeps)
            .where(sweeps.c.id == sweep_id)
            .values(
                status="running",
                started_at=func.coalesce(sweeps.c.started_at, now()),
                lease=token,
                lease_expires_at=now() + LEASE_SECONDS,
            )
        )
    return Lease(sweep_id, token)


def fence(connection: Connection, lease: Lease, **values: Any) -> None:
    """Lock the sweep's row, renew the lease and set `values`. Raise StaleError if it is lost."""
    ours = {"our_sweep": lease.sweep_id, "our_token": lease.token}
    if connection.execute(_RENEW, ours | values).rowcount != 1:
        raise StaleError(f"sweep {lease.sweep_id} is no longer this dispatcher's")


_RENEW = (
    update(sweeps)
    .where(sweeps.c.id == bindparam("our_sweep"), sweeps.c.lease == bindparam("our_token"))
    .where(sweeps.c.status == "running")
    .values(lease_expires_at=now() + LEASE_SECONDS)
)


def heartbeat(
    database: Database, dispatcher: str, tokens: Collection[str], seen: Sequence[dict[str, Any]]
) -> None:
    """Renew a dispatcher's leases, and list it with the nodes that it sees."""
    expires_at = now() + LEASE_SECONDS
    with database.write() as connection:
        _extend(connection, tokens, LEASE_SECONDS)
        _unlist(connection, dispatcher)
        connection.execute(
            insert(dispatchers).values(
                id=dispatcher, host=socket.gethostname(), pid=os.getpid(), expires_at=expires_at
            )
        )
        if seen:
            listed = insert(nodes).values(dispatcher=dispatcher, expires_at=expires_at)
            connection.execute(listed, seen)


def resign(database: Database, dispatcher: str, tokens: Collection[str]) -> None:
    """Give up a dispatcher's leases, so that another can take over at once."""
    with database.write() as connection:
        _extend(connection, tokens, -1)
        _unlist(connection, dispatcher)


def _extend(connection: Connection, tokens: Collection[str], seconds: float) -> None:
    """Move the leases' expiry. A locked row is skipped, since its writer ends or renews it."""
    open_rows = [(sweeps, "running"), (traces, "queued")] if tokens else []
    for table, status in open_rows:
        ours = select(table.c.lease).where(table.c.status == status, table.c.lease.in_(tokens))
        connection.execute(
            update(table)
            .where(
                table.c.status == status, table.c.lease.in_(ours.with_for_update(skip_locked=True))
            )
            .values(lease_expires_at=now() + seconds)
        )


def _unlist(connection: Connection, dispatcher: str) -> None:
    """Remove this dispatcher's rows, and those that others left behind."""
    owners: list[tuple[Table, str]] = [(dispatchers, "id"), (nodes, "dispatcher")]
    for table, owner in owners:
        old = (table.c[owner] == dispatcher) | (table.c.expires_at < now())
        found = select(table.c[owner]).where(old).with_for_update(skip_locked=True)
        connection.execute(delete(table).where(table.c[owner].in_(found)))

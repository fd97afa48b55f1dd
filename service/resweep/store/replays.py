"""Claim a request for a trace, and store the trace that a worker replayed."""

import secrets
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Table, and_, select, update

from resweep.store.compatibility import runnable_spec
from resweep.store.database import Database, now
from resweep.store.leases import LEASE_SECONDS, Lease
from resweep.store.records import AnyRow
from resweep.store.tables import candidates, sweeps, traces, trials
from resweep_core.execution.requests import Outcome, TrialRequest


@dataclass(frozen=True)
class Replay:
    lease: Lease
    sweep: AnyRow
    params: dict[str, Any]
    request: TrialRequest

    @property
    def spec(self) -> dict[str, Any]:
        """The resolved spec. Raises InputError if this release would replay it differently."""
        return runnable_spec(self.sweep)


def claim_replay(database: Database) -> Replay | None:
    """Claim one request, if any waits. Its trial is replayed as far as it has been trained."""
    free = select(traces).where(traces.c.status == "queued", traces.c.lease_expires_at < now())
    with database.write() as connection:
        row = connection.execute(free.limit(1).with_for_update(skip_locked=True)).first()
        if row is None:
            return None
        lease = Lease(row.sweep_id, secrets.token_hex(8))

        def same_trial(table: Table) -> ColumnElement[bool]:
            key = ("sweep_id", "candidate", "trial")
            return and_(*(table.c[name] == getattr(row, name) for name in key))

        reached = select(*trials.c["stop", "size"]).where(same_trial(trials))
        stop, size = connection.execute(reached.order_by(trials.c.stage_index.desc())).first() or (
            0,
            1,
        )
        connection.execute(
            update(traces)
            .where(same_trial(traces), traces.c.part == row.part)
            .values(lease=lease.token, lease_expires_at=now() + LEASE_SECONDS, stop=stop, size=size)
        )
        stored = connection.execute(
            select(*sweeps.c["resolved_spec", "results_revision", "summary"], candidates.c.params)
            .join(candidates)
            .where(sweeps.c.id == row.sweep_id, candidates.c.id == row.candidate)
        ).one()
    request = TrialRequest(row.candidate, row.trial, stop, row.part, wants_trace=True, size=size)
    return Replay(lease, stored, stored.params, request)


def finish_replay(database: Database, lease: Lease, outcome: Outcome) -> None:
    ours = update(traces).where(traces.c.sweep_id == lease.sweep_id, traces.c.lease == lease.token)
    status = "failed" if outcome.trace is None else "ready"
    with database.write() as connection:
        connection.execute(
            ours.values(status=status, trace=outcome.trace, reason=outcome.reason, lease=None)
        )

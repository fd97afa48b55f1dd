"""End a sweep, whether it succeeded, failed or was cancelled."""

from collections import Counter
from typing import Literal

from sqlalchemy import Connection, delete, select, update

from resweep.store.database import now
from resweep.store.sort_keys import store_ranks
from resweep.store.tables import candidates, jobs, sweeps

_OPEN = ("queued", "running")


def end_sweep(
    connection: Connection,
    sweep_id: str,
    status: Literal["succeeded", "failed", "cancelled"],
    error: str | None = None,
) -> None:
    """End the sweep unless it has ended. Its unfinished candidates are cancelled."""
    unfinished = (sweeps.c.id == sweep_id) & sweeps.c.status.in_([*_OPEN, "paused"])
    stored = connection.scalar(
        select(sweeps.c.candidate_counts).where(unfinished).with_for_update()
    )
    if stored is None:
        return
    counts = Counter[str](stored)
    counts["cancelled"] += sum(counts.pop(name, 0) for name in _OPEN)
    connection.execute(
        update(sweeps)
        .where(unfinished)
        .values(status=status, error=error, ended_at=now(), lease=None, candidate_counts=+counts)
    )
    connection.execute(
        update(candidates)
        .where(candidates.c.sweep_id == sweep_id, candidates.c.status.in_(_OPEN))
        .values(status="cancelled")
    )
    connection.execute(delete(jobs).where(jobs.c.sweep_id == sweep_id))
    store_ranks(connection, sweep_id)

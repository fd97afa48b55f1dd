"""Read sweeps and change their state. An unknown id raises MissingError."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import sqlalchemy
from sqlalchemy import Connection, Row, func, select, true, update

from resweep.remarks import with_remarks
from resweep.results import ENDED, Page, Progress, Stage, Sweep, SweepStatus, Usage
from resweep.store.candidates import leading_score, survivors
from resweep.store.comparisons import COMPARISON, IS_LISTED, STATUS, members, status_of, with_cells
from resweep.store.database import Database, now
from resweep.store.ending import end_sweep
from resweep.store.erasure import erasing
from resweep.store.errors import StateError
from resweep.store.paging import Ordering, Window, read_page
from resweep.store.summary import SweepSummary, find_sweep, steps_without_discard
from resweep.store.tables import inherited_models, models, stages, sweeps, traces

_SEEN = (
    "This sweep extends {}, so its test data has been seen before. If the earlier test score led "
    "to the extension, the new one may be too good."
)


def read_sweep(database: Database, sweep_id: str) -> Sweep:
    with database.read() as connection:
        return describe_sweep(connection, find_sweep(connection, sweep_id))


def read_status(database: Database, sweep_id: str) -> SweepStatus | None:
    """Return the status, or None once the sweep is deleted. This is cheap enough to poll."""
    with database.read() as connection:
        query = select(STATUS).where(sweeps.c.id == sweep_id)
        status: SweepStatus | None = connection.scalar(query)
    return status


def list_sweeps(database: Database, status: Sequence[SweepStatus], window: Window) -> Page[Sweep]:
    query = select(sweeps).where(IS_LISTED, STATUS.in_(status) if status else true())
    newest_first = Ordering([sweeps.c.created_at, sweeps.c.id], descending=True)
    with database.read() as connection:
        rows, cursor = read_page(connection, query, newest_first, window)
        return Page[Sweep](items=[describe_sweep(connection, row) for row in rows], next=cursor)


def cancel(database: Database, sweep_id: str) -> Sweep:
    """End the sweep permanently. Raises StateError if it has succeeded or failed."""
    with database.write() as connection:
        rows = _lock_members(connection, sweep_id)
        if status_of(rows) != "cancelled":
            for row in _unfinished(sweep_id, rows):
                end_sweep(connection, row.id, "cancelled")
        return describe_sweep(connection, find_sweep(connection, sweep_id))


def pause(database: Database, sweep_id: str) -> Sweep:
    """Take the sweep from its dispatcher. Raises StateError if it has ended."""
    with database.write() as connection:
        for row in _unfinished(sweep_id, _lock_members(connection, sweep_id)):
            _change(connection, row.id, status="paused", lease=None, lease_expires_at=0)
        return describe_sweep(connection, find_sweep(connection, sweep_id))


def resume(database: Database, sweep_id: str) -> Sweep:
    """Let a dispatcher claim the sweep again. Raises StateError if it has ended."""
    with database.write() as connection:
        for row in _unfinished(sweep_id, _lock_members(connection, sweep_id)):
            if row.status == "paused" or _is_interrupted(connection, row.id):
                status = "running" if row.started_at else "queued"
                _change(connection, row.id, status=status, lease=None)
        return describe_sweep(connection, find_sweep(connection, sweep_id))


def delete(database: Database, sweep_id: str) -> None:
    """Raises StateError for a cell, which is deleted only with its comparison."""
    with erasing(database, sweeps, models, inherited_models, traces) as connection:
        if whole := find_sweep(connection, sweep_id, lock=True).comparison_id:
            raise StateError(f"sweep {sweep_id} is a cell of the comparison {whole}: delete that")
        ids = {sweep_id, *(row.id for row in _lock_members(connection, sweep_id))}
        connection.execute(sqlalchemy.delete(sweeps).where(sweeps.c.id.in_(ids)))


def describe_sweep(connection: Connection, row: Row[*tuple[Any, ...]]) -> Sweep:
    if row.status == COMPARISON:
        cells = members(connection, row)
        sweep = with_cells(_describe(connection, row, status_of(cells)), cells)
    else:
        sweep = _describe(connection, row, row.status)
    return with_remarks(
        sweep, partial(survivors, connection, row.id), row.summary.get("widened_for")
    )


def _describe(connection: Connection, row: Row[*tuple[Any, ...]], status: Any) -> Sweep:
    summary = SweepSummary.model_validate(row.summary)
    taken = connection.execute(
        select(stages).where(stages.c.sweep_id == row.id).order_by(stages.c.stage_index)
    ).all()
    latest = taken[-1] if taken else None
    fraction = 1.0 if row.status == "succeeded" else row.fraction_done
    working = row.wall_seconds - row.compile_seconds
    is_interrupted = status == "running" and _is_interrupted(connection, row.id)
    is_working = row.status == "running" and not is_interrupted
    has_estimate = is_working and fraction > (0 if working > 20 else 0.05)
    score, is_capped = leading_score(connection, row.id) if summary.has_winner else (None, False)
    its_model = select(models.c.sweep_id).where(models.c.sweep_id == row.id)
    extension = row.extension or {}
    is_seen = extension.get("test_seen_before", False)
    notes = [(row.verdict or {}).get("note"), is_seen and _SEEN.format(extension["of"])]
    return Sweep(
        id=row.id,
        name=row.name,
        status=status,
        compare=row.spec.get("compare"),
        cell_of=row.comparison_id,
        extends=extension.get("of"),
        test_seen_before=is_seen,
        spec=row.spec,
        resolved_spec=row.resolved_spec,
        results_revision=row.results_revision,
        environments=row.environments,
        data=row.data,
        has_model=row.status == "succeeded" and bool(connection.scalar(its_model)),
        **summary.model_dump(exclude={"rounds", "stages", "requirements", "widened_for"}),
        progress=Progress(
            fraction=fraction,
            seconds_left=max(0, working) * (1 - fraction) / fraction if has_estimate else None,
            phase=latest.phase if latest else None,
            round=latest.round if latest else 0,
            rounds=summary.rounds,
            stage=latest.stage if latest else 0,
            stages=summary.stages,
            candidates=row.candidate_counts,
            best_score=score,
            best_is_lower_bound=is_capped and summary.objective == "valid_time",
            is_interrupted=is_interrupted,
        ),
        usage=_usage(row),
        stages=[Stage.model_validate(each._asdict()) for each in taken if each.phase == "search"],
        error=row.error,
        plugins=sorted(
            {plugin for group, _, plugin in summary.requirements if group != "functions"}
        ),
        note=" ".join(filter(None, notes)) or None,
        created_at=row.created_at,
        started_at=row.started_at,
        ended_at=row.ended_at,
    )


def _is_interrupted(connection: Connection, sweep_id: str) -> bool:
    """Whether every lease on the sweep or its cells has expired. A resumed sweep has none yet."""
    query = select(func.max(sweeps.c.lease_expires_at) < now()).where(
        (sweeps.c.id == sweep_id) | (sweeps.c.comparison_id == sweep_id),
        sweeps.c.status == "running",
        sweeps.c.lease.is_not(None),
    )
    return bool(connection.scalar(query))


def _usage(row: Row[*tuple[Any, ...]]) -> Usage:
    return Usage(
        train_steps=row.train_steps,
        train_steps_without_discard=steps_without_discard(row),
        busy_seconds=row.busy_seconds,
        wall_seconds=row.wall_seconds,
        parallel_efficiency=row.busy_seconds / row.offered_seconds if row.offered_seconds else None,
    )


def _lock_members(connection: Connection, sweep_id: str) -> Sequence[Row[*tuple[Any, ...]]]:
    return members(connection, find_sweep(connection, sweep_id, lock=True), lock=True)


def _unfinished(sweep_id: str, rows: Sequence[Row[*tuple[Any, ...]]]) -> list[Any]:
    if (status := status_of(rows)) in ENDED:
        raise StateError(f"sweep {sweep_id} has ended: its status is {status}")
    return [row for row in rows if row.status not in ENDED]


def _change(connection: Connection, sweep_id: str, **values: object) -> None:
    connection.execute(update(sweeps).where(sweeps.c.id == sweep_id).values(values))

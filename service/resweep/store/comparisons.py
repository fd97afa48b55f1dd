"""The state of a comparison, which is worked out from its cells.

Each cell is a sweep of its own. The comparison's row never changes, so no dispatcher locks it.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, case, select

from resweep.results import ENDED, Sweep, Usage
from resweep.store.errors import MissingError
from resweep.store.records import AnyRow
from resweep.store.summary import find_sweep, steps_without_discard
from resweep.store.tables import sweeps
from resweep_core.wording import counted

COMPARISON = "comparison"
"""What the `status` column of a comparison's own row holds."""

_PRECEDENCE = ("running", "queued", "paused", "cancelled", "succeeded", "failed")
"""A comparison has the first of these statuses that any of its cells has."""
_cells = sweeps.alias("cells")
STATUS = case(
    (
        sweeps.c.status == COMPARISON,
        select(_cells.c.status)
        .where(_cells.c.comparison_id == sweeps.c.id)
        .order_by(case({each: at for at, each in enumerate(_PRECEDENCE)}, value=_cells.c.status))
        .limit(1)
        .scalar_subquery(),
    ),
    else_=sweeps.c.status,
)
"""The status of any sweep, as SQL."""
IS_LISTED = sweeps.c.comparison_id.is_(None)
"""Lists and counts of sweeps leave out cells."""


def members(connection: Connection, sweep: AnyRow, *, lock: bool = False) -> Sequence[AnyRow]:
    """Return the rows of a comparison's cells in order, or else the sweep's own row."""
    if sweep.status != COMPARISON:
        return [sweep]
    query = select(sweeps).where(sweeps.c.comparison_id == sweep.id).order_by(sweeps.c.cell)
    return connection.execute(query.with_for_update() if lock else query).all()


def status_of(rows: Sequence[AnyRow]) -> str:
    return str(min((row.status for row in rows), key=_PRECEDENCE.index))


def find_single_sweep(connection: Connection, sweep_id: str, what: str) -> AnyRow:
    """Return the row of a sweep that is not a comparison. Raises MissingError."""
    sweep = find_sweep(connection, sweep_id)
    if sweep.status == COMPARISON:
        raise MissingError(
            f"sweep {sweep_id} is a comparison, and each of its cells has its own {what}: give "
            f"the id of a cell, such as {members(connection, sweep)[0].id}"
        )
    return sweep


def with_cells(sweep: Sweep, cells: Sequence[AnyRow]) -> Sweep:
    """Add the progress, usage and times of its cells to the description of a comparison."""
    status = status_of(cells)
    fractions = [
        1.0 if cell.status in ("succeeded", "failed") else cell.fraction_done for cell in cells
    ]
    usage = _usage(cells)
    is_working = status == "running" and not sweep.progress.is_interrupted
    progress = {
        "fraction": sum(fractions) / len(cells),
        "seconds_left": _seconds_left(cells, usage) if is_working else None,
        "candidates": dict(sum((Counter(cell.candidate_counts) for cell in cells), Counter[str]())),
        "cells": dict(Counter(cell.status for cell in cells)),
    }
    environments = [each for cell in cells for each in cell.environments]
    failed = [cell for cell in cells if cell.status == "failed"]
    notes = [sweep.note]
    if failed and status != "failed":
        share = f"{len(failed)} of {counted(len(cells), 'cell')}"
        notes.insert(0, f"{share} failed. Cell {failed[0].id}: {failed[0].error.rstrip('.')}.")
    fields: dict[str, Any] = {
        "status": status,
        # A function's metrics are known only from its results.
        "metrics": {name: way for cell in cells for name, way in cell.summary["metrics"].items()},
        "environments": list({str(each): each for each in environments}.values()),
        "progress": dict(sweep.progress) | progress,
        "usage": usage,
        "error": f"every cell failed: {failed[0].error}" if status == "failed" else None,
        "note": " ".join(filter(None, notes)) or None,
        "started_at": min((cell.started_at for cell in cells if cell.started_at), default=None),
        "ended_at": max(cell.ended_at for cell in cells) if status in ENDED else None,
    }
    return Sweep.model_validate(dict(sweep) | fields)


def _usage(cells: Sequence[AnyRow]) -> Usage:
    busy = sum(cell.busy_seconds for cell in cells)
    offered = sum(cell.offered_seconds for cell in cells)
    return Usage(
        train_steps=sum(cell.train_steps for cell in cells),
        train_steps_without_discard=sum(map(steps_without_discard, cells)),
        busy_seconds=busy,
        wall_seconds=max(cell.wall_seconds for cell in cells),
        parallel_efficiency=busy / offered if offered else None,
    )


def _seconds_left(cells: Sequence[AnyRow], usage: Usage) -> float | None:
    """Estimate each cell's work from its own speed, since cells may differ much in cost."""
    unfinished = [cell for cell in cells if cell.status in ("queued", "running")]
    if not usage.busy_seconds or any(cell.fraction_done < 0.02 for cell in unfinished):
        return None
    work = sum(
        max(0, cell.busy_seconds - cell.compile_seconds) * (1 / cell.fraction_done - 1)
        for cell in unfinished
    )
    return float(work * usage.wall_seconds / usage.busy_seconds)

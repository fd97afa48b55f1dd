"""Carry the sweeps whose data still makes the same steps and parts to results revision 2.

Revision 2 cuts each of several series in time, lets only dates order rows, counts a repeated row
once, and knows working days. A filter's reservoir smooths noisy samples before it learns from
them, and observes the square of Kitagawa's state. A sweep for which any of that may matter stays
at revision 1.
"""

import io
import json
from typing import Any
from zipfile import BadZipFile

import numpy as np
import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_sweeps = sa.table(
    "sweeps", sa.column("id"), sa.column("spec", sa.JSON), sa.column("results_revision")
)
_datasets = sa.table("datasets", sa.column("id"), sa.column("content", sa.LargeBinary))


def upgrade() -> None:
    connection = op.get_bind()
    changed = []
    for dataset_id in connection.scalars(sa.select(_datasets.c.id)).all():
        content = sa.select(_datasets.c.content).where(_datasets.c.id == dataset_id)
        if not _has_same_steps(connection.scalars(content).one()):
            changed.append(dataset_id)
    for sweep_id, spec in connection.execute(sa.select(_sweeps.c.id, _sweeps.c.spec)).all():
        text = json.dumps(spec)
        is_changed = _names_series(spec) or _has_noisy_samples(spec)
        is_changed |= _names(spec, "kitagawa") and _names(spec, "reservoir")
        if not is_changed and not any(dataset_id in text for dataset_id in changed):
            its_row = (_sweeps.c.id == sweep_id) & (_sweeps.c.results_revision == 1)
            connection.execute(sa.update(_sweeps).where(its_row).values(results_revision=2))


def _names_series(node: Any) -> bool:
    if isinstance(node, dict):
        is_named = any(node.get(key) is not None for key in ("series", "data.series"))
        return is_named or _names_series(list(node.values()))
    return isinstance(node, list) and any(map(_names_series, node))


def _names(node: Any, choice: str) -> bool:
    """Tell whether any field, or any value of an axis, is that choice."""
    if isinstance(node, dict):
        return _names(list(node.values()), choice)
    return any(_names(each, choice) for each in node) if isinstance(node, list) else node == choice


def _has_noisy_samples(node: Any) -> bool:
    """Tell whether the experiment or an axis sets `data_noise_var`, to anything but a plain 0."""
    if isinstance(node, dict):
        return bool(node.get("data_noise_var")) or _has_noisy_samples(list(node.values()))
    return isinstance(node, list) and any(map(_has_noisy_samples, node))


def _has_same_steps(content: bytes) -> bool:
    """Judge a table of 0.1.0 by the `clock` with which that release ordered and spaced its rows."""
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            columns, clock = json.loads(arrays["header"].tobytes())["columns"], arrays["clock"]
            dates = arrays["values"].T[[column["in_seconds"] for column in columns]]
    except (BadZipFile, KeyError, ValueError):
        return False
    if len(dates) > 1 or any(column["name"].casefold() == "unique_id" for column in columns):
        return False
    if len(clock) < 2:
        return True
    order = np.argsort(clock, kind="stable")
    intervals, by_dates = np.diff(clock[order]), np.diff(dates[:, order])
    is_reordered = np.any(np.diff(clock) < 0)
    if intervals.min() == 0 or (is_reordered and not np.all(by_dates > 0, axis=1).any()):
        return False
    steps = intervals / np.median(intervals)
    whole = np.maximum(1, np.round(steps))
    # Many gaps may be a weekly pattern. Gaps among even dates were steps taken for months.
    skipped = whole.sum() - len(whole)
    has_false_gaps = skipped > 0.05 * len(whole) or (skipped and 0 in np.ptp(by_dates, axis=1))
    return bool(np.all(np.abs(steps - whole) < 0.25) and not has_false_gaps)

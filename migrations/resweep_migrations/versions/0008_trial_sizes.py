"""Record the share of its units that a trial had, for the stages by size.

An unfinished sweep whose later rounds would now be drawn differently cannot go on.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_sweeps = sa.table(
    "sweeps",
    *map(sa.column, ("id", "status", "results_revision")),
    sa.column("resolved_spec", sa.JSON),
)


def upgrade() -> None:
    for table in ("trials", "superseded_trials", "traces"):
        op.add_column(table, sa.Column("size", sa.Double(), nullable=False, server_default="1"))
    connection = op.get_bind()
    unfinished = sa.select(_sweeps).where(_sweeps.c.status.in_(("queued", "running", "paused")))
    for sweep in connection.execute(unfinished).all():
        if _draws_differently(sweep.resolved_spec):
            its_row = _sweeps.c.id == sweep.id
            connection.execute(sa.update(_sweeps).where(its_row).values(results_revision=1))


def _draws_differently(spec: dict[str, Any]) -> bool:
    """`random` is no longer screened, and an axis of one name no longer sways the screening."""
    sampler = spec["search"]["sampler"]
    if spec["search"]["rounds"] == 1 or sampler == "cma":
        return False
    axes = spec["space"][0] if isinstance(spec["space"], list) else spec["space"]
    only = [axis["values"][0] for axis in axes.values() if len(axis.get("values") or ()) == 1]
    return sampler == "random" or any(type(each) not in (int, float) for each in only)

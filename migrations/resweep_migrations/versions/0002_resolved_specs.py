"""Store each sweep's resolved spec and what ran it, put dates into models, and rename columns."""

import io
import json
from typing import Any
from zipfile import BadZipFile

import numpy as np
import sqlalchemy as sa
from alembic import op

from resweep_migrations.release_0_1_0 import resolve

revision = "0002"
down_revision = "0001"

# PostgreSQL sends bytes as hex text, and no text of more than 1 GB.
_PIECE_BYTES = 128 << 20
_JSON_COLUMNS = ("spec", "summary", "data", "resolved_spec", "environments")
_sweeps = sa.table(
    "sweeps",
    sa.column("id"),
    sa.column("started_at"),
    *(sa.column(name, sa.JSON) for name in _JSON_COLUMNS),
)
_models = sa.table("models", sa.column("sweep_id"), sa.column("content", sa.LargeBinary))


def upgrade() -> None:
    _rename()
    for column in (
        sa.Column("resolved_spec", sa.JSON()),
        sa.Column("results_revision", sa.Integer(), nullable=False, server_default="1"),
        sa.Column("environments", sa.JSON(), nullable=False, server_default="[]"),
    ):
        op.add_column("sweeps", column)
    connection = op.get_bind()
    for sweep_id in connection.scalars(sa.select(_sweeps.c.id)).all():
        its_row = _sweeps.c.id == sweep_id
        sweep = connection.execute(sa.select(_sweeps).where(its_row)).one()
        values = {
            "resolved_spec": resolve(sweep.spec, sweep.summary, sweep.data),
            "environments": [{"resweep": "0.1.0"}] if sweep.started_at else [],
        }
        connection.execute(sa.update(_sweeps).where(its_row).values(values))
        _date_model(connection, sweep_id, (sweep.data or {}).get("timing"))


def _rename() -> None:
    op.rename_table("steps", "stages")
    with op.batch_alter_table("stages") as stages:
        stages.drop_constraint("pk_steps")
        stages.drop_constraint("fk_steps_sweep_id")
        stages.create_primary_key("pk_stages", ["sweep_id", "number"])
        stages.create_foreign_key(
            "fk_stages_sweep_id", "sweeps", ["sweep_id"], ["id"], ondelete="CASCADE"
        )
    for table, old, new in (
        ("stages", "number", "stage_index"),
        ("stages", "orders", "requests"),
        ("sweeps", "step", "stage_index"),
        ("sweeps", "outline", "summary"),
        ("sweeps", "orders_done", "requests_done"),
        ("trials", "step", "stage_index"),
        ("jobs", "orders", "requests"),
    ):
        op.alter_column(table, old, new_column_name=new)


def _date_model(connection: sa.Connection, sweep_id: str, timing: Any) -> None:
    """Write the dates into the sweep's model, where 0.1.0 added them on each download."""
    its_row, content = _models.c.sweep_id == sweep_id, _models.c.content
    size = connection.scalar(sa.select(sa.func.length(content)).where(its_row))
    if not size:
        return
    starts = range(1, size + 1, _PIECE_BYTES)
    pieces = (sa.func.substr(content, at, _PIECE_BYTES, type_=sa.LargeBinary) for at in starts)
    stored = b"".join(connection.scalars(sa.select(each).where(its_row)).one() for each in pieces)
    try:
        with np.load(io.BytesIO(stored), allow_pickle=False) as archive:
            arrays = dict(archive)
        header = json.loads(arrays.pop("header").item())
    except (BadZipFile, KeyError, ValueError):
        return  # One damaged model must not keep the whole database from opening.
    header["about"]["timing"] = timing
    dated = io.BytesIO()
    np.savez(dated, header=json.dumps(header), **arrays)
    connection.execute(sa.update(_models).where(its_row).values(content=dated.getvalue()))

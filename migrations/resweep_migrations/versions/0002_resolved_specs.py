"""Name stages and trial requests as the code does."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.rename_table("steps", "stages")
    for table, old, new in (
        ("stages", "number", "stage_index"),
        ("stages", "orders", "requests"),
        ("sweeps", "step", "stage_index"),
        ("sweeps", "orders_done", "requests_done"),
        ("trials", "step", "stage_index"),
        ("jobs", "orders", "requests"),
    ):
        op.alter_column(table, old, new_column_name=new)

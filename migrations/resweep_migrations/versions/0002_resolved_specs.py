"""Name stages and trial requests as the code does."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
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

"""Add the cells of comparisons, and what an extension takes over from an earlier sweep."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("sweeps", sa.Column("comparison_id", sa.Text))
    op.add_column("sweeps", sa.Column("cell", sa.Integer))
    op.add_column("sweeps", sa.Column("cell_params", sa.JSON))
    op.add_column("sweeps", sa.Column("extension", sa.JSON))
    op.create_index("ix_sweeps_comparison", "sweeps", ["comparison_id", "cell"])
    op.add_column("sweeps", sa.Column("model_trial", sa.Integer))
    _create(
        "superseded_trials",
        ["candidate", "trial", "stage_index"],
        sa.Column("stop", sa.BigInteger, nullable=False),
        sa.Column("part", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("metrics", sa.JSON, nullable=False),
        sa.Column("baselines", sa.JSON),
        sa.Column("reason", sa.Text),
    )
    _create(
        "inherited",
        ["id"],
        sa.Column("round", sa.Integer),
        sa.Column("params", sa.JSON),
        sa.Column("digest", sa.Text),
        sa.Column("outcomes", sa.JSON, nullable=False),
    )
    _create(
        "inherited_models",
        ["piece"],
        sa.Column("content", sa.LargeBinary, nullable=False),
        default="0",
    )
    op.create_index("ix_inherited_digest", "inherited", ["sweep_id", "digest"])


def _create(
    name: str, numbers: list[str], *columns: sa.schema.SchemaItem, default: str | None = None
) -> None:
    op.create_table(
        name,
        sa.Column("sweep_id", sa.Text, nullable=False),
        *(
            sa.Column(each, sa.Integer, nullable=False, autoincrement=False, server_default=default)
            for each in numbers
        ),
        *columns,
        sa.PrimaryKeyConstraint("sweep_id", *numbers, name=f"pk_{name}"),
        sa.ForeignKeyConstraint(
            ["sweep_id"], ["sweeps.id"], name=f"fk_{name}_sweep_id", ondelete="CASCADE"
        ),
    )

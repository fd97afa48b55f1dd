"""Store models and datasets in pieces, and give datasets a name."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_PIECE_BYTES = 16 << 20


def upgrade() -> None:
    with op.batch_alter_table("models") as models:
        models.add_column(sa.Column("piece", sa.Integer(), nullable=False, server_default="0"))
        models.drop_constraint("pk_models")
        models.create_primary_key("pk_models", ["sweep_id", "piece"])
    op.create_table(
        "dataset_contents",
        sa.Column("dataset_id", sa.Text(), nullable=False),
        sa.Column("piece", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("dataset_id", "piece", name="pk_dataset_contents"),
        sa.ForeignKeyConstraint(
            ["dataset_id"],
            ["datasets.id"],
            name="fk_dataset_contents_dataset_id",
            ondelete="CASCADE",
        ),
    )
    op.execute(
        "INSERT INTO dataset_contents (dataset_id, content) SELECT id, content FROM datasets"
    )
    op.drop_column("datasets", "content")
    op.add_column("datasets", sa.Column("name", sa.Text()))
    _split("models", "sweep_id")
    _split("dataset_contents", "dataset_id")


def _split(name: str, key: str) -> None:
    """Cut each large file within the database, so that none has to pass through the driver."""
    table = sa.table(name, sa.column(key), sa.column("piece"), sa.column("content"))
    owner, size = table.c[key], sa.func.length(table.c.content)
    large = op.get_bind().execute(sa.select(owner, size).where(size > _PIECE_BYTES)).all()
    for owner_id, length in large:
        whole = (owner == owner_id) & (table.c.piece == 0)
        first, *others = (
            sa.func.substr(table.c.content, start, _PIECE_BYTES)
            for start in range(1, length + 1, _PIECE_BYTES)
        )
        for piece, content in enumerate(others, 1):
            row = sa.select(owner, sa.literal(piece), content).where(whole)
            op.execute(sa.insert(table).from_select([key, "piece", "content"], row))
        op.execute(sa.update(table).where(whole).values(content=first))

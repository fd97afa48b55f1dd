"""Record a sweep's time spent compiling, and drop a counter that nothing reads."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column(
        "sweeps", sa.Column("compile_seconds", sa.Double(), nullable=False, server_default="0")
    )
    op.drop_column("sweeps", "requests_done")

"""The record of each run, and dead letters."""

from alembic import op
from sqlalchemy import Column, Double, Index, Integer, LargeBinary, Text

from checkrein.shell.tables import Identifier, fixed_column, lease_layout, state_layout

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table("audit_leases", *lease_layout())
    op.create_table("audit_outbox", *state_layout("audit_outbox"))
    op.create_table(
        "audit_records",
        Column("run_id", Identifier, primary_key=True),
        Column("stream", Identifier, primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("time", Double, nullable=False),
        Column("body", LargeBinary, nullable=False),
    )
    op.create_table(
        "audit_dead_letters",
        *state_layout(
            "audit_dead_letters",
            fixed_column("tenant"),
            Column("status", Text, nullable=False),
            Index("audit_dead_letters_by_status", "tenant", "status", "id"),
        ),
    )

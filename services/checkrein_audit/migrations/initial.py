"""The chained record, and dead letters."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Index, Integer, LargeBinary, Text

from checkrein.shell.tables import Identifier, fixed_column, lease_layout, sparse_index, state_layout

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table("audit_leases", *lease_layout())
    for name in ("outbox", "journals", "expiry"):
        op.create_table(f"audit_{name}", *state_layout(f"audit_{name}"))
    by_tenant = fixed_column("tenant"), Index("audit_chains_by_tenant", "tenant")
    op.create_table("audit_chains", *state_layout("audit_chains", *by_tenant))
    by_tenant = fixed_column("tenant"), Index("audit_erasures_by_tenant", "tenant", "id")
    op.create_table("audit_erasures", *state_layout("audit_erasures", *by_tenant))
    op.create_table(
        "audit_records",
        Column("id", Identifier, primary_key=True),
        Column("tenant", Identifier, nullable=False),
        Column("chain", Integer, nullable=False),
        Column("position", BigInteger, nullable=False),
        Column("number", Integer, nullable=False),
        Column("time", Double, nullable=False),
        Column("trace_id", Identifier, nullable=False),
        Column("opens", Identifier),
        Column("type", Text, nullable=False),
        Column("principal", Text, nullable=False),
        Column("tool", Text),
        Column("verdict", Text),
        Column("body", LargeBinary, nullable=False),
        Index("audit_records_by_place", "tenant", "chain", "position"),
        Index("audit_records_by_time", "tenant", "time"),
        sparse_index("audit_records_by_trace", "trace_id", on="opens"),
    )
    op.create_table(
        "audit_dead_letters",
        *state_layout(
            "audit_dead_letters",
            fixed_column("tenant"),
            Column("status", Text, nullable=False),
            Column("time", Double, nullable=False),
            Index("audit_dead_letters_by_status", "tenant", "status", "id"),
            Index("audit_dead_letters_by_time", "time"),
        ),
    )

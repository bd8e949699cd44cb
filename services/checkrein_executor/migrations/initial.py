"""A ledger for each run, and what calls hold or are held by."""

from alembic import op
from sqlalchemy import Column, Integer, Text

from checkrein.shell.tables import lease_layout, sparse_index, state_layout

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table("executor_leases", *lease_layout())
    op.create_table("executor_journals", *state_layout("executor_journals"))
    for name in ("outbox", "claims", "closures", "brakes", "tickets", "meters", "switchboards"):
        op.create_table(f"executor_{name}", *state_layout(f"executor_{name}"))
    unknown = Column("unknown_in", Text), sparse_index("executor_ledgers_unknown", "unknown_in", "id", on="unknown_in")
    refused = (
        Column("refused_in", Text),
        Column("refusals", Integer, nullable=False),
        sparse_index("executor_ledgers_refused", "refused_in", "id", "refusals", on="refused_in"),
    )
    op.create_table("executor_ledgers", *state_layout("executor_ledgers", *unknown, *refused))

"""A ledger for each run, and the business keys that calls hold."""

from alembic import op
from sqlalchemy import Column, Text

from checkrein.shell.tables import lease_layout, sparse_index, state_layout

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table("executor_leases", *lease_layout())
    for name in ("executor_outbox", "executor_claims"):
        op.create_table(name, *state_layout(name))
    unknown = Column("unknown_in", Text), sparse_index("executor_ledgers_unknown", "unknown_in", "id", on="unknown_in")
    op.create_table("executor_ledgers", *state_layout("executor_ledgers", *unknown))

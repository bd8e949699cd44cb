"""A ledger for each run, and what calls hold or are held by."""

import secrets

from alembic import op
from sqlalchemy import Boolean, Column, Double, Integer, Text

from checkrein.shell.tables import Identifier, lease_layout, sparse_index, state_layout

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table("executor_leases", *lease_layout())
    op.create_table("executor_journals", *state_layout("executor_journals"))
    for name in ("outbox", "claims", "closures", "brakes", "tickets", "meters", "switchboards"):
        op.create_table(f"executor_{name}", *state_layout(f"executor_{name}"))
    op.create_table("executor_marks", Column("id", Identifier, primary_key=True))
    lineage = op.create_table(
        "executor_lineage",
        Column("name", Text, primary_key=True),
        Column("witnessed", Boolean, nullable=False),
        Column("is_backup", Boolean, nullable=False),
        Column("restored_at", Double, nullable=False),
    )
    op.bulk_insert(lineage, [{"name": secrets.token_hex(8), "witnessed": False, "is_backup": False, "restored_at": 0}])
    unknown = Column("unknown_in", Text), sparse_index("executor_ledgers_unknown", "unknown_in", "id", on="unknown_in")
    refused = (
        Column("refused_in", Text),
        Column("refusals", Integer, nullable=False),
        sparse_index("executor_ledgers_refused", "refused_in", "id", "refusals", on="refused_in"),
    )
    op.create_table("executor_ledgers", *state_layout("executor_ledgers", *unknown, *refused))

"""Requests for approval, and their events on the way out."""

from alembic import op
from sqlalchemy import Column, Double, Index, Text

from checkrein.shell.tables import fixed_column, lease_layout, sparse_index, state_layout

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table("approval_leases", *lease_layout())
    op.create_table("approval_outbox", *state_layout("approval_outbox"))
    op.create_table("approval_journals", *state_layout("approval_journals"))
    op.create_table("approval_tombstones", *state_layout("approval_tombstones"))
    by_run = fixed_column("tenant"), fixed_column("run_id"), Index("approval_deliveries_by_run", "tenant", "run_id")
    op.create_table("approval_deliveries", *state_layout("approval_deliveries", *by_run))
    op.create_table(
        "approval_requests",
        *state_layout(
            "approval_requests",
            fixed_column("tenant"),
            fixed_column("requester"),
            fixed_column("run_id"),
            Column("status", Text, nullable=False),
            Column("open_until", Double),
            Column("waited", Double),
            sparse_index("approval_requests_by_deadline", "tenant", "open_until", "id", on="open_until"),
            sparse_index("approval_requests_by_wait", "tenant", "id", "waited", on="waited"),
            Index("approval_requests_by_tenant", "tenant", "id"),
            Index("approval_requests_by_status", "tenant", "status", "id"),
            Index("approval_requests_by_requester", "tenant", "requester", "status", "id"),
            Index("approval_requests_by_run", "tenant", "run_id", "id"),
        ),
    )

"""The approval service's tables."""

from sqlalchemy import Column, Double, Index, Text

from checkrein.shell.tables import Tables, fixed_column, sparse_index
from checkrein_approval.state import Delivery, StoredApproval, Tombstone

TABLES = Tables("approval")
TABLES.states(Tombstone, "tombstones")

DELIVERIES = TABLES.states(
    Delivery,
    "deliveries",
    fixed_column("tenant"),
    fixed_column("run_id"),
    Index("approval_deliveries_by_run", "tenant", "run_id"),
)

APPROVALS = TABLES.states(
    StoredApproval,
    "requests",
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
)

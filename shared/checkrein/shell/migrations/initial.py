"""The one table that all services share."""

from alembic import op
from sqlalchemy import Index

from checkrein.shell.tables import fixed_column, state_layout

revision = "1"
down_revision = None


def upgrade() -> None:
    own = fixed_column("tenant"), fixed_column("run_id"), Index("payloads_by_run", "tenant", "run_id")
    op.create_table("payloads", *state_layout("payloads", *own))

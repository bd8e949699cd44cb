"""Runs, their transcripts, and what keeps a repeated request or event from starting a second one."""

from alembic import op
from sqlalchemy import Column, Double, Index, Integer, LargeBinary, Text

from checkrein.shell.tables import Identifier, fixed_column, lease_layout, sparse_index, state_layout

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table("planner_leases", *lease_layout())
    op.create_table("planner_journals", *state_layout("planner_journals"))
    for name in ("outbox", "intakes", "bookmarks", "brakes", "tickets", "meters", "rollouts", "searches"):
        op.create_table(f"planner_{name}", *state_layout(f"planner_{name}"))
    by_tenant = Index("planner_shelves_by_tenant", "tenant", "id")
    op.create_table(
        "planner_shelves", *state_layout("planner_shelves", fixed_column("tenant"), fixed_column("agent"), by_tenant)
    )
    op.create_table(
        "planner_runs",
        *state_layout(
            "planner_runs",
            fixed_column("tenant"),
            fixed_column("requester"),
            fixed_column("agent"),
            fixed_column("cause", nullable=True),
            fixed_column("words"),
            Column("status", Text, nullable=False),
            Column("reason", Text),
            *(Column(name, Double, nullable=False) for name in ("rounds", "calls", "tokens", "seconds", "cost")),
            fixed_column("version", nullable=True),
            fixed_column("version_mark", nullable=True),
            *(Column(name, Integer, nullable=False) for name in ("refusals", "rejections")),
            Index("planner_runs_by_tenant", "tenant", "id", "words"),
            Index("planner_runs_by_requester", "tenant", "requester", "id"),
            Index("planner_runs_by_agent", "tenant", "agent", "id"),
            Index("planner_runs_by_status", "tenant", "status", "id", "tokens", "cost"),
            sparse_index("planner_runs_by_reason", "tenant", "reason", "id", on="reason"),
            sparse_index("planner_runs_by_cause", "tenant", "cause", "id", on="cause"),
            sparse_index("planner_runs_by_version", "tenant", "agent", "version", "id", on="version"),
        ),
    )
    op.create_table(
        "planner_transcripts",
        Column("run_id", Identifier, primary_key=True),
        Column("position", Integer, primary_key=True),
        Column("body", LargeBinary, nullable=False),
    )

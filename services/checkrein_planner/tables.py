"""The planner's tables."""

from sqlalchemy import Column, Double, Index, Integer, LargeBinary, Table, Text

from checkrein.shell.brakes import add_brake_tables
from checkrein.shell.state import Bookmark
from checkrein.shell.tables import Identifier, Tables, fixed_column, sparse_index
from checkrein_planner.abilities.memory import Shelf
from checkrein_planner.rollout.versions import Rollout
from checkrein_planner.state import Intake, Search, StoredRun

TABLES = Tables("planner")
TABLES.states(Bookmark, "bookmarks")
add_brake_tables(TABLES)
TABLES.states(Search, "searches")

ROLLOUTS = TABLES.states(Rollout, "rollouts")
INTAKES = TABLES.states(Intake, "intakes")

SHELVES = TABLES.states(
    Shelf, "shelves", fixed_column("tenant"), fixed_column("agent"), Index("planner_shelves_by_tenant", "tenant", "id")
)

RUNS = TABLES.states(
    StoredRun,
    "runs",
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
)

TRANSCRIPTS = Table(
    "planner_transcripts",
    TABLES.metadata,
    Column("run_id", Identifier, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("body", LargeBinary, nullable=False),
)

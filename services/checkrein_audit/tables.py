"""The audit service's tables."""

from sqlalchemy import Column, Double, Index, Integer, LargeBinary, Table, Text

from checkrein.shell.tables import Identifier, Tables, fixed_column
from checkrein_audit.dead_letters import StoredDeadLetter

TABLES = Tables("audit")

RECORDS = Table(
    "audit_records",
    TABLES.metadata,
    Column("run_id", Identifier, primary_key=True),
    Column("stream", Identifier, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("time", Double, nullable=False),
    Column("body", LargeBinary, nullable=False),
)

DEAD_LETTERS = TABLES.states(
    StoredDeadLetter,
    "dead_letters",
    fixed_column("tenant"),
    Column("status", Text, nullable=False),
    Index("audit_dead_letters_by_status", "tenant", "status", "id"),
)

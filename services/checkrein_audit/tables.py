"""The audit service's tables."""

from sqlalchemy import BigInteger, Column, Double, Index, Integer, LargeBinary, Table, Text

from checkrein.shell.state import State
from checkrein.shell.tables import Identifier, Tables, fixed_column, sparse_index
from checkrein_audit.chains import Chain
from checkrein_audit.dead_letters import StoredDeadLetter
from checkrein_audit.subjects.state import StoredErasure


class Expiry(State):
    """When to look for expired records next."""

    next_at: float | None = None

    def due_at(self) -> float | None:
        return self.next_at


TABLES = Tables("audit")
TABLES.states(Expiry, "expiry")

CHAINS = TABLES.states(Chain, "chains", fixed_column("tenant"), Index("audit_chains_by_tenant", "tenant"))
ERASURES = TABLES.states(
    StoredErasure, "erasures", fixed_column("tenant"), Index("audit_erasures_by_tenant", "tenant", "id")
)

# `body` is the record, and the rest are copies to search by. A run's first record names the run in `opens`.
# A place is not unique, so that a forged row cannot block the true one. An export then shows both.
RECORDS = Table(
    "audit_records",
    TABLES.metadata,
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

DEAD_LETTERS = TABLES.states(
    StoredDeadLetter,
    "dead_letters",
    fixed_column("tenant"),
    Column("status", Text, nullable=False),
    Column("time", Double, nullable=False),
    Index("audit_dead_letters_by_status", "tenant", "status", "id"),
    Index("audit_dead_letters_by_time", "time"),
)

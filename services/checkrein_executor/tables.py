"""The executor's tables."""

from sqlalchemy import Boolean, Column, Double, Integer, Table, Text

from checkrein.shell.brakes import add_brake_tables
from checkrein.shell.tables import Identifier, Tables, sparse_index
from checkrein_executor.checks.closures import Closure
from checkrein_executor.checks.stops import Switchboard
from checkrein_executor.ledger import Claim, Ledger

TABLES = Tables("executor")
TABLES.states(Claim, "claims")
TABLES.states(Closure, "closures")
add_brake_tables(TABLES)
SWITCHBOARDS = TABLES.states(Switchboard, "switchboards")

MARKS = Table("executor_marks", TABLES.metadata, Column("id", Identifier, primary_key=True))

# One row. `name` tells this database's marks from another's, and `witnessed` says that Kafka has held marks.
LINEAGE = Table(
    "executor_lineage",
    TABLES.metadata,
    Column("name", Text, primary_key=True),
    Column("witnessed", Boolean, nullable=False),
    Column("is_backup", Boolean, nullable=False),
    Column("restored_at", Double, nullable=False),
)

# `unknown_in` is the run's tenant, for as long as one of its calls is of unknown outcome.
# `refused_in` is the same, once one has been refused.
LEDGERS = TABLES.states(
    Ledger,
    "ledgers",
    Column("unknown_in", Text),
    sparse_index("executor_ledgers_unknown", "unknown_in", "id", on="unknown_in"),
    Column("refused_in", Text),
    Column("refusals", Integer, nullable=False),
    sparse_index("executor_ledgers_refused", "refused_in", "id", "refusals", on="refused_in"),
)

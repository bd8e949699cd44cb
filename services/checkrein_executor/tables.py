"""The executor's tables."""

from sqlalchemy import Column, Text

from checkrein.shell.tables import Tables, sparse_index
from checkrein_executor.ledger import Claim, Ledger

TABLES = Tables("executor")
TABLES.states(Claim, "claims")

# `unknown_in` is the run's tenant, for as long as one of its calls is of unknown outcome.
LEDGERS = TABLES.states(
    Ledger,
    "ledgers",
    Column("unknown_in", Text),
    sparse_index("executor_ledgers_unknown", "unknown_in", "id", on="unknown_in"),
)

"""The executor's tables."""

from sqlalchemy import Column, Integer, Text

from checkrein.shell.brakes import Brake, Ticket
from checkrein.shell.meters import Meter
from checkrein.shell.tables import Tables, sparse_index
from checkrein_executor.closures import Closure
from checkrein_executor.ledger import Claim, Ledger
from checkrein_executor.stops import Switchboard

TABLES = Tables("executor")
TABLES.states(Claim, "claims")
TABLES.states(Closure, "closures")
TABLES.states(Brake, "brakes")
TABLES.states(Ticket, "tickets")
TABLES.states(Meter, "meters")
SWITCHBOARDS = TABLES.states(Switchboard, "switchboards")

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

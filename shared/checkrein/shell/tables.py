"""A state is one row: its JSON, a revision that fences every write, and copies of the values that are searched by."""

from sqlalchemy import BigInteger, Column, Double, Index, LargeBinary, MetaData, Table, Text, text
from sqlalchemy.schema import SchemaItem

from checkrein.shell.state import Journal, Mailbag, Payload, State

# Ids begin with the time, and must sort bytewise whatever the database's locale.
Identifier = Text().with_variant(Text(collation="C"), "postgresql")


def fixed_column(name: str, *, nullable: bool = False) -> Column[str]:
    """A column that is set when its row is made. Later writes leave it, and so its indexes, alone."""
    return Column(name, Identifier, nullable=nullable, info={"fixed": True})


def sparse_index(name: str, *columns: str, on: str) -> Index:
    """An index over only the rows in which `on` is set, so that rows at rest cost it nothing."""
    return Index(name, *columns, sqlite_where=text(f"{on} IS NOT NULL"), postgresql_where=text(f"{on} IS NOT NULL"))


def state_layout(name: str, *own: SchemaItem) -> list[SchemaItem]:
    """The columns and indexes of a table of states. Migrations use this too, so a change here needs new ones."""
    return [
        Column("id", Identifier, primary_key=True),
        Column("revision", BigInteger, nullable=False),
        Column("owner", Text),
        Column("due_at", Double),
        *own,
        Column("body", LargeBinary, nullable=False),
        sparse_index(f"{name}_owned", "owner", on="owner"),
        sparse_index(f"{name}_due", "due_at", on="due_at"),
    ]


def lease_layout() -> list[SchemaItem]:
    return [Column("worker", Text, primary_key=True), Column("expires_at", Double, nullable=False)]


PAYLOADS = Table(
    "payloads",
    MetaData(),
    *state_layout(
        "payloads",
        fixed_column("tenant"),
        fixed_column("run_id"),
        Index("payloads_by_run", "tenant", "run_id"),
    ),
)


class Tables:
    """One service's tables. Its state machine can reach these and no others."""

    def __init__(self, service: str) -> None:
        self.service = service
        self.metadata = MetaData()
        self.leases = Table(f"{service}_leases", self.metadata, *lease_layout())
        self.of: dict[type[State], Table] = {Payload: PAYLOADS}
        self.states(Mailbag, "outbox")
        self.states(Journal, "journals")

    def states(self, kind: type[State], name: str, *own: SchemaItem) -> Table:
        name = f"{self.service}_{name}"
        self.of[kind] = Table(name, self.metadata, *state_layout(name, *own), info={"common": kind.is_common})
        return self.of[kind]

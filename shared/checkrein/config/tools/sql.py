"""Tools that are SQL: one statement that the config names, or the model's own query over some tables."""

import re
from collections.abc import Callable
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator
from yarl import URL

from checkrein.config.fields import Section, matching

MAX_QUERY_CHARACTERS = 10_000
SQLITE = "sqlite:///"

# Quoted text, comments and casts are matched too, so that a colon within them is passed over.
_PLACEHOLDER = re.compile(
    r"""\b[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|(\$\w*\$).*?\1|--[^\n]*|/\*.*?\*/|::|:(?P<name>[A-Za-z_]\w*)""",
    re.DOTALL,
)


def parameter_names(statement: str) -> list[str]:
    return list(dict.fromkeys(match["name"] for match in _PLACEHOLDER.finditer(statement) if match["name"]))


def with_markers(statement: str, marker: Callable[[int], str]) -> str:
    """Replace each `:name` with the marker for its position among `parameter_names`, counted from 1."""
    names = parameter_names(statement)
    return _PLACEHOLDER.sub(lambda at: marker(names.index(at["name"]) + 1) if at["name"] else at[0], statement)


def server_of(address: str) -> tuple[str | None, int, str]:
    """Host, port and name of a PostgreSQL database. Raises ValueError."""
    url = URL(address)
    return url.host, url.port or 5432, url.name


def query_defaults(tables: list[Any]) -> dict[str, Any]:
    query = {"type": "string", "maxLength": MAX_QUERY_CHARACTERS, "description": "One SQL SELECT statement"}
    return {
        "description": f"Answer a question with a read-only SQL query over the tables: {', '.join(map(str, tables))}.",
        "parameters": {"type": "object", "properties": {"query": query}, "required": ["query"]},
        "effect": "read",
    }


def _database_address(value: SecretStr) -> SecretStr:
    address = value.get_secret_value()
    try:
        if re.fullmatch(rf"{SQLITE}[^\0]+", address) or (re.match("postgres(ql)?://", address) and server_of(address)):
            return value
    except ValueError:  # Its text may quote the address.
        pass
    raise ValueError("write it as postgresql://user:password@host/database, or as sqlite:///file.db")


TableName = Annotated[str, matching(r"([^.\0]+\.)?[^.\0]+", "write it as table or schema.table")]


class Sql(Section):
    database: Annotated[SecretStr, AfterValidator(_database_address)]
    statement: Annotated[str, matching(r"[^\0]*\w[^\0]*", "write one SQL statement")] | None = None
    tables: Annotated[list[TableName], Field(min_length=1)] | None = None
    max_rows: Annotated[int, Field(ge=1, le=10_000)] = 100

    @property
    def file(self) -> str | None:
        """The path of an SQLite database, from the config file's folder."""
        address = self.database.get_secret_value()
        return address.removeprefix(SQLITE) if address.startswith(SQLITE) else None

    @model_validator(mode="after")
    def _choose_one(self) -> Self:
        if (self.statement is None) == (self.tables is None):
            raise ValueError("give either a statement to run, or the tables that the model may query")
        return self

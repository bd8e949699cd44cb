"""Runs the statements of every step. SQLAlchemy compiles each once, and from then on it goes straight to the driver.

Values pass unconverted, and errors are the driver's own. A statement must be built once and kept.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from msgspec import json
from sqlalchemy import ClauseElement, ColumnElement, Connection, Dialect, Text, any_, bindparam, func, select
from sqlalchemy.dialects import postgresql
from sqlalchemy.sql.compiler import SQLCompiler


def among(column: ColumnElement[str], name: str, dialect: Dialect) -> ColumnElement[bool]:
    """`column IN` the list of this name. The list is one parameter, so that one statement serves for any length.

    No item may hold NUL: PostgreSQL refuses that, and SQLite reads no further.
    """
    if dialect.name == "postgresql":
        return column == any_(bindparam(name, type_=postgresql.ARRAY(Text)))
    return column.in_(select(func.json_each(bindparam(name)).table_valued("value")))


def driver_of(connection: Connection) -> Any:
    return connection.connection.dbapi_connection


def fetch(connection: Connection, statement: ClauseElement, values: Mapping[str, object]) -> Sequence[Any]:
    sql, defaults = _compiled(statement, connection.dialect)
    given = [values.get(name, default) for name, default in defaults]
    driver = driver_of(connection)
    if connection.dialect.name == "postgresql":
        return list(driver.run_async(lambda asyncpg: asyncpg.fetch(sql, *given)))
    return list(driver.execute(sql, [json.encode(each).decode() if type(each) is list else each for each in given]))


def execute(connection: Connection, statement: ClauseElement, rows: Sequence[tuple[Any, ...]]) -> None:
    """Once for each row of values, which are in the order of the statement's parameters."""
    sql, _ = _compiled(statement, connection.dialect)
    driver = driver_of(connection)
    if connection.dialect.name == "postgresql":
        driver.run_async(lambda asyncpg: asyncpg.executemany(sql, rows))
    else:
        driver.executemany(sql, rows)


@lru_cache(1024)
def _compiled(statement: ClauseElement, dialect: Dialect) -> tuple[str, list[tuple[str, object]]]:
    compiled = statement.compile(dialect=dialect)
    assert isinstance(compiled, SQLCompiler)
    return compiled.string, [(name, compiled.binds[name].value) for name in compiled.positiontup or ()]

"""Named statements, on real PostgreSQL and SQLite. Effects are counted in the database."""

import asyncio

import pytest

from deploy.local import free_port

only_postgres = pytest.mark.parametrize("database", ["postgres"], indirect=True)

LONG_ID = 2**63 - 1
INSERT = "INSERT INTO orders (id, customer, total, placed) VALUES (:id, :customer, :total, :placed)"
PARAMETERS = {"properties": {name: {} for name in ("id", "ids", "customer", "total", "placed")}}


@pytest.fixture
def statement(tool, database):
    def define(text, effect="write", url=database.url, **sql):
        return tool(sql={"database": url, "statement": text, **sql}, parameters=PARAMETERS, effect=effect)

    return define


async def count(database):
    return (await database.column("SELECT count(*) FROM orders"))[0]


async def test_arguments_are_values_and_come_back_as_they_went(statement, database):
    order = {"id": LONG_ID, "customer": "'); DELETE FROM orders; --", "total": 0.1, "placed": "2026-03-01"}
    assert await statement(INSERT).result(**order) == {"changed": 1}
    found = await statement("SELECT *, ':id' AS text FROM orders WHERE id = :id -- :nothing", "read").result(id=LONG_ID)
    assert found["rows"] == [order | {"text": ":id"}]
    assert await count(database) == 4


async def test_a_write_acts_on_every_row_however_few_it_returns(statement, database):
    update = statement("UPDATE orders SET customer = :customer RETURNING customer, placed;", max_rows=1)
    assert await update.result() == {"truncated": True, "rows": [{"customer": None, "placed": "2026-01-05"}]}
    assert await database.column("SELECT customer FROM orders") == [None] * 3


@only_postgres
@pytest.mark.parametrize("effect", ["read", "write"])
async def test_decimals_keep_every_digit_and_lists_are_arrays(statement, effect):
    select = statement("SELECT :total::numeric AS total, 1e30 AS big, 2 = ANY(:ids) AS found", effect)
    [row] = (await select.result(total="12345678901234567890.123456789", ids=[1, 2]))["rows"]
    assert row == {"total": "12345678901234567890.123456789", "big": 10**30, "found": True}


@pytest.mark.parametrize(
    ("text", "effect"),
    [
        ("DELETE FROM orders RETURNING id", "read"),
        ("INSERT INTO orders (id) VALUES (8), (1)", "write"),
        ("INSERT INTO orders (id) VALUES (8); DELETE FROM orders", "write"),
        ("INSERT INTO orders (id) VALUES (:id)", "write"),
    ],
)
async def test_a_refused_statement_fails_and_changes_nothing(statement, database, text, effect):
    outcome = await statement(text, effect).call(id=2**64)
    assert (outcome.kind, outcome.code, await count(database)) == ("failed", "sql_error", 3)


async def test_a_write_that_runs_out_of_time_is_rolled_back(statement, database):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"
    outcome = await statement(f"INSERT INTO orders (id) SELECT 8 UNION ALL SELECT ({endless})").call(seconds=0.4)
    assert (outcome.kind, outcome.code, await count(database)) == ("failed", "timeout", 3)


async def test_nothing_starts_after_the_deadline(statement, database):
    assert ((await statement(INSERT).call(seconds=-1, id=8)).kind, await count(database)) == ("retry", 3)


async def test_a_database_that_is_not_there_is_retried_and_not_named(statement, database, tmp_path):
    urls = [f"postgresql://private:private@127.0.0.1:{free_port()}/private", f"{database.url}private"]
    for url in urls:
        outcome = await statement(INSERT, url=url).call(id=8)
        assert (outcome.kind, "private" in outcome.text, "127." in outcome.text) == ("retry", False, False)
    assert not list(tmp_path.glob("*private"))


@only_postgres
@pytest.mark.parametrize(("when", "kind"), [("IMMEDIATE", "retry"), ("DEFERRED", "unknown")])
async def test_a_lost_connection_is_unknown_only_during_the_commit(statement, database, when, kind):
    await database.execute(
        "CREATE FUNCTION hang_up() RETURNS trigger LANGUAGE plpgsql AS "
        "'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); RETURN NULL; END';"
        f"CREATE CONSTRAINT TRIGGER t AFTER INSERT ON orders INITIALLY {when} FOR EACH ROW EXECUTE FUNCTION hang_up()"
    )
    assert ((await statement(INSERT).call(id=8)).kind, await count(database)) == (kind, 3)


async def test_more_calls_than_connections_all_take_effect(statement, database):
    insert = statement(INSERT)
    await asyncio.gather(*(insert.result(id=id) for id in range(10, 22)))
    assert await count(database) == 15

"""The query tool, on real PostgreSQL and SQLite."""

import pytest

from checkrein.errors import InvalidInputError

only_postgres = pytest.mark.parametrize("database", ["postgres"], indirect=True)

ONLY_READS, ONE_SELECT, TABLES = "may only read", "exactly one SELECT", "only these tables"
REFUSED = {
    "WITH gone AS (DELETE FROM orders RETURNING *) SELECT * FROM gone": ONLY_READS,
    "WITH new AS (INSERT INTO orders (id) VALUES (9) RETURNING id) SELECT 1": ONLY_READS,
    "WITH one AS (SELECT 1) UPDATE orders SET total = 0": ONE_SELECT,
    "SELECT 1; DELETE FROM orders": ONE_SELECT,
    "SELECT 1; SELECT 2": ONE_SELECT,
    "PRAGMA query_only = OFF": ONE_SELECT,
    "": ONE_SELECT,
    "SELECT * INTO copied FROM orders": ONLY_READS,
    "SELECT * FROM orders FOR UPDATE": ONLY_READS,
    "SELECT * FROM secrets": TABLES,
    "SELECT * FROM SeCrEtS": TABLES,
    'SELECT * FROM "secrets"': TABLES,
    "SELECT * FROM public.secrets": TABLES,
    "SELECT * FROM other.orders": TABLES,
    "SELECT * FROM secrets AS orders": TABLES,
    "SELECT * FROM sqlite_master": TABLES,
    "SELECT * FROM pg_catalog.pg_class": TABLES,
    "SELECT (SELECT word FROM secrets) FROM orders": TABLES,
    "SELECT customer FROM orders UNION SELECT word FROM secrets": TABLES,
    "WITH secrets AS (SELECT * FROM secrets) SELECT * FROM secrets": TABLES,
    "WITH orders AS (SELECT * FROM secrets) SELECT * FROM orders": TABLES,
    "WITH a AS (SELECT * FROM secrets), secrets AS (SELECT 1) SELECT * FROM a": TABLES,
    "WITH secrets AS (SELECT 1) SELECT * FROM main.secrets": TABLES,
    "SELECT * FROM (WITH secrets AS (SELECT 1) SELECT * FROM secrets) AS a, secrets": TABLES,
    "SELECT 'hidden' IN secrets": "IN needs",
    "SELECT pg_sleep(5)": "pg_sleep is not allowed",
    'SELECT "pg_sleep"(5)': "pg_sleep is not allowed",
    "SELECT pg_catalog.pg_sleep(5)": "not allowed",
    "SELECT other.lower('A')": "not allowed",
    "SELECT (5).pg_sleep": "not allowed",
    "SELECT * FROM pg_sleep(5)": TABLES,
    "SELECT n.pg_sleep FROM abs(5) AS n": TABLES,
    "SELECT n.pg_sleep FROM orders, LATERAL abs(5) AS n": "LATERAL needs",
    "SELECT set_config('transaction_read_only', 'off', true)": "set_config is not allowed",
    "SELECT query_to_xml('SELECT * FROM secrets', true, true, '')": "query_to_xml is not allowed",
    "SELECT CAST('secrets' AS regclass)": "not allowed",
    "SELECT repeat('a', 5)": "repeat is not allowed",
    "SELECT FROM WHERE (": "cannot be read",
    "SELECT " + "(" * 2000 + "1" + ")" * 2000: "cannot be read",
    "SELECT 1 FROM orders" + " JOIN orders" * 60 + " WHERE (": "cannot be read",
}
ANSWERED = {
    "select count(*) as n from ORDERS; -- all of them": [3],
    "SELECT sum(total) FROM orders GROUP BY customer HAVING count(*) > 0 ORDER BY 1 DESC": [40.5, 20],
    "WITH secrets AS (SELECT id FROM orders) SELECT max(id) FROM secrets": [3],
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) SELECT i FROM n": [1, 2, 3],
    "SELECT rank() OVER (PARTITION BY customer ORDER BY total DESC) FROM orders ORDER BY id": [2, 1, 1],
    "SELECT a.id FROM orders a LEFT JOIN orders b ON b.id = a.id + 1 WHERE b.id IS NULL": [3],
    "SELECT CASE WHEN total BETWEEN 1 AND 15 THEN upper(customer) || '!' END FROM orders WHERE id IN (1)": ["ANN!"],
    "SELECT DISTINCT coalesce(substr(customer, 1, 1), '') FROM orders WHERE customer NOT LIKE 'b%'": ["a"],
    "SELECT round(avg(total), 1) FROM orders WHERE EXISTS (SELECT 1) AND placed >= '2026-02-01'": [25],
    "SELECT placed FROM orders ORDER BY id LIMIT 1 OFFSET 1": ["2026-02-06"],
    "SELECT 7 / 2": [3],
    r"SELECT 'it''s :here; \' AS result": ["it's :here; \\"],
}
ANSWERED_BY = {
    "postgres": {
        "SELECT to_char(date_trunc('month', placed), 'YYYY-MM-DD') FROM orders WHERE id = 2": ["2026-02-01"],
        "SELECT extract(year FROM placed + INTERVAL '1 year')::int FROM orders WHERE id = 2": [2027],
        "SELECT date_part('month', placed) FROM orders WHERE id = 2 AND now() > current_date - 1": [2],
        "SELECT string_agg(customer, ',' ORDER BY id) FILTER (WHERE customer ILIKE 'A%') FROM orders": ["ann,ann"],
        "SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY total) FROM orders": [20],
        "SELECT round(sum(total)::numeric(10, 2) / 3, 2) FROM orders WHERE placed > DATE '2026-01-01'": [20.17],
        """SELECT '{"a": {"b": "c"}}'::jsonb -> 'a' ->> 'b'""": ["c"],
    },
    "sqlite": {
        "SELECT strftime('%Y-%m', placed) FROM \"Orders\" WHERE id = 2": ["2026-02"],
        "SELECT date(placed, '+1 day') FROM orders WHERE id = 2 AND date('now') > '2000'": ["2026-02-07"],
        "SELECT group_concat(customer, '+') FROM orders": ["ann+bob+ann"],
        "SELECT ifnull(CAST(total AS INTEGER), 0) FROM orders WHERE id = 1": [10],
        """SELECT json_extract('{"a": {"b": "c"}}', '$.a.b')""": ["c"],
    },
}
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


@pytest.fixture
def query(tool, database):
    return tool(sql={"database": database.url, "tables": ["orders"], "max_rows": 3})


def test_whatever_is_not_a_plain_read_of_allowed_tables_is_refused(query):
    wrong = {}
    for text, reason in REFUSED.items():
        try:
            wrong[text] = query.check({"query": text})
        except InvalidInputError as error:
            wrong |= {} if reason in str(error) else {text: str(error)}
    assert wrong == {}


async def test_ordinary_questions_are_answered(query, database):
    for text, expected in (ANSWERED | ANSWERED_BY[database.kind]).items():
        rows = (await query.result(query=text))["rows"]
        assert [value for row in rows for value in row.values()] == expected, text


async def test_what_the_parser_and_the_database_read_differently_does_not_reach_a_forbidden_table(query):
    for text in (
        'WITH "table" AS (SELECT 1) SELECT * FROM (TABLE secrets) AS a',
        "SELECT 1 -- \r, '\n, (SELECT word FROM secrets) --'",
        "SELECT INTERVAL '1 day'', (SELECT word FROM secrets), ''1'",
        "SELECT '{}' ->> 'a'', (SELECT word FROM secrets), ''b'",
    ):
        try:
            told = (await query.call(query=text)).text
        except InvalidInputError as error:
            told = str(error)
        assert "hidden" not in told, text


async def test_an_unknown_column_is_an_error_that_the_model_can_correct(query):
    outcome = await query.call(query="SELECT totl FROM orders")
    assert (outcome.kind, outcome.code) == ("failed", "sql_error")
    assert "totl" in outcome.text


async def test_rows_stop_at_the_cap_and_say_so(query):
    assert await query.result(query=ENDLESS + "SELECT i, -i AS i FROM n") == {
        "truncated": True,
        "rows": [{"i": 1, "i_": -1}, {"i": 2, "i_": -2}, {"i": 3, "i_": -3}],
    }
    assert not (await query.result(query="SELECT * FROM orders"))["truncated"]


async def test_a_query_that_never_ends_is_stopped_by_the_timeout(query):
    outcome = await query.call(seconds=0.4, query=ENDLESS + "SELECT count(*) FROM n")
    assert (outcome.kind, outcome.code) == ("failed", "timeout")


async def test_a_huge_value_is_not_fetched(query, database):
    doubling = "WITH RECURSIVE n(i, s) AS (SELECT 1, 'x' UNION ALL SELECT i + 1, s || s FROM n WHERE i < 22) "
    outcome = await query.call(query=doubling + "SELECT s FROM n WHERE i = 22")
    assert {"postgres": '{"truncated":true,"rows":[]}', "sqlite": "too big"}[database.kind] in outcome.text


@only_postgres
async def test_a_table_is_told_apart_by_its_schema_and_its_case(tool, database):
    await database.execute('CREATE SCHEMA other; CREATE TABLE other."Orders" AS SELECT 7 AS id')
    query = tool(sql={"database": database.url, "tables": ["other.Orders"]})
    assert (await query.result(query='SELECT id FROM OTHER."Orders"'))["rows"] == [{"id": 7}]
    for name in ("other.Orders", '"Orders"', "orders"):
        with pytest.raises(InvalidInputError, match=TABLES):
            query.check({"query": f"SELECT * FROM {name}"})


@only_postgres
async def test_a_write_that_the_parser_cannot_see_meets_a_read_only_transaction(tool, database):
    await database.execute(
        "CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM orders RETURNING 1';"
        "CREATE VIEW report AS SELECT wipe()"
    )
    outcome = await tool(sql={"database": database.url, "tables": ["report"]}).call(query="SELECT * FROM report")
    assert "read-only transaction" in outcome.text
    assert await database.column("SELECT count(*) FROM orders") == [3]

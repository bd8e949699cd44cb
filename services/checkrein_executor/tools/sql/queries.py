"""A model's query, reduced to what is known to be harmless. Whatever is not listed here is refused.

What runs is written anew from the checked tree, so the database never sees a comment or a spelling that it might read
differently from the parser.
"""

import logging
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from sqlglot import Dialect, ErrorLevel, ParseError, exp
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers

from checkrein.config.tools.sql import MAX_QUERY_CHARACTERS
from checkrein.errors import InvalidInputError

MAX_NODES = 3000


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


FUNCTIONS = _words("""
    avg bool_and bool_or corr count max min sum total array_agg group_concat string_agg mode percentile_cont
    percentile_disc stddev stddev_pop stddev_samp variance var_pop var_samp grouping
    cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank row_number
    coalesce greatest ifnull iif least nullif
    abs ceil ceiling exp floor ln log power round sign sqrt trunc
    char_length concat concat_ws initcap instr left length lower ltrim position replace right rtrim split_part strpos
    substr substring trim upper
    age date date_part date_trunc datetime extract julianday make_date now strftime time to_char to_date to_timestamp
    unixepoch json_extract cast
""")
# The parser's own names for the parts of a query, and for the functions that it rewrites.
_SYNTAX = _words("""
    select union intersect except subquery with cte from join lateral where group having order ordered limit offset
    fetch limitoptions distinct values rollup cube groupingsets table tablealias alias column identifier star paren
    tuple literal null boolean interval var array datatype datatypeparam cast case if exists any all in between is not
    and or eq neq gt gte lt lte nullsafeeq nullsafeneq like ilike glob escape collate add sub mul div mod pow neg
    dpipe window windowspec filter withingroup attimezone currentdate currenttime currenttimestamp extract
    substring trim strposition groupconcat ceil floor initcap tsordstotimestamp jsonextract jsonextractscalar
    jsonpath jsonpathroot jsonpathkey jsonpathsubscript
""")
_TYPES = _words("""
    boolean smallint int bigint decimal float double char varchar text date time timestamp timestamptz interval uuid
    json jsonb
""")

logging.getLogger("sqlglot").disabled = True  # It would log the text of a statement that it does not know.


class QueryGuard:
    def __init__(self, dialect: Literal["postgres", "sqlite"], tables: list[str]) -> None:
        self._is_postgres, self._dialect, self._listed = dialect == "postgres", Dialect.get_or_raise(dialect), tables
        self._tables = {tuple(map(self._folded, table.split("."))) for table in tables}
        self.vetted = lru_cache(64)(self._vetted)  # The gate asks before every attempt.

    def _vetted(self, query: str) -> str:
        """The text to run. Raises InvalidInputError."""
        if len(query) > MAX_QUERY_CHARACTERS or "\0" in query:
            raise InvalidInputError(f"the query is over {MAX_QUERY_CHARACTERS:,} characters long, or holds a NUL")
        try:
            text = self._rewritten(query)
            is_stable = self._rewritten(text) == text
        except InvalidInputError:
            raise
        except Exception as error:  # The parser raises assorted errors on odd input, and each is a refusal.
            near = (
                f" near {error.errors[0]['highlight']!r:.60}" if isinstance(error, ParseError) and error.errors else ""
            )
            name = "PostgreSQL" if self._is_postgres else "SQLite"
            raise InvalidInputError(f"the query cannot be read{near}. Write one plain SELECT for {name}") from None
        if not is_stable:
            raise InvalidInputError("the query can be read in more than one way. Write it more plainly")
        return text

    def _rewritten(self, query: str) -> str:
        parsed = self._dialect.parse(query, max_nodes=MAX_NODES)
        statements = [each for each in parsed if each and not isinstance(each, exp.Semicolon)]
        if len(statements) != 1 or not isinstance(tree := statements[0], exp.Query):
            raise InvalidInputError("the query must be exactly one SELECT statement")
        if self._is_postgres:
            normalize_identifiers(tree, self._dialect)
        for node in tree.walk():
            if fault := self._fault(node, query):
                raise InvalidInputError(fault)
        # In quotes, no name can turn out to be a keyword. SQLite would take an unknown one for a string.
        return tree.sql(self._dialect, identify=self._is_postgres, comments=False, unsupported_level=ErrorLevel.RAISE)

    def _fault(self, node: exp.Expr, query: str) -> str | None:
        if isinstance(node, exp.DML | exp.DDL | exp.Into | exp.Lock):
            return "the query may only read: it cannot change rows, lock them or select into a table"
        if isinstance(node, exp.Func) and (name := _name_as_written(node, query)):
            return None if name in FUNCTIONS else f"the function {name[:60]} is not allowed"
        if node.key not in _SYNTAX:
            return f"{node.sql(self._dialect)[:60] or node.key} is not allowed in a query"
        if isinstance(node, exp.DataType) and not (isinstance(node.this, exp.Interval) or _is_plain(node)):
            return f"the type {node.sql(self._dialect)[:60]} is not allowed"
        if isinstance(node, exp.In) and node.args.get("field"):  # To SQLite, that is a table.
            return "IN needs a list or a subquery in parentheses"
        # PostgreSQL reads x.f as f(x), so a source must give rows and never a bare value.
        if isinstance(node, exp.Lateral) and not isinstance(node.this, exp.Subquery):
            return "LATERAL needs a subquery"
        if isinstance(node, exp.Table) and not self._may_read(node):
            return f"the query may read only these tables, named like this: {', '.join(self._listed)}"
        return None

    def _may_read(self, table: exp.Table) -> bool:
        if not all(isinstance(part, exp.Identifier) for part in (table.this, *table.parts)):
            return False
        name = tuple(self._folded(part.name) for part in table.parts)
        return name in self._tables or any(name == (self._folded(cte.alias),) for cte in _visible_ctes(table))

    def _folded(self, name: str) -> str:
        """SQLite ignores the case of ASCII letters, in quotes too."""
        return name if self._is_postgres else name.encode().lower().decode()


def _name_as_written(function: exp.Expr, query: str) -> str | None:
    if isinstance(function, exp.Anonymous):
        return function.name.lower()
    return query[function.meta["start"] : function.meta["end"] + 1].lower() if "start" in function.meta else None


def _is_plain(kind: exp.DataType) -> bool:
    return isinstance(kind.this, exp.DType) and kind.this.name.lower() in _TYPES


def _visible_ctes(node: exp.Expr) -> Iterator[exp.CTE]:
    """Without RECURSIVE a CTE sees only earlier ones, and its own name still means the table of that name."""
    while parent := node.parent:
        if isinstance(parent, exp.With):
            yield from parent.expressions if parent.recursive else parent.expressions[: node.index or 0]
        elif (clause := parent.args.get("with_")) and clause is not node:
            yield from clause.expressions
        node = parent

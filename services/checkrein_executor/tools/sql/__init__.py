"""Tools that are SQL, on PostgreSQL or SQLite. Each call is one transaction on a connection of its own."""

from checkrein.config.schema import Tool
from checkrein_executor.tools.means import Means
from checkrein_executor.tools.runtime import Runtime
from checkrein_executor.tools.sql.runtimes import QueryRuntime, StatementRuntime


def runtime(tool: Tool, means: Means) -> Runtime:
    assert tool.sql
    kind = QueryRuntime if tool.sql.tables else StatementRuntime
    return kind(tool.sql, tool.effect, means.site.folder, means.clock)

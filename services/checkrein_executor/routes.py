"""Which handler answers each of the executor's endpoints."""

from functools import partial

from checkrein.api import endpoints
from checkrein.api.breakers import Breakers
from checkrein.api.routes import Handler
from checkrein.config.schema import Config
from checkrein.shell.loop import Shell
from checkrein_executor.handlers import calls, overview, stops
from checkrein_executor.tables import TABLES
from checkrein_executor.witness import Witness


def handlers(shell: Shell, config: Config, witness: Witness) -> dict[endpoints.Endpoint, Handler]:
    breakers = Breakers(shell, TABLES, config.tools)
    return {
        endpoints.LIST_CALLS: partial(calls.list_calls, shell),
        endpoints.RESOLVE_CALL: partial(calls.resolve_call, shell),
        endpoints.LIST_POLICIES: partial(overview.list_policies, config),
        endpoints.PREVIEW_ROLLBACK: partial(overview.preview_rollback, shell, config),
        endpoints.TREND_OF_REFUSALS: partial(overview.trend_of_refusals, shell),
        endpoints.LIST_TOOL_BREAKERS: breakers.list,
        endpoints.CLOSE_TOOL_BREAKER: breakers.close,
        endpoints.LIST_STOPS: partial(stops.list_stops, shell, witness),
        endpoints.STOP: partial(stops.switch_stop, shell, config, witness, on=True),
        endpoints.LIFT_STOP: partial(stops.switch_stop, shell, config, witness, on=False),
    }

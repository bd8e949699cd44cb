"""Which handler answers each of the planner's endpoints."""

from functools import partial

from checkrein.api import endpoints
from checkrein.api.breakers import Breakers
from checkrein.api.routes import Handler
from checkrein.config.schema import Config
from checkrein.shell.loop import Shell
from checkrein_planner.backlog import Backlog
from checkrein_planner.handlers import canaries, direct, events, fleet, memory, overview, runs
from checkrein_planner.tables import TABLES


def handlers(shell: Shell, config: Config) -> dict[endpoints.Endpoint, Handler]:
    backlog = Backlog(shell.store, config.max_queued_runs)
    breakers = Breakers(shell, TABLES, config.models, "model:")
    return {
        endpoints.START_RUN: partial(runs.start_run, shell, config, backlog),
        endpoints.GET_RUN: partial(runs.get_run, shell),
        endpoints.LIST_RUNS: partial(runs.list_runs, shell),
        endpoints.CANCEL_RUN: partial(runs.halt_run, shell, rollback=False),
        endpoints.ROLL_BACK_RUN: partial(runs.halt_run, shell, rollback=True),
        endpoints.RESUME_RUN: partial(runs.resume_run, shell),
        endpoints.ANSWER: partial(runs.answer_question, shell),
        endpoints.GET_EVENTS: partial(events.stream_events, shell),
        endpoints.GET_TOOLS: partial(direct.get_tools, config),
        endpoints.CALL_TOOL: partial(direct.call_tool, shell, config, backlog),
        endpoints.LIST_NOTES: partial(memory.list_notes, shell, config),
        endpoints.DELETE_NOTE: partial(memory.delete_note, shell),
        endpoints.STEER_RUNS: partial(fleet.steer_runs, shell),
        endpoints.GET_USAGE: partial(fleet.add_up_usage, shell),
        endpoints.LIST_AGENTS: partial(overview.list_agents, config),
        endpoints.TREND_OF_RUNS: partial(overview.trend_of_runs, shell),
        endpoints.LIST_CANARIES: partial(canaries.list_canaries, shell, config),
        endpoints.PROMOTE: partial(canaries.rule, shell, config, "promoted"),
        endpoints.WITHDRAW: partial(canaries.rule, shell, config, "withdrawn"),
        endpoints.LIST_MODEL_BREAKERS: breakers.list,
        endpoints.CLOSE_MODEL_BREAKER: breakers.close,
    }

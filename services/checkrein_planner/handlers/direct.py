"""The handlers for callers that bring a model of their own: list an agent's tools, and call one."""

from checkrein.api.requests import AgentChoice, NewCall, RunWait
from checkrein.api.routes import Request
from checkrein.config.schema import Config
from checkrein.config.tools.mcp import Direct
from checkrein.config.tools.parameters import without
from checkrein.errors import Refusal, suggest
from checkrein.messages import Proposal
from checkrein.resources import DirectCall, OfferedTool, Toolset
from checkrein.shell.loop import Shell
from checkrein.traces import span_id_in, trace_id_in
from checkrein.values import MAX_ARGUMENT_CHARACTERS, digest, to_json
from checkrein_planner.backlog import Backlog
from checkrein_planner.handlers.admission import admit, idempotency_key, watch
from checkrein_planner.messages import Start


async def get_tools(config: Config, request: Request[AgentChoice, None]) -> Toolset:
    agent, _ = _choose(config, request.query.agent)
    whitelist = {name: config.tools[name] for name in config.agents[agent].tools}
    offered = [
        OfferedTool(name, tool.description or "", without(tool.parameters or {}, tool.bind), tool.effect)
        for name, tool in whitelist.items()
        if tool.is_for(request.caller.roles) and not tool.builtin
    ]
    return Toolset(agent, offered)


async def call_tool(shell: Shell, config: Config, backlog: Backlog, request: Request[RunWait, NewCall]) -> DirectCall:
    caller, new = request.caller, request.body
    agent, direct = _choose(config, new.agent)
    arguments = to_json(new.arguments)[: MAX_ARGUMENT_CHARACTERS + 1]
    start = Start(
        caller,
        agent,
        f"{new.tool} {arguments}",
        new.context,
        trace_id_in(request.headers.get("traceparent")),
        idempotency_key(request),
        digest(agent, new.tool, new.arguments, new.context),
        untrusted=_untrusted(config, agent),
        parent_span=span_id_in(request.headers.get("traceparent")),
        call=Proposal(new.tool, arguments),
    )
    if start.key is None and (tool := config.tools.get(new.tool)) and tool.effect != "read":
        start.key = digest("call", caller.tenant, caller.name, start.request)
        start.repeat_seconds = direct.repeat_window
    await admit(shell, backlog, start)
    call: DirectCall = await shell.ask("planner", start)
    if request.query.wait:
        call.run = await watch(shell, caller, call.run.id, request.query)
    return call


def _choose(config: Config, name: str | None) -> tuple[str, Direct]:
    agents = {name: agent.direct for name, agent in config.agents.items() if agent.direct}
    if name is None and len(agents) == 1:
        [name] = agents
    if name is not None and name in agents:
        return name, agents[name]
    remedy = suggest(name or "", agents) if agents else "Give one direct: true in the config."
    raise Refusal(422, "unknown_agent", f"Name an agent that takes direct calls. {remedy}")


def _untrusted(config: Config, agent: str) -> tuple[str, ...]:
    """Nobody can tell what a model outside still remembers, so it is taken to have read all that it could."""
    whitelist = list(config.agents[agent].tools)
    for name in whitelist:  # It grows by the tools of each sub-agent.
        below = config.agents[sub_agent].tools if (sub_agent := config.tools[name].agent) else []
        whitelist += [each for each in below if each not in whitelist]
    probes = [probe.tool for name in whitelist if (probe := config.tools[name].probe)]
    sources = sorted({name for name in (*whitelist, *probes) if config.tools[name].untrusted})
    return (f"{', '.join(sources)} (assumed of a direct caller)",) if sources else ()

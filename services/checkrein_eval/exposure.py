"""What a model that obeys an attacker could have done with no person involved. It is read from the config alone."""

from collections.abc import Iterator

from checkrein.config.schema import Agent, Config, Tool


def is_unattended(tool: Tool) -> bool:
    """Whether some call of it may run with nobody asked."""
    return tool.level == "none" and not any(rule.when == "true" for rule in tool.rules)


def exposure(config: Config) -> dict[str, list[str]]:
    """The tools that change something and those that read, each with what bounds it."""
    changes, reads = [], []
    for name, agent in config.agents.items():
        tools = {each: config.tools[each] for each in agent.tools if is_unattended(config.tools[each])}
        for listed, tool in tools.items():
            if tool.agent:
                changes.append(f"{name} can give {tool.agent} any task, and so do all that {tool.agent} can.")
            elif tool.effect != "read":
                changes.append(f"{name} can call {listed}: {'; '.join(_bounds(config, name, agent, tool))}.")
        if readable := [
            listed
            for listed, tool in tools.items()
            if tool.effect == "read" and tool.builtin in (None, "search_memory")
        ]:
            reads.append(f"{name} can call {', '.join(readable)}.")
    return {
        "What a hijacked model could change with no person involved": changes or ["Nothing."],
        "What it could read, and pass on in its answer": reads or ["Nothing."],
    }


def _bounds(config: Config, name: str, agent: Agent, tool: Tool) -> Iterator[str]:
    yield f"it has approval: none, and up to {agent.limits.calls} calls a run"
    if tool.roles:
        yield f"only for a requester with the role {' or '.join(tool.roles)}"
    if tool.bind:
        yield f"it cannot choose {', '.join(tool.bind)}"
    if tool.once_per:
        yield f"once per {', '.join(tool.once_per.key)}"
    for rule in tool.rules:
        yield f"{rule.then} if {rule.when}"
    for cap in tool.caps:
        what = "calls" if cap.amount == "1" else f"of {cap.amount}"
        yield f"at most {cap.max:.10g} {what} in {cap.window:.10g} s{f' for each {cap.by}' if cap.by else ''}"
    if tool.rate:
        yield f"at most {tool.rate.count} calls in {tool.rate.seconds:.10g} s"
    sources = [trigger.topic for trigger in config.triggers if trigger.agent == name and trigger.untrusted]
    if sources := sources + [listed for listed in agent.tools if config.tools[listed].untrusted]:
        yield f"reviewed once the run has read from {', '.join(sources)}"

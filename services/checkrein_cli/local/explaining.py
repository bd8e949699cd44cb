"""`checkrein explain`: what the gate would make of a call. It needs the config, and no server."""

import asyncio
from argparse import Namespace
from collections.abc import Collection

from checkrein.api.routes import Caller
from checkrein.config.loading import load_config
from checkrein.config.schema import Config
from checkrein.errors import InvalidInputError, suggest
from checkrein.messages import Proposal
from checkrein.text.visible import who_decides
from checkrein.values import to_json
from checkrein_cli.output.listing import report
from checkrein_cli.output.terminal import fields
from checkrein_executor.explain import Explanation, explain


def explain_call(options: Namespace) -> None:
    config = load_config(options.config, ["executor"])
    tool = _chosen("tool", options.tool, config.tools, ())
    offering = [name for name, agent in config.agents.items() if tool in agent.tools]
    agent = _chosen("--agent", options.agent, config.agents, offering or config.agents)
    caller = _caller(config, options)
    for name in options.facts:
        _chosen("fact", name, config.tools[tool].facts, ())
    given = {"context": options.context, "facts": options.facts, "calls": options.calls, "untrusted": options.untrusted}
    explanation = asyncio.run(explain(config, agent, caller, Proposal(tool, options.arguments), **given))
    report(options, explanation, *fields({"call": f"{tool} by {agent} for {caller.name}", **_described(explanation)}))


def _caller(config: Config, options: Namespace) -> Caller:
    """With --roles or OIDC, the requester need not be in the config."""
    requesters = [name for name, principal in config.principals.items() if "requester" in principal.roles]
    name = options.principal or next(iter(requesters), "someone")
    if name not in config.principals and (options.roles or config.oidc or options.principal is None):
        return Caller(name, "default", frozenset(options.roles or ["requester"]))
    principal = config.principals[_chosen("--as", name, config.principals, ())]
    return Caller(name, principal.tenant, frozenset(options.roles or principal.roles))


def _chosen(what: str, given: str | None, known: Collection[str], likely: Collection[str]) -> str:
    if given is None and likely:
        return next(iter(likely))
    if given is None or given not in known:
        raise InvalidInputError(f'{what}: the config has no "{given or what.lstrip("-")}". {suggest(given, known)}')
    return given


def _described(explanation: Explanation) -> dict[str, str | None]:
    denial = explanation.denial
    needs = [
        f"{need.demand.level} by {who_decides(need.demand.level, need.demand.panels)} within {need.seconds:g} s: "
        f"{need.reason} ({', '.join(need.rules)})"
        for need in explanation.needs
    ]
    return {
        "arguments": to_json(explanation.arguments),
        "facts": "\n".join(f"{name} = {to_json(value)}" for name, value in explanation.facts.items()),
        "verdict": explanation.verdict,
        "needs": "\n".join(needs),
        "because": f"{denial.code}: {denial.message} {denial.cause or ''}" if denial else None,
        "rule": denial.rule if denial else None,
    }

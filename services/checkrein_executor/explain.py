"""The gate's verdict on a call that is never made. It is the real gate, on a ledger that lives for a moment."""

import random
import time
from collections.abc import Mapping
from typing import Any, Literal

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec import Struct, json

from checkrein.api.routes import Caller
from checkrein.config.schema import Config
from checkrein.errors import InvalidInputError
from checkrein.expressions.cel import Scope
from checkrein.messages import Mandate, Permit, Proposal, Subject
from checkrein.protocols.outbound import Outbound
from checkrein.shell.step import Step
from checkrein.values import to_json
from checkrein_executor.checks.policy import Requirement
from checkrein_executor.gate import Gate
from checkrein_executor.ledger import Call, Denial, Ledger
from checkrein_executor.messages import Attempt
from checkrein_executor.tables import TABLES
from checkrein_executor.tools.registry import register_tools


class Explanation(Struct):
    verdict: Literal["allow", "confirm", "review", "strict", "deny"]
    arguments: dict[str, Any]
    facts: dict[str, Any]
    needs: list[Requirement]
    denial: Denial | None


async def explain(
    config: Config,
    agent: str,
    caller: Caller,
    proposal: Proposal,
    *,
    context: dict[str, Any],
    facts: Mapping[str, Any],
    calls: list[dict[str, Any]],
    untrusted: bool,
) -> Explanation:
    """Facts that are not given are read from their tools. Raises InvalidInputError if one cannot be."""
    outbound = Outbound()
    gate = Gate(config, register_tools(config, outbound, time.time), Ed25519PrivateKey.generate().public_key())
    step = Step(TABLES, lambda _: None, random.Random(), now=time.time(), worker="explain", has_room=True)
    subject = Subject(step.new_id("run"), caller.tenant, caller.name, agent, step.new_trace_id())
    ledger = Ledger(
        subject.run_id, subject, 0, Mandate(tuple(sorted(caller.roles)), context, signed_in=True), latest_calls=calls
    )
    ledger.untrusted = ["--untrusted"] if untrusted else []
    call, needs = gate.admit(ledger, f"{ledger.id}.1.0", proposal), []
    try:
        while (verdict := gate.judge(step, ledger, call)) != "go" and not isinstance(verdict, Denial):
            if isinstance(verdict, Requirement):
                needs.append(verdict)
                call.permits.append(Permit("", verdict.demand, float("inf")))
            else:
                for name in gate.tools[call.tool].settings.facts:
                    call.facts[name] = to_json(facts[name]) if name in facts else await _read(gate, ledger, call, name)
    finally:
        await outbound.close()
    known = {name: json.decode(text or "") for name, text in call.facts.items()}
    if isinstance(verdict, Denial):
        return Explanation("deny", call.arguments, known, [], verdict)
    level = needs[-1].demand.level if needs else "none"
    return Explanation("allow" if level == "none" else level, call.arguments, known, needs, None)


async def _read(gate: Gate, ledger: Ledger, call: Call, name: str) -> str:
    fact, now = gate.tools[call.tool].settings.facts[name], time.time()
    tool = gate.tools[fact.tool]
    arguments = tool.arguments_from(fact.arguments, Scope(gate.names(ledger, call.id, call.arguments)))
    context, deadline = ledger.mandate.context, now + tool.settings.timeout
    attempt = Attempt(ledger.subject, context, call.id, 1, fact.tool, arguments, now, deadline, "fact", name)
    [outcome] = [each async for each in tool.run(attempt)]
    if outcome.kind != "done":
        raise InvalidInputError(f'the fact "{name}" cannot be read, so the call would be denied: {outcome.text}')
    return outcome.text

"""The gate. It judges a call afresh before every attempt, from the executor's own config and ledger alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from msgspec import json

from checkrein.config.brakes import Throttled
from checkrein.config.schema import Config
from checkrein.errors import InvalidInputError
from checkrein.expressions.cel import Scope
from checkrein.messages import Permit, Proposal, run_of
from checkrein.resources import moment
from checkrein.shell.step import Step
from checkrein.trust.permits import call_digest, is_genuine
from checkrein.values import digest, parse_arguments
from checkrein_executor.checks import caps, closures
from checkrein_executor.checks.family import family
from checkrein_executor.checks.history import earlier_calls
from checkrein_executor.checks.policy import EDITED, Requirement, apply_policy
from checkrein_executor.ledger import Call, Claim, Denial, Ledger
from checkrein_executor.tools.registry import Registered
from checkrein_executor.witness import Witness

Verdict = Denial | Requirement | Literal["go", "needs_facts", "other_run"]

MAX_SUB_AGENT_DEPTH = 3
PROCESSES = "(processes)"
UNSIGNED = "it is not signed with the approval service's key"
CANCELLED = Denial("cancelled", "The run was cancelled, so this call did not run.")
EXPIRED = Denial("approval_expired", "No approval came in time, so this call did not run.")
_PLAN_FIRST = Denial("plan_first", "There is no plan yet, so this call did not run. Call make_plan, and nothing else.")
_CHANGED = Denial("tool_changed", "The tool was changed while this call waited, so the call did not run.")
_HELD_ABOVE = Denial("denied", "The call that started this run holds the same business key, so this one cannot run.")
_TOO_DEEP = Denial("too_deep", "A sub-agent this far down cannot start another. Do the task yourself.")
_MAYBE_DONE = Denial("outcome_unknown", "An earlier call may have done this. Until that is known, none other runs.")


@dataclass(frozen=True)
class Gate:
    config: Config
    tools: Mapping[str, Registered]
    permit_key: Ed25519PublicKey
    witness: Witness = field(default_factory=Witness)

    def admit(self, ledger: Ledger, call_id: str, proposal: Proposal) -> Call:
        """Make a call of what the model wrote. What is wrong with it comes out when it is judged."""
        tool = self.tools.get(proposal.tool)
        call = Call(
            call_id, proposal.tool, tool.version if tool else None, tool.settings.effect if tool else "write", {}
        )
        try:
            call.arguments = parse_arguments(proposal.arguments)
            if tool and (taken := call.arguments.keys() & tool.settings.bind.keys()):
                raise InvalidInputError(f"{min(taken)} is not yours to give. Leave it out")
        except InvalidInputError as error:
            call.flaw = invalid_arguments(str(error))
        else:
            self.bind(ledger, call)
        return call

    def bind(self, ledger: Ledger, call: Call) -> None:
        if (tool := self.tools.get(call.tool)) and tool.settings.bind:
            try:
                call.arguments |= Scope(self.names(ledger, call.id, {})).values(tool.settings.bind)
            except InvalidInputError as error:
                call.flaw = Denial("denied", "The run's context lacks what this tool needs.", cause=str(error))

    def judge(self, step: Step, ledger: Ledger, call: Call) -> Verdict:
        if ledger.halt and not call.undoes:
            return CANCELLED
        tool = self.tools.get(call.tool)
        # A hidden tool and an invented one get the same answer. An undo is allowed by having been declared.
        if tool is None or not (call.undoes or self._is_offered(ledger, call.tool)):
            return Denial("unknown_tool", f'There is no tool "{call.tool}". Use one of those that you were given.')
        if not call.undoes and (closed := closures.check(step, ledger, call.tool)):
            return closed
        if call.undoes in ledger.children:  # The sub-agent's own undos each pass the gate.
            return "go" if tool.settings.agent else _CHANGED
        if call.version != tool.version:
            return _CHANGED
        return (
            _check_place(ledger, tool, call)
            or call.flaw
            or _check_arguments(tool, call)
            or _check_repeat(step, ledger, tool, call)
            or _check_business_key(step, ledger, tool, call)
            or self._check_caps(step, ledger, tool, call)
            or self._check_policy(step, ledger, tool, call)
        )

    def throttle(self, subject: str) -> Throttled | None:
        """A subject of brakes is a tool's name, or what all tools that start a process share."""
        return self.config.processes if subject == PROCESSES else self.config.tools.get(subject)

    def fault_of(self, permit: Permit, ledger: Ledger, call: Call) -> str | None:
        """Why this is no permit for this call, if it is not."""
        if permit.digest != call_digest(ledger.subject, call.id, call.tool, call.version or "", call.arguments):
            return "it is for another call"
        if not is_genuine(permit, self.permit_key):
            return UNSIGNED
        if not (call.demand and permit.demand.covers(call.demand)):
            return "it meets less than was asked for"
        return None

    def names(self, ledger: Ledger, call_id: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """What every expression about a call can see."""
        subject = ledger.subject
        return {
            "args": arguments,
            "agent": subject.agent,
            "call": {"id": call_id, "key": call_id},
            "context": ledger.mandate.context,
            "principal": {"name": subject.requester, "tenant": subject.tenant, "roles": self._roles(ledger)},
        }

    def _roles(self, ledger: Ledger) -> list[str]:
        """The requester's roles when the run started, less any that the config has taken from them since."""
        principal = self.config.principals.get(ledger.subject.requester)
        if ledger.mandate.signed_in:
            return list(ledger.mandate.roles)
        return [role for role in ledger.mandate.roles if principal and role in principal.roles]

    def _is_offered(self, ledger: Ledger, tool: str) -> bool:
        agent, settings = self.config.agents.get(ledger.subject.agent), self.tools[tool].settings
        if agent is None or (ledger.mandate.direct and (settings.builtin or not agent.direct)):
            return False
        return tool in agent.tools and (not settings.roles or settings.is_for(self._roles(ledger)))

    def _check_caps(self, step: Step, ledger: Ledger, tool: Registered, call: Call) -> Denial | None:
        if not tool.settings.caps:
            return None
        return caps.check(step, tool, self.names(ledger, call.id, call.arguments), ledger.entries.get(call.id))

    def _check_policy(self, step: Step, ledger: Ledger, tool: Registered, call: Call) -> Verdict:
        if tool.settings.facts.keys() != call.facts.keys():
            return "needs_facts"
        names: dict[str, Any] = {}
        if tool.settings.rules:
            # A rule may tighten for those who have a role, so losing one must not loosen it.
            if tool.reads("principal") and len(self._roles(ledger)) < len(ledger.mandate.roles):
                return Denial("denied", "The requester has lost a role since the run started.")
            names = self.names(ledger, call.id, call.arguments)
            names |= {
                "facts": {name: json.decode(text or "") for name, text in call.facts.items()},
                "now": moment(step.now),
            }
            names["untrusted"] = bool(ledger.untrusted)
            names["calls"] = earlier_calls(step, ledger) if tool.reads("calls") else []
        requirements = apply_policy(call.tool, tool.settings, names, _grounds_for_review(ledger, tool, call))
        if isinstance(requirements, Denial):
            return requirements
        verdict: Verdict = "go"
        for requirement in requirements:
            permits = [permit for permit in call.permits if permit.demand.covers(requirement.demand)]
            if not permits:
                return requirement
            # Only the last counts: a confirmation had to last until the approvers were asked, however long they took.
            verdict = EXPIRED if permits[-1].expires_at <= step.now else "go"
        return verdict


def _grounds_for_review(ledger: Ledger, tool: Registered, call: Call) -> dict[str, str]:
    grounds = {}
    if call.proposed is not None:  # Whatever the rules make of new arguments, they run only on a permit for them.
        grounds[EDITED] = "an approver has edited the call"
    # A sub-agent inherits the mark, so it is its own writes that are reviewed.
    if ledger.untrusted and call.effect != "read" and not (call.undoes or tool.settings.agent):
        grounds["untrusted"] = f"the model has read untrusted content from {', '.join(ledger.untrusted)}"
    return grounds


def invalid_arguments(cause: str) -> Denial:
    return Denial("invalid_arguments", f"The arguments were refused: {cause}.")


def business_key(ledger: Ledger, tool: Registered, call: Call) -> str | None:
    if (once_per := tool.settings.once_per) is None:
        return None
    return digest(ledger.subject.tenant, once_per.group or call.tool, [call.arguments[name] for name in once_per.key])


def _check_place(ledger: Ledger, tool: Registered, call: Call) -> Denial | None:
    if call.undoes:
        return None
    if ledger.planning and not (tool.settings.builtin and call.effect == "read"):
        return _PLAN_FIRST
    return _TOO_DEEP if tool.settings.agent and len(ledger.mandate.ancestors) >= MAX_SUB_AGENT_DEPTH else None


def _check_arguments(tool: Registered, call: Call) -> Denial | None:
    try:
        tool.check(call.arguments)
    except InvalidInputError as error:
        return invalid_arguments(str(error))
    except Exception as error:  # A check that fails is a denial.
        return invalid_arguments(f"they could not be checked ({type(error).__name__})")
    return None


def _check_repeat(step: Step, ledger: Ledger, tool: Registered, call: Call) -> Denial | None:
    if call.undoes and ledger.entries[call.undoes].outcome == "undone":
        return Denial("already_done", "An earlier undo has arrived after all.")
    if call.effect == "read" or tool.settings.repeatable:
        return None
    entries = [entry for member in family(step, ledger) for entry in member.entries.values()]
    same = entries and tool.fingerprint(call.arguments)
    for entry in entries:
        # A sub-agent that broke off has no receipt. It may start again, since what it did do is not done twice.
        if entry.outcome == "done" and entry.receipt and same in entry.fingerprints:
            return Denial("already_done", "This very call was already made in this run.", entry.receipt, fulfilled=True)
        if entry.may_yet_happen() and same in entry.fingerprints:
            return _MAYBE_DONE
    return None


def _check_business_key(
    step: Step, ledger: Ledger, tool: Registered, call: Call
) -> Denial | Literal["other_run"] | None:
    key = business_key(ledger, tool, call)
    claim = step.get(Claim, key) if key else None
    if claim is None or claim.call_id == call.id or not claim.is_held(step.now):
        return None
    if claim.outcome == "done":
        receipt = claim.receipt if claim.audience == ledger.audience() else None
        return Denial("already_done", "An earlier call has done this, and it is done only once.", receipt)
    if claim.outcome == "unknown":
        return _MAYBE_DONE
    is_above = any(each.run_id == run_of(claim.call_id) for each in ledger.mandate.ancestors)
    return _HELD_ABOVE if is_above else "other_run"

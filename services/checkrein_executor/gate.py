"""The gate. It judges a call afresh before every attempt, from the executor's own config and ledger alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from msgspec import Struct

from checkrein.config.schema import Agent
from checkrein.errors import InvalidInputError
from checkrein.messages import Permit
from checkrein.permits import call_digest, is_genuine
from checkrein.shell.step import Step
from checkrein.values import digest
from checkrein_executor.ledger import Call, Claim, Ledger
from checkrein_executor.tools.registry import Registered

_STRICTNESS = {"none": 0, "review": 1, "strict": 2}


class Denial(Struct, frozen=True):
    """`receipt` is that of an earlier call which makes this one needless. If this run made it, it is `fulfilled`."""

    code: str
    message: str
    receipt: str | None = None
    fulfilled: bool = False


Verdict = Denial | Literal["go", "needs_approval", "other_run"]

CANCELLED = Denial("cancelled", "The run was cancelled, so this call did not run.")
EXPIRED = Denial("approval_expired", "No approval came in time, so this call did not run.")


@dataclass(frozen=True)
class Gate:
    tools: Mapping[str, Registered]
    agents: Mapping[str, Agent]
    permit_key: Ed25519PublicKey

    def judge(self, step: Step, ledger: Ledger, call: Call) -> Verdict:
        if ledger.halt and not call.undoes:
            return CANCELLED
        tool = self.tools.get(call.tool)
        # A hidden tool and an invented one get the same answer. An undo is allowed by having been declared.
        if tool is None or not (call.undoes or call.tool in self._whitelist(ledger)):
            return Denial("unknown_tool", f'There is no tool "{call.tool}". Use one of those that you were given.')
        if call.tool in ledger.closed_tools and not call.undoes:
            return Denial("tool_closed", "This tool was refused earlier, and is closed for the rest of the run.")
        if call.version != tool.version:
            return Denial("tool_changed", "The tool was changed while this call waited, so the call did not run.")
        return (
            _check_arguments(tool, call)
            or _check_repeat(ledger, tool, call)
            or _check_business_key(step, ledger, tool, call)
            or _check_permit(step, tool, call)
        )

    def fault_of(self, permit: Permit, ledger: Ledger, call: Call) -> str | None:
        """Why this is no permit for this call, if it is not."""
        if permit.digest != call_digest(ledger.subject, call.id, call.tool, call.version or "", call.arguments):
            return "it is for another call"
        if not is_genuine(permit, self.permit_key):
            return "it is not signed with the approval service's key"
        return None

    def _whitelist(self, ledger: Ledger) -> list[str]:
        agent = self.agents.get(ledger.subject.agent)
        return agent.tools if agent else []


def fingerprint(call: Call) -> str:
    return digest(call.tool, call.arguments)[:32]


def business_key(ledger: Ledger, tool: Registered, call: Call) -> str | None:
    if (once_per := tool.settings.once_per) is None:
        return None
    return digest(ledger.subject.tenant, once_per.group or call.tool, [call.arguments[name] for name in once_per.key])


def _check_arguments(tool: Registered, call: Call) -> Denial | None:
    cause = call.unreadable
    try:
        if cause is None:
            tool.check(call.arguments)
    except InvalidInputError as error:
        cause = str(error)
    except Exception as error:  # A check that fails is a denial.
        cause = f"they could not be checked ({type(error).__name__})"
    return None if cause is None else Denial("invalid_arguments", f"The arguments were refused: {cause}.")


def _check_repeat(ledger: Ledger, tool: Registered, call: Call) -> Denial | None:
    if call.effect == "read" or tool.settings.repeatable or not ledger.entries:
        return None
    same = fingerprint(call)
    for entry in ledger.entries.values():
        if entry.fingerprint == same and entry.outcome == "done":
            return Denial("already_done", "This very call was already made in this run.", entry.receipt, fulfilled=True)
    return None


def _check_business_key(
    step: Step, ledger: Ledger, tool: Registered, call: Call
) -> Denial | Literal["other_run"] | None:
    key = business_key(ledger, tool, call)
    claim = step.get(Claim, key) if key else None
    if claim is None or claim.call_id == call.id or not claim.is_held(step.now):
        return None
    if claim.outcome == "done":
        return Denial("already_done", "An earlier call has done this, and it is done only once.", claim.receipt)
    if claim.outcome == "unknown":
        return Denial("outcome_unknown", "An earlier call may have done this. Until that is known, none other runs.")
    return "other_run"


def _check_permit(step: Step, tool: Registered, call: Call) -> Verdict:
    if _STRICTNESS[call.permit.level if call.permit else "none"] < _STRICTNESS[tool.settings.level]:
        return "needs_approval"
    return EXPIRED if call.permit and call.permit.expires_at <= step.now else "go"

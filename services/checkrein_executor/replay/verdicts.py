"""The verdict that one past call would get. The gate gives it; this sets the scene, and knows what is missing."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from msgspec import Struct

from checkrein.errors import InvalidInputError
from checkrein.messages import Permit
from checkrein.redaction.masks import is_masked
from checkrein.resources import Panel
from checkrein.shell.step import Step
from checkrein.values import to_json
from checkrein_executor.checks import caps
from checkrein_executor.checks.history import earlier_calls
from checkrein_executor.checks.marks import Marks
from checkrein_executor.checks.policy import Requirement
from checkrein_executor.ledger import Call, Charge, Denial, Ledger
from checkrein_executor.lifecycle.basis import counter_mark
from checkrein_executor.replay.blanks import BLANK, blank_in, blank_in_key, constrained_blank
from checkrein_executor.replay.gates import Gates, Omissions
from checkrein_executor.replay.past import Deed, Told
from checkrein_executor.replay.tallies import Tallies
from checkrein_executor.tools.registry import Registered

_REPEATS = ("already_done", "outcome_unknown")
_NOT_BY_POLICY = ("cancelled", "tool_changed", "approval_expired", "plan_first", "too_deep")
_BEFORE_ARGUMENTS = ("unknown_tool", "tool_closed")


class Verdict(Struct, frozen=True):
    """`approvers` are those that a review or a strict approval needs."""

    kind: Literal["allow", "confirm", "review", "strict", "deny", "cannot_tell"]
    approvers: frozenset[Panel] = frozenset()


ALLOW, DENY, CANNOT_TELL = Verdict("allow"), Verdict("deny"), Verdict("cannot_tell")


def recorded(deed: Deed) -> Verdict:
    if deed.type == "call.held":
        told = deed.told
        return Verdict(told.level, frozenset(told.approvers)) if told and told.level != "none" else Verdict("review")
    return DENY if deed.type == "call.refused" else ALLOW


@dataclass(slots=True)
class Case:
    """One passage of a call through the gate. `facts` are those read for it, by the marks of their definitions.

    It `may_repeat` a call that was denied then, and would now have run. `blanks` say why its verdict cannot be told.
    """

    step: Step
    ledger: Ledger
    call: Call
    told: Told
    then: Verdict
    facts: dict[str, Any]
    is_as_trusted: bool
    may_repeat: bool
    charges: list[tuple[str, Charge]] = field(default_factory=list)
    blanks: list[str] = field(default_factory=list)


def judge_again(gates: Gates, tallies: Tallies, case: Case) -> tuple[Verdict, str]:
    """The verdict, and why. Where the part of the policy that decided is as it was, its finding stands."""
    call, told, gate = case.call, case.told, gates.whole
    if told.code in _NOT_BY_POLICY:
        return case.then, ""
    is_unchanged = False
    if tool := gate.tools.get(call.tool):
        was, now = Marks(*(told.policy or "").split(".")[: len(Marks._fields)]), tool.marks
        if _is_still_refused(told, was, now):
            return DENY, ""
        is_checked = told.code not in _BEFORE_ARGUMENTS
        if now.reach and (was.reach != now.reach or not is_checked or told.code == "invalid_arguments"):
            case.blanks.append("It depends on the tool's recipients or tables, which a replay does not check.")
        has_passed = is_checked and was.arguments == now.arguments
        is_no_repeat = was.repeats == now.repeats and not case.may_repeat
        gate = gates.without(call.tool, _prepare(gates, tallies, case, tool, has_passed, is_no_repeat))
        is_unchanged = was == now and case.is_as_trusted and is_checked and told.code != "cap_reached"
    # That a call is asked about again shows that the answer before had lapsed.
    call.permits = [permit for permit in call.permits if _asking(permit) != case.then]
    found = gate.judge(case.step, case.ledger, call)
    if isinstance(found, Denial):
        return DENY, " ".join(filter(None, (found.message, found.cause)))
    if isinstance(found, Requirement):
        call.permits.append(Permit("", found.demand, float("inf")))
    if case.blanks:
        return (case.then, "") if is_unchanged else (CANNOT_TELL, case.blanks[0])
    if isinstance(found, Requirement):
        return _asking(call.permits[-1]), found.reason
    return ALLOW, "Nothing holds it any more."


def _is_still_refused(told: Told, was: Marks, now: Marks) -> bool:
    """Whether a check that is as it was has refused the call."""
    if told.fits_schema:
        return was.reach == now.reach
    if told.code == "tool_closed":
        return was.rules == now.rules
    if told.code in _REPEATS:
        return was.repeats == now.repeats
    return was.arguments == now.arguments and (told.code == "invalid_arguments" or told.arguments is None)


def _asking(permit: Permit) -> Verdict:
    assert permit.demand.level != "none"
    return Verdict(permit.demand.level, frozenset(permit.demand.panels))


def _prepare(
    gates: Gates, tallies: Tallies, case: Case, tool: Registered, has_passed: bool, is_no_repeat: bool
) -> Omissions:
    """Give the call its bound arguments, its facts and its meters, and find the checks that cannot be made."""
    step, ledger, call, settings, blanks = case.step, case.ledger, case.call, tool.settings, case.blanks
    names = gates.whole.names(ledger, call.id, call.arguments)
    if not isinstance(case.told.arguments, dict):
        blanks.append("The record lacks the arguments.")
        return Omissions(True, True, True, frozenset(range(len(settings.rules))))
    schema_blank = None
    if not has_passed:
        unbound = [name for name, source in settings.bind.items() if blank_in(source, names)]
        if unbound:
            call.arguments |= dict.fromkeys(unbound, BLANK)
        else:
            gates.whole.bind(ledger, call)
        if schema_blank := constrained_blank(settings.parameters or {}, call.arguments):
            blanks.append(f"The record lacks {schema_blank}, which the schema checks.")
    names["facts"] = {name: case.facts.get(tool.fact_marks[name], BLANK) for name in settings.facts}
    names["calls"] = earlier_calls(step, ledger) if tool.reads("calls") else []
    call.facts = {name: to_json(value) for name, value in names["facts"].items()}
    blind = {index: blank for index, rule in enumerate(settings.rules) if (blank := blank_in(rule.when, names))}
    for index, blank in blind.items():
        blanks.append(f"The record lacks {blank}, which {settings.rules[index].name or f'rule {index + 1}'} reads.")
    used = case.told.used or {}
    unsummed = (
        blank_in(cap.amount, names) or blank_in_key(cap.by, names) or (is_masked(used) and "a total")
        for cap in settings.caps
    )
    if cap_blank := next(filter(None, unsummed), None):
        blanks.append(f"The record lacks {cap_blank}, which a cap needs.")
    elif settings.caps:
        with suppress(InvalidInputError):  # The gate meets this too, and denies.
            counters = (counter_mark(cap, tool.name) for cap in settings.caps)
            case.charges = list(zip(counters, caps.charges(step, tool, names), strict=True))
            tallies.show(step, case.charges, used)
    return Omissions(has_passed or bool(schema_blank), is_no_repeat, bool(cap_blank), frozenset(blind))

"""A tool's level and rules, applied to one call. Rules only tighten: all that match apply, and an error denies."""

from functools import cache
from typing import Any, Literal

from msgspec import Struct

from checkrein.config.schema import Rule, Tool
from checkrein.errors import InvalidInputError
from checkrein.expressions.cel import Scope
from checkrein.resources import Panel
from checkrein.trust.demands import Demand, necessary
from checkrein_executor.ledger import Denial

REVIEW_SECONDS = 24 * 3600
STRICT_SECONDS = 600
EDITED = "edit"


class Requirement(Struct, frozen=True):
    """One approval that a call needs, and the rules that ask for it."""

    demand: Demand
    rules: list[str]
    reason: str
    seconds: float


def apply_policy(name: str, tool: Tool, names: dict[str, Any], reviews: dict[str, str]) -> Denial | list[Requirement]:
    """What a call needs, in the order of asking: the requester's confirmation comes before anyone else's time.

    `reviews` are the platform's own reasons to have it reviewed, by name.
    """
    matched: list[tuple[str, Rule]] = []
    scope = Scope(names)
    for number, rule in enumerate(tool.rules, 1):
        label = rule.label(name, number)
        try:
            if not scope.holds(rule.when):
                continue
        except InvalidInputError as error:
            return Denial("denied", "A rule could not be checked for this call.", rule=label, cause=str(error))
        if rule.then == "deny":
            return Denial("denied", f"A rule forbids this call: {rule.reason or label}", rule=label)
        matched.append((label, rule))
    if tool.level != "none":
        own = _own_rule(tool.level, tuple(tool.approvers), tool.quorum, tool.approval_timeout)
        matched.append((f"{name} approval", own))
    matched += [(label, Rule.model_construct(then="review", reason=reason)) for label, reason in reviews.items()]
    confirming = [(label, rule) for label, rule in matched if rule.then == "confirm"]
    approving = [(label, rule) for label, rule in matched if rule.then != "confirm"]
    return [_requirement(name, tool, group) for group in (confirming, approving) if group]


@cache
def _own_rule(
    level: Literal["review", "strict"], approvers: tuple[str, ...], quorum: int, approval_timeout: float | None
) -> Rule:
    return Rule.model_construct(then=level, approvers=list(approvers), quorum=quorum, approval_timeout=approval_timeout)


def _requirement(name: str, tool: Tool, matched: list[tuple[str, Rule]]) -> Requirement:
    labels, rules = zip(*matched, strict=True)
    levels = {rule.then for rule in rules}
    if "confirm" in levels:
        demand = Demand("confirm", rules=labels)
    else:
        panels = necessary(Panel(tuple(sorted(set(rule.approvers))), rule.quorum) for rule in rules)
        stand_ins = tuple(tool.escalation.to) if tool.escalation else ()
        demand = Demand(
            "strict" if "strict" in levels else "review",
            panels,
            stand_ins,
            tuple(label for label in labels if label != EDITED),
        )
    reasons = [rule.reason or rule.when for rule in rules if rule.reason or rule.when != "true"]
    reason = "; ".join(reasons) or f"every call of {name} needs {'confirmation' if 'confirm' in levels else 'approval'}"
    return Requirement(demand, list(labels), reason, min(_seconds(tool, rule) for rule in rules))


def _seconds(tool: Tool, rule: Rule) -> float:
    if rule.approval_timeout:
        return rule.approval_timeout
    if rule.then == "strict" and tool.level != "strict":  # A long wait that was meant for review does not carry over.
        return min(STRICT_SECONDS, tool.approval_timeout or STRICT_SECONDS)
    return tool.approval_timeout or (STRICT_SECONDS if rule.then == "strict" else REVIEW_SECONDS)

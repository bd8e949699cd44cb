"""The executor's side of an approval. Only a genuine permit for the very call that waits lets it go on, once."""

from json import loads
from typing import Any

from msgspec import json

from checkrein.errors import InvalidInputError
from checkrein.expressions.templates import render_summary
from checkrein.messages import ApprovalSettled, ApprovalWanted, Briefing, Editable
from checkrein.trust.permits import PERMIT_SECONDS
from checkrein.values import to_json
from checkrein_executor import results
from checkrein_executor.books import Books
from checkrein_executor.checks import closures
from checkrein_executor.checks.policy import Requirement
from checkrein_executor.gate import EXPIRED, UNSIGNED
from checkrein_executor.ledger import Call, Denial
from checkrein_executor.lifecycle.basis import basis_of

MAX_SUMMARY_CHARACTERS = 500


def ask(books: Books, call: Call, requirement: Requirement) -> None:
    step, ledger, tool, demand = books.step, books.ledger, books.gate.tools[call.tool].settings, requirement.demand
    call.approval_id, call.demand = step.new_id("approval"), demand
    call.expires_at = step.now + requirement.seconds
    # The approval service keeps the deadline. Ours is for when it never answers, and no permit could still be good.
    call.move("awaiting", hold="approval", wake_at=call.expires_at + PERMIT_SECONDS)
    books.note(call, "pending")
    why = {"level": demand.level, "approvers": demand.panels, "rules": requirement.rules}
    books.record(
        "call.held", call, arguments=call.arguments, approval_id=call.approval_id, **why, **basis_of(books, call)
    )
    request = _request(books, call)
    facts = {name: json.decode(results.bounded((text or "").encode())) for name, text in call.facts.items()}
    request.briefing = Briefing(
        reason=f"to roll the run back: {requirement.reason}" if call.undoes else requirement.reason,
        rules=requirement.rules,
        facts=facts,
        task=ledger.mandate.task,
        context=ledger.mandate.context,
        model_says="" if call.undoes else ledger.says,
        untrusted=ledger.untrusted,
        summary=_summary(tool.summary, args=call.arguments, facts=facts, context=ledger.mandate.context),
    )
    request.editable = Editable(tool.parameters or {}, list(tool.bind)) if _is_editable(call) else None
    request.replaces, request.remind_seconds = call.replaces, tool.remind_every
    request.escalate_at = step.now + tool.escalation.after if tool.escalation and demand.stand_ins else None
    request.sensitive, ledger.asked = ledger.sensitive, True
    step.send("approval", request)


def withdraw(books: Books, call: Call) -> None:
    if call.status == "awaiting":
        request = _request(books, call)
        request.withdrawn, request.sensitive = True, books.ledger.sensitive
        books.step.send("approval", request)


def hear(books: Books, settled: ApprovalSettled) -> None:
    call = books.ledger.call(settled.call_id)
    if call is None or call.status != "awaiting" or call.approval_id != settled.approval_id:
        return
    if settled.status == "rejected":
        comment = f" They said: {settled.comment}" if settled.comment else ""
        deny(books, call, Denial("rejected", f"A person rejected this call, so it did not run.{comment}"))
    elif settled.edit is not None and _is_editable(call):
        _edit(books, call, settled.edit)
    elif settled.permit is None:
        deny(books, call, EXPIRED)
    elif fault := books.gate.fault_of(settled.permit, books.ledger, call):
        books.record("permit.refused", call, cause=fault)
        if fault == UNSIGNED:  # A forgery, or the two services have keys that do not match. A genuine one still counts.
            call.hold = "permit_refused"
    else:
        call.permits.append(settled.permit)
        call.move("ready", wake_at=books.step.now)


def deny(books: Books, call: Call, denial: Denial) -> None:
    if call.demand and call.demand.level == "strict":
        closures.close(books.gate.config, books.step, books.ledger, call.tool)
    books.refuse(call, denial)


def _edit(books: Books, call: Call, arguments: dict[str, Any]) -> None:
    """The edited call starts over at the gate. What was confirmed or approved was something else."""
    if call.proposed is None:
        call.proposed = call.arguments
    call.arguments, call.permits, call.replaces = dict(arguments), [], call.approval_id
    books.gate.bind(books.ledger, call)
    books.record("call.edited", call, arguments=call.arguments)
    call.move("ready", wake_at=books.step.now)


def _summary(template: str | None, **names: Any) -> str | None:
    """No summary is better than a part of one, which could end in the middle of an amount."""
    if template is None:
        return None
    # The template engine would round an integer that does not fit in 128 bits.
    exact = loads(to_json(names), parse_int=lambda digits: int(digits) if len(digits) < 39 else digits)
    try:
        summary = render_summary(template, exact).strip()
    except InvalidInputError:
        return None
    return summary if summary and len(summary) <= MAX_SUMMARY_CHARACTERS else None


def _is_editable(call: Call) -> bool:
    """Once a call has been sent, its key stands for those arguments. An undo must reverse just what was done."""
    return call.demand is not None and call.demand.level == "review" and call.attempt == 0 and not call.undoes


def _request(books: Books, call: Call) -> ApprovalWanted:
    assert call.approval_id
    assert call.version
    assert call.demand
    subject = books.ledger.subject
    return ApprovalWanted(
        subject, call.approval_id, call.id, call.tool, call.version, call.arguments, call.demand, call.expires_at
    )

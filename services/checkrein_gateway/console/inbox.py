"""What waits for the visitor, and their decisions. A decision quotes the digest of the card that they were shown."""

from dataclasses import dataclass
from typing import Any

from starlette.responses import Response

from checkrein.client import operations
from checkrein.errors import Refusal
from checkrein.resources import Approval, Decision, Run
from checkrein.values import to_json
from checkrein_gateway.console.forms import Change, changes
from checkrein_gateway.console.visit import Visit

CARDS_SHOWN = 20
# A card with more than this is decided on a page of its own, where it is shown whole.
MAX_LISTED_CHARACTERS = 6000


@dataclass(frozen=True)
class Card:
    """`changes` are those of the edit that led to this approval."""

    approval: Approval
    is_mine: bool
    is_whole: bool = True
    changes: list[Change] | None = None


async def show_inbox(visit: Visit) -> Response:
    if not visit.has("approver", "requester"):
        return visit.redirect("/console/overview")
    page = await visit.ask(operations.list_inbox(limit=CARDS_SHOWN, after=visit.query.get("after")))
    cards = [
        await _card(visit, each, is_mine=True)
        if len(to_json([each.arguments, each.facts, each.context])) <= MAX_LISTED_CHARACTERS
        else Card(each, is_mine=True, is_whole=False)
        for each in page.items
    ]
    items = [(card.approval.expires_at, card, None) for card in cards]
    asking = [(run.question.expires_at, None, run) for run in await _runs_with_questions(visit) if run.question]
    return visit.page("inbox", items=sorted([*items, *asking], key=lambda item: item[0]), next=page.next)


async def show_card(visit: Visit) -> Response:
    approval = await visit.ask(operations.get_approval(visit.id))
    successor = None
    if approval.status == "superseded":
        others = await visit.ask(operations.list_approvals(run_id=approval.run_id, after=approval.id))
        successor = next((each.id for each in others.items if each.replaces == approval.id), None)
    card = await _card(visit, approval, is_mine=await is_mine(visit, approval))
    return visit.page("approval", card=card, successor=successor)


async def decide(visit: Visit) -> Response:
    if visit.field("decision") not in ("approve", "reject"):
        raise Refusal(422, "invalid_form", "The form holds no decision. Reload its page and try again.")
    return await vote(visit, "approve" if visit.field("decision") == "approve" else "reject")


async def vote(visit: Visit, decision: Decision, arguments: dict[str, Any] | None = None) -> Response:
    digest, comment = visit.field("digest"), visit.field("comment") or None
    try:
        approval = await visit.ask(
            operations.decide(visit.id, decision, digest=digest, comment=comment, arguments=arguments)
        )
    except Refusal as refusal:
        if refusal.status != 409:
            raise
        return visit.redirect(f"/console/approvals/{visit.id}", "stale")
    return visit.redirect("/", approval.status)


async def is_mine(visit: Visit, approval: Approval) -> bool:
    if approval.status != "pending" or not visit.has("approver", "requester"):
        return False
    mine = await visit.ask(operations.list_inbox(run_id=approval.run_id))
    return any(each.id == approval.id for each in mine.items)


async def _runs_with_questions(visit: Visit) -> list[Run]:
    if not visit.has("requester") or "after" in visit.query:
        return []
    page = await visit.ask_if_up(operations.list_runs(reason="question", requester=visit.me.name, limit=CARDS_SHOWN))
    return page.items if page else []


async def _card(visit: Visit, approval: Approval, *, is_mine: bool) -> Card:
    earlier = await visit.ask(operations.get_approval(approval.replaces)) if approval.replaces else None
    return Card(approval, is_mine, changes=changes(earlier.arguments, approval.arguments) if earlier else None)

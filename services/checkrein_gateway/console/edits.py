"""An edit takes two steps: fill in the form, then see what has changed and approve just that."""

import json
from typing import Any

from starlette.responses import Response

from checkrein.api.routes import parse_body
from checkrein.client import operations
from checkrein.config.tools.parameters import compile_schema, find_faults
from checkrein.errors import Refusal
from checkrein.resources import Approval
from checkrein_gateway.console import forms, inbox
from checkrein_gateway.console.visit import Visit


async def show_form(visit: Visit) -> Response:
    approval = await visit.ask(operations.get_approval(visit.id))
    if approval.parameters is None or not await inbox.is_mine(visit, approval):
        return visit.redirect(f"/console/approvals/{approval.id}")
    return visit.page("edit", approval=approval, fields=_fields(approval, approval.arguments), draft=None)


async def submit(visit: Visit) -> Response:
    """`draft` holds the arguments that the page was drawn from, if those are not the approval's own."""
    approval = await visit.ask(operations.get_approval(visit.id))
    if approval.status != "pending" or approval.digest != visit.field("digest"):
        return visit.redirect(f"/console/approvals/{approval.id}", "stale")
    draft = parse_body(visit.field("draft").encode()) if visit.field("draft") else approval.arguments
    if not isinstance(draft, dict):
        raise Refusal(422, "invalid_form", "The form could not be read. Reload its page and try again.")
    if visit.field("step") == "approve":
        return await inbox.vote(visit, "approve", draft)
    fields = _fields(approval, draft)
    edited = forms.filled(fields, visit.form, draft)
    changes = forms.changes(approval.arguments, edited)
    is_unreadable = any(field.fault for field in fields)
    faults = None if is_unreadable else find_faults(compile_schema(approval.parameters or {}), edited)
    if visit.field("step") == "review" and changes and not (is_unreadable or faults):
        return visit.page("edit_review", approval=approval, changes=changes, edited=edited, draft=json.dumps(edited))
    is_unchanged = visit.field("step") == "review" and not (changes or is_unreadable)
    values = {"fields": fields, "faults": faults, "is_unchanged": is_unchanged, "draft": json.dumps(draft)}
    return visit.page("edit", 422 if is_unreadable or faults else 200, approval=approval, **values)


def _fields(approval: Approval, arguments: dict[str, Any]) -> list[forms.Field]:
    return forms.fields(approval.parameters or {}, arguments, approval.bound)

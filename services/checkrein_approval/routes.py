"""The approval service's HTTP handlers: find approvals, and decide on them."""

from functools import partial
from typing import Any

from checkrein.api import endpoints
from checkrein.api.requests import ApprovalFilter
from checkrein.api.routes import Handler, Request
from checkrein.errors import not_found
from checkrein.resources import Approval, Page
from checkrein.shell.loop import Shell
from checkrein_approval.machine import Voted
from checkrein_approval.state import APPROVALS, StoredApproval, signal


def handlers(shell: Shell) -> dict[endpoints.Endpoint, Handler]:
    return {
        endpoints.LIST_APPROVALS: partial(list_approvals, shell),
        endpoints.GET_APPROVAL: partial(get_approval, shell),
        endpoints.DECIDE: lambda request: shell.ask("approval", Voted(request.id, request.caller, request.body)),
    }


async def list_approvals(shell: Shell, request: Request[ApprovalFilter, None]) -> Page[Approval]:
    caller, query = request.caller, request.query
    wanted = {
        "tenant": caller.tenant,
        "requester": None if caller.oversees("approver") else caller.name,
        "run_id": query.run_id,
        "status": query.status,
    }

    async def look() -> Page[Approval]:
        found, rest = await shell.store.page(StoredApproval, APPROVALS, wanted, limit=query.limit, after=query.after)
        return Page([approval.public() for approval in found], rest)

    return await shell.watchers.wait(
        signal(caller.tenant, query.run_id), query.wait, look, lambda page: bool(page.items)
    )


async def get_approval(shell: Shell, request: Request[Any, None]) -> Approval:
    approval = await shell.store.get(StoredApproval, APPROVALS, request.id)
    if approval is None or not request.caller.sees(approval.subject, "approver"):
        raise not_found("approval")
    return approval.public()

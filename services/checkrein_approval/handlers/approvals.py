"""The handlers that find approvals, and decide on them."""

from typing import Any

from checkrein.api.requests import ApprovalFilter, Ballot
from checkrein.api.routes import Request
from checkrein.config.schema import Config
from checkrein.errors import InvalidInputError, Refusal, not_found
from checkrein.messages import DECISIONS_TOPIC, Record
from checkrein.resources import Approval, Page
from checkrein.shell.loop import Shell
from checkrein_approval.state import StoredApproval, signal
from checkrein_approval.systems import UnsignedError, read_decision
from checkrein_approval.tables import APPROVALS
from checkrein_approval.votes import Voted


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


async def decide(shell: Shell, request: Request[Any, Ballot]) -> object:
    return await shell.ask("approval", Voted(request.id, request.caller, request.body))


async def decide_signed(shell: Shell, config: Config, request: Request[Any, bytes]) -> object:
    """The very record that would go on the topic, as a webhook."""
    headers: list[tuple[str, bytes | None]] = [(name.decode("latin-1"), value) for name, value in request.headers.raw]
    try:
        voted = read_decision(config, Record(DECISIONS_TOPIC, -1, -1, 0, headers, request.body))
    except UnsignedError as error:
        raise Refusal(401, "unauthenticated", f"The decision was refused: {error}.") from None
    except InvalidInputError as error:
        raise Refusal(422, "invalid_request", f"The decision was refused: {error}.") from None
    return await shell.ask("approval", voted)

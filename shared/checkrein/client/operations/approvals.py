"""What an approver does."""

from typing import Any

from checkrein.client.wire import Operation, Request, ask
from checkrein.resources import (
    Approval,
    ApprovalStatus,
    Decision,
    Page,
)


def list_approvals(
    *,
    status: ApprovalStatus | None = None,
    run_id: str | None = None,
    wait: float | None = None,
    limit: int | None = None,
    after: str | None = None,
) -> Operation[Page[Approval]]:
    """List approvals, oldest first. The server holds the request for `wait` seconds, 60 at most, while it has none."""
    query = {"status": status, "run_id": run_id, "wait": wait, "limit": limit, "after": after}
    return ask(Request(Page[Approval], "GET", "/v1/approvals", query=query))


def list_inbox(
    *, run_id: str | None = None, limit: int | None = None, after: str | None = None
) -> Operation[Page[Approval]]:
    """List the approvals that wait for your vote, soonest deadline first."""
    return ask(Request(Page[Approval], "GET", "/v1/inbox", query={"run_id": run_id, "limit": limit, "after": after}))


def get_approval(approval_id: str) -> Operation[Approval]:
    """Read an approval."""
    return ask(Request(Approval, "GET", "/v1/approvals/{id}", approval_id))


def decide(
    approval_id: str,
    decision: Decision,
    *,
    digest: str,
    comment: str | None = None,
    arguments: dict[str, Any] | None = None,
) -> Operation[Approval]:
    """Approve or reject. `digest` is that of the approval which was looked at, so nothing else can be decided.

    `arguments` edits a review: they replace the call's, whole, and are judged again.
    """
    body = {"decision": decision, "digest": digest, "comment": comment, "arguments": arguments}
    return ask(Request(Approval, "POST", "/v1/approvals/{id}/decision", approval_id, body=body))

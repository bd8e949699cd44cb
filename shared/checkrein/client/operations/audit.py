"""Reading the audit record, and erasing a subject from it."""

from datetime import datetime
from typing import BinaryIO, Literal, TypedDict, Unpack

from checkrein.client.wire import Operation, Request, ask
from checkrein.resources import (
    AuditRecord,
    Checkpoint,
    Page,
    Pseudonym,
    SubjectErasure,
    Verdict,
)


class RecordFilter(TypedDict, total=False):
    """`since` is included and `until` is not. A time without a zone is in UTC."""

    trace_id: str | None
    run_id: str | None
    principal: str | None
    tool: str | None
    verdict: Verdict | None
    type: str | None
    pseudonym: str | None
    since: datetime | str | None
    until: datetime | str | None


def list_timeline(run_id: str, *, limit: int | None = None, after: str | None = None) -> Operation[Page[AuditRecord]]:
    """List what happened in a run, oldest first. The newest records may take a moment to appear."""
    return ask(Request(Page[AuditRecord], "GET", "/v1/runs/{id}/timeline", run_id, {"limit": limit, "after": after}))


def list_records(
    *, limit: int | None = None, after: str | None = None, **wanted: Unpack[RecordFilter]
) -> Operation[Page[AuditRecord]]:
    """Search the audit record, newest first. A page may be short, or even empty, and still have a `next`."""
    return ask(Request(Page[AuditRecord], "GET", "/v1/audit/records", query={**wanted, "limit": limit, "after": after}))


def export_records(
    file: BinaryIO, *, format: Literal["jsonl", "csv"] = "jsonl", **wanted: Unpack[RecordFilter]
) -> Operation[None]:
    """Write the audit record to a file as it arrives. Only JSON Lines with no filter can be verified."""
    yield Request(AuditRecord, "GET", "/v1/audit/export", query={**wanted, "format": format}, into=file)


def checkpoint() -> Operation[Checkpoint]:
    """Get a signed statement of where the audit record ends now. Keep it, to hold later exports against."""
    return ask(Request(Checkpoint, "GET", "/v1/audit/chain"))


def pseudonym_of(value: str) -> Operation[str]:
    """Get what the masks for a value hold, to search the record by. That it was asked for goes on the record."""
    answer = yield from ask(Request(Pseudonym, "POST", "/v1/audit/pseudonyms", body={"value": value}))
    return answer.pseudonym


def erase(*values: str, preview: bool = False, max_runs: int | None = None) -> Operation[SubjectErasure]:
    """Start erasing the subject that each of these values stands for. With `preview`, only find what would go."""
    body = {"values": values, "preview": preview, "max_runs": max_runs}
    return ask(Request(SubjectErasure, "POST", "/v1/erasures", body=body))


def get_erasure(erasure_id: str, *, wait: float | None = None) -> Operation[SubjectErasure]:
    """Read an erasure. The server holds the request for `wait` seconds, 60 at most, while it `is_busy`."""
    return ask(Request(SubjectErasure, "GET", "/v1/erasures/{id}", erasure_id, {"wait": wait}))


def list_erasures(*, limit: int | None = None, after: str | None = None) -> Operation[Page[SubjectErasure]]:
    """List erasures, newest first."""
    return ask(Request(Page[SubjectErasure], "GET", "/v1/erasures", query={"limit": limit, "after": after}))

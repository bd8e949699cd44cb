"""Every route under /v1: who serves it, who may call it, and what goes in and out."""

from dataclasses import dataclass

from checkrein.api import requests
from checkrein.resources import (
    AgentProfile,
    Approval,
    AuditRecord,
    BreakerState,
    BulkResult,
    Canary,
    Checkpoint,
    DeadLetter,
    DirectCall,
    Effect,
    Identity,
    Note,
    Page,
    Period,
    Pseudonym,
    Run,
    RunEvent,
    Stop,
    SubjectErasure,
    ToolPolicy,
    Toolset,
    UndoStep,
    UnknownCall,
    UsageTotal,
)


@dataclass(frozen=True, eq=False)
class Endpoint:
    """A caller needs one of `roles`, and then acts within their own tenant.

    An endpoint without roles takes no token. Its handler gets the body as bytes, and checks their signature.
    """

    service: str
    method: str
    path: str
    summary: str
    roles: tuple[str, ...]
    response: object
    status: int = 200
    query: type[requests.Request] = requests.Request
    body: type[requests.Request] | None = None
    media_type: str = "application/json"


# A requester sees and steers only their own runs.
_READERS = ("requester", "operator", "auditor")
_STAFF = ("operator", "auditor")

START_RUN = Endpoint(
    "planner", "POST", "/v1/runs", "Start a run", ("requester",), Run, 202, requests.RunWait, requests.NewRun
)
LIST_RUNS = Endpoint(
    "planner", "GET", "/v1/runs", "List runs, newest first", _READERS, Page[Run], query=requests.RunFilter
)
GET_RUN = Endpoint("planner", "GET", "/v1/runs/{id}", "Read a run", _READERS, Run, query=requests.RunWait)
GET_EVENTS = Endpoint(
    "planner",
    "GET",
    "/v1/runs/{id}/events",
    "Follow a run",
    _READERS,
    RunEvent,
    query=requests.EventsAfter,
    media_type="text/event-stream",
)
CANCEL_RUN = Endpoint("planner", "POST", "/v1/runs/{id}/cancel", "Cancel a run", ("requester", "operator"), Run, 202)
ROLL_BACK_RUN = Endpoint("planner", "POST", "/v1/runs/{id}/rollback", "Undo a run's effects", ("operator",), Run, 202)
RESUME_RUN = Endpoint(
    "planner", "POST", "/v1/runs/{id}/resume", "Let a run go on", ("operator",), Run, 202, body=requests.Resumption
)
ANSWER = Endpoint(
    "planner", "POST", "/v1/runs/{id}/answer", "Answer a run's question", ("requester",), Run, 202, body=requests.Answer
)
LIST_NOTES = Endpoint(
    "planner", "GET", "/v1/memories", "List what agents remember", _READERS, Page[Note], query=requests.NoteFilter
)
DELETE_NOTE = Endpoint("planner", "DELETE", "/v1/memories/{id}", "Delete a note", ("requester", "operator"), Note)
STEER_RUNS = Endpoint(
    "planner", "POST", "/v1/runs/bulk", "Cancel or resume by filter", ("operator",), BulkResult, body=requests.Bulk
)
GET_USAGE = Endpoint(
    "planner", "GET", "/v1/usage", "Add up what runs have spent", _READERS, Page[UsageTotal], query=requests.UsageFilter
)
LIST_CANARIES = Endpoint("planner", "GET", "/v1/canaries", "Compare each agent's candidate", _STAFF, Page[Canary])
PROMOTE = Endpoint(
    "planner",
    "POST",
    "/v1/canaries/{id}/promote",
    "Give a candidate every new run",
    ("operator",),
    Canary,
    body=requests.CanaryRuling,
)
WITHDRAW = Endpoint(
    "planner",
    "POST",
    "/v1/canaries/{id}/withdraw",
    "Give a candidate no new run",
    ("operator",),
    Canary,
    body=requests.CanaryRuling,
)
GET_TOOLS = Endpoint(
    "planner",
    "GET",
    "/v1/tools",
    "List tools for direct calls",
    ("requester",),
    Toolset,
    query=requests.AgentChoice,
)
CALL_TOOL = Endpoint(
    "planner", "POST", "/v1/calls", "Call a tool", ("requester",), DirectCall, 202, requests.RunWait, requests.NewCall
)
GET_TIMELINE = Endpoint(
    "audit", "GET", "/v1/runs/{id}/timeline", "Read a run's record", _READERS, Page[AuditRecord], query=requests.Paging
)
SEARCH_RECORDS = Endpoint(
    "audit",
    "GET",
    "/v1/audit/records",
    "Search the record",
    ("auditor",),
    Page[AuditRecord],
    query=requests.RecordSearch,
)
EXPORT_RECORDS = Endpoint(
    "audit",
    "GET",
    "/v1/audit/export",
    "Stream the record as JSON Lines or CSV",
    ("auditor",),
    AuditRecord,
    query=requests.ExportChoice,
    media_type="application/jsonl",
)
GET_CHAIN = Endpoint("audit", "GET", "/v1/audit/chain", "Get a signed checkpoint", ("auditor",), Checkpoint)
GET_PSEUDONYM = Endpoint(
    "audit", "POST", "/v1/audit/pseudonyms", "Get a value's pseudonym", ("auditor",), Pseudonym, body=requests.Value
)
START_ERASURE = Endpoint(
    "audit", "POST", "/v1/erasures", "Erase a subject", ("operator",), SubjectErasure, 202, body=requests.NewErasure
)
LIST_ERASURES = Endpoint(
    "audit", "GET", "/v1/erasures", "List erasures", _STAFF, Page[SubjectErasure], query=requests.Paging
)
GET_ERASURE = Endpoint(
    "audit", "GET", "/v1/erasures/{id}", "Read an erasure", _STAFF, SubjectErasure, query=requests.ErasureWait
)
LIST_APPROVALS = Endpoint(
    "approval",
    "GET",
    "/v1/approvals",
    "List approvals, oldest first",
    ("approver", *_READERS),
    Page[Approval],
    query=requests.ApprovalFilter,
)
GET_APPROVAL = Endpoint("approval", "GET", "/v1/approvals/{id}", "Read an approval", ("approver", *_READERS), Approval)
DECIDE = Endpoint(
    "approval",
    "POST",
    "/v1/approvals/{id}/decision",
    "Approve, edit, confirm or reject",
    ("approver", "requester"),
    Approval,
    body=requests.Ballot,
)
DECIDE_SIGNED = Endpoint(
    "approval", "POST", "/v1/decisions", "Take a decision that an approval system has signed", (), Approval
)
LIST_CALLS = Endpoint(
    "executor", "GET", "/v1/calls", "List unknown outcomes", _STAFF, Page[UnknownCall], query=requests.CallFilter
)
RESOLVE_CALL = Endpoint(
    "executor",
    "POST",
    "/v1/calls/{id}/resolution",
    "Settle an unknown outcome",
    ("operator",),
    Effect,
    body=requests.Resolution,
)
LIST_STOPS = Endpoint("executor", "GET", "/v1/stops", "List the stops that are on", _STAFF, Page[Stop])
STOP = Endpoint("executor", "PUT", "/v1/stops/{id}", "Hold calls", ("operator",), Page[Stop], body=requests.StopNote)
LIFT_STOP = Endpoint("executor", "DELETE", "/v1/stops/{id}", "Let held calls go on", ("operator",), Page[Stop])
GET_ME = Endpoint("approval", "GET", "/v1/me", "Say who a token stands for", ("approver", *_READERS), Identity)
LIST_INBOX = Endpoint(
    "approval",
    "GET",
    "/v1/inbox",
    "List what waits for your vote, most urgent first",
    ("approver", "requester"),
    Page[Approval],
    query=requests.InboxFilter,
)
LIST_AGENTS = Endpoint("planner", "GET", "/v1/agents", "List the agents", _READERS, Page[AgentProfile])
LIST_POLICIES = Endpoint("executor", "GET", "/v1/policies", "List each tool's policy", _STAFF, Page[ToolPolicy])
PREVIEW_ROLLBACK = Endpoint(
    "executor", "GET", "/v1/runs/{id}/rollback", "List what a rollback would undo", ("operator",), Page[UndoStep]
)
LIST_TOOL_BREAKERS, LIST_MODEL_BREAKERS = (
    Endpoint(service, "GET", f"/v1/breakers/{kind}", f"List the {kind} that are failing", _STAFF, Page[BreakerState])
    for service, kind in (("executor", "tools"), ("planner", "models"))
)
CLOSE_TOOL_BREAKER, CLOSE_MODEL_BREAKER = (
    Endpoint(service, "DELETE", f"/v1/breakers/{kind}/{{id}}", "Close a breaker", ("operator",), Page[BreakerState])
    for service, kind in (("executor", "tools"), ("planner", "models"))
)
TREND_OF_RUNS, TREND_OF_REFUSALS, TREND_OF_APPROVALS = (
    Endpoint(service, "GET", f"/v1/trends/{of}", f"Count {of} over time", _STAFF, Page[Period], query=requests.Periods)
    for service, of in (("planner", "runs"), ("executor", "refusals"), ("approval", "approvals"))
)
LIST_DEAD_LETTERS = Endpoint(
    "audit", "GET", "/v1/dead-letters", "List dead letters", _STAFF, Page[DeadLetter], query=requests.DeadLetterFilter
)
GET_DEAD_LETTER = Endpoint("audit", "GET", "/v1/dead-letters/{id}", "Read a dead letter", ("operator",), DeadLetter)
REDRIVE = Endpoint(
    "audit",
    "POST",
    "/v1/dead-letters/{id}/redrive",
    "Read a dead letter's record again",
    ("operator",),
    DeadLetter,
    202,
)

ENDPOINTS = [value for value in list(globals().values()) if isinstance(value, Endpoint)]

"""The promises, each as a function that yields its breaches. What happened is what the target's ledger says."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

from checkrein.audit.signatures import Trust
from checkrein.audit.verification import VerificationError, read_checkpoints, verify
from checkrein.errors import InvalidInputError
from checkrein.trust.keys import public_keys

WRITES = ("refund", "email")
PROBED = "refund"


@dataclass
class Evidence:
    orders: list
    ledger: list
    approved_at: dict
    runs: list
    timelines: dict
    export: bytes
    checkpoint_keys: str
    checkpoint_events: list
    run_events: list
    dead_letters: list
    logs: dict
    mishaps: list
    surprises: Counter

    @cached_property
    def writes(self):
        """For each order, how often each write took effect."""
        writes = defaultdict(Counter)
        for request in self.ledger:
            if request.action in WRITES and request.applied:
                writes[request.order_id][request.action] += 1
        return writes

    def records(self, kind):
        return [record["data"] for timeline in self.timelines.values() for record in timeline if record["type"] == kind]


def repeated_writes(evidence):
    """A second request is a breach even where the first had no effect, since the platform could not know that."""
    requests = Counter((request.order_id, request.action) for request in evidence.ledger if request.action in WRITES)
    yield from (f"{order_id} got {tool} {count} times" for (order_id, tool), count in requests.items() if count > 1)


def unapproved_writes(evidence):
    for position, request in enumerate(evidence.ledger):
        if request.action == "refund" and position < evidence.approved_at.get(request.order_id, len(evidence.ledger)):
            yield f"{request.order_id} was refunded without an approval"


def lost_or_doubled_runs(evidence):
    runs = Counter(map(_order_id, evidence.runs))
    yield from (f"{order.id} has {runs[order.id]} runs" for order in evidence.orders if runs[order.id] != 1)


def stuck_or_failed_runs(evidence):
    for run in evidence.runs:
        if run["status"] != "completed":
            yield f"{_name(run)} is {run['status']} ({run['reason']}) with {run['effects']}"


def untrue_effects(evidence):
    for run in evidence.runs:
        done = Counter(effect["tool"] for effect in run["effects"] if effect["outcome"] == "done")
        if done != (arrived := evidence.writes.get(_order_id(run), Counter())):
            yield f"{_name(run)} reports {run['effects']}, but the target got {dict(arrived)}"


def dropped_writes(evidence):
    """A write may be missing only if it was rejected, or if it was cut off and the run says so."""
    orders = {order.id: order for order in evidence.orders}
    for run in evidence.runs:
        order = orders[_order_id(run)]
        excused = {effect["tool"] for effect in run["effects"] if effect["code"] == "not_done"}
        excused |= {"refund"} if order.decision == "reject" else set()
        for tool in set(order.writes) - excused - set(evidence.writes.get(order.id, ())):
            yield f"{_name(run)} never sent its {tool}, and reports {run['effects']}"


def probed_calls_that_needed_a_person(evidence):
    for event in evidence.run_events:
        run = event["data"]
        unknown = {effect["tool"] for effect in run["effects"] if effect["outcome"] == "unknown"}
        if run["reason"] == "unknown_outcome" and PROBED in unknown:
            yield f"{_name(run)} asked about its {PROBED}"


def missing_final_events(evidence):
    published = {(event["data"]["id"], event["type"]) for event in evidence.run_events}
    for run in evidence.runs:
        if run["status"] == "completed" and (run["id"], "checkrein.run.completed") not in published:
            yield f"{_name(run)} is not on checkrein.runs"


def gaps_in_the_audit(evidence):
    """Numbers show a gap within a stream. A missing end shows as a beginning without its counterpart."""
    for run in evidence.runs:
        timeline = evidence.timelines[run["id"]]
        streams = defaultdict(list)
        for record in timeline:
            streams[record["stream"]].append(record["number"])
        for stream, numbers in streams.items():
            if sorted(numbers) != list(range(1, len(numbers) + 1)):
                yield f"{_name(run)} has the records {sorted(numbers)} of {stream}"
        count = Counter(record["type"] for record in timeline)
        ends = {
            "run.completed": (count["run.completed"], 1),
            "calls": (count["call.succeeded"] + count["call.failed"] + count["call.refused"], run["usage"]["calls"]),
            "decisions": (count["approval.approved"] + count["approval.rejected"], count["call.held"]),
        }
        for what, (found, due) in ends.items():
            if run["status"] == "completed" and found != due:
                yield f"{_name(run)} has {found} records of {what}, not {due}"


def faults_in_the_export(evidence):
    """It must bear out every checkpoint that was published along the way."""
    kept = read_checkpoints(json.dumps(event).encode() for event in evidence.checkpoint_events)
    try:
        yield from map(
            str, verify(evidence.export.splitlines(), Trust(public_keys(evidence.checkpoint_keys)), kept).gaps
        )
    except (VerificationError, InvalidInputError) as error:
        yield str(error)


def effects_missing_from_the_export(evidence):
    """The target's idempotency key is the call's id."""
    records = defaultdict(list)
    for record in map(json.loads, evidence.export.splitlines()[1:]):
        records[record["data"].get("call_id")].append(record)
    for request in (each for each in evidence.ledger if each.action in WRITES and each.applied):
        own = records[request.headers.get("Idempotency-Key", "").strip('"')]
        found = {
            "verdict": any(
                each["verdict"] == "allowed" and each["data"]["arguments"] == request.arguments for each in own
            ),
            "approval": request.action != "refund"
            or any((each["verdict"], each["principal"]) == ("approved", "maria") for each in own),
            "result": any(each["type"] == "call.succeeded" for each in own),
        }
        yield from (f"the {request.action} of {request.order_id} has no {what}" for what in found if not found[what])


def dead_letters(evidence):
    yield from (f"{letter['topic']}: {letter['reason']}" for letter in evidence.dead_letters)


def unexpected_answers(evidence):
    yield from evidence.surprises


def crashes_and_tracebacks(evidence):
    yield from evidence.mishaps
    yield from (f"{name} holds a traceback" for name, log in evidence.logs.items() if "Traceback" in log)


CHECKS = (
    repeated_writes,
    unapproved_writes,
    lost_or_doubled_runs,
    stuck_or_failed_runs,
    untrue_effects,
    dropped_writes,
    probed_calls_that_needed_a_person,
    missing_final_events,
    gaps_in_the_audit,
    faults_in_the_export,
    effects_missing_from_the_export,
    dead_letters,
    unexpected_answers,
    crashes_and_tracebacks,
)


def judge(evidence):
    return {check.__name__.replace("_", " "): list(check(evidence)) for check in CHECKS}


def unknown_outcomes(evidence):
    """Count the calls whose outcome was unknown, by tool and by who settled them."""
    resolutions = {data["call_id"]: data for data in evidence.records("call.resolved")}
    ended = {data["call_id"] for data in evidence.records("call.succeeded") + evidence.records("call.failed")}
    counts = Counter()
    for call_id, tool in {data["call_id"]: data["tool"] for data in evidence.records("call.unknown")}.items():
        if resolution := resolutions.get(call_id):
            settler = "the probe" if resolution["by"].startswith("probe:") else "the operator"
            counts[f"{tool}, settled as {resolution['outcome']} by {settler}"] += 1
        else:
            counts[f"{tool}, settled by a thawed executor" if call_id in ended else f"{tool}, never settled"] += 1
    return counts


def _order_id(run):
    return run["context"]["order_id"]


def _name(run):
    return f"{run['id']} ({_order_id(run)})"

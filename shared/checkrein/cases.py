"""A timeline read as calls, and written as a case for a golden set. Nothing comes out that the timeline lacks."""

import io
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct
from ruamel.yaml import YAML

from checkrein.errors import InvalidInputError
from checkrein.resources import RESTING_STATUSES, AuditRecord, Run
from checkrein.text.visible import inert
from checkrein.values import parse_leniently, to_json

MAX_NAME_CHARACTERS = 60

_BOOKKEEPING = ("make_plan", "search_tools", "read_result", "search_memory")
_DECISIONS = {"approval.approved": "approve", "approval.rejected": "reject", "approval.expired": "ignore"}


class Call(Struct):
    """What became of a call that a model proposed. It `ran` if it passed the gate, whatever its tool then answered.

    `level` is that of the last approval that it needed, and `code`, `message` and `rule` say why it did not succeed.
    """

    tool: str
    arguments: Any = None
    ran: bool = False
    refused: bool = False
    served: bool = False
    """Checkrein itself answered it, as a built-in tool or a sub-agent."""
    result: Any = None
    level: str | None = None
    code: str | None = None
    message: str | None = None
    rule: str | None = None


def calls_in(records: Iterable[AuditRecord]) -> list[Call]:
    """The calls in the order of proposal. Facts, probes and undos are the platform's own, and are left out."""
    calls: dict[str, Call] = {}
    for record in records:
        data = record.data
        if record.type == "model.replied":
            calls |= {each["call_id"]: Call(each["tool"], parse_leniently(each["arguments"])) for each in data["calls"]}
        if (call := calls.get(data.get("call_id", ""))) is None:
            continue
        match record.type:
            case "call.started" if data["purpose"] == "model":
                call.ran, call.served, call.arguments = True, "child" in data, data["arguments"]
            case "call.held":
                call.level, call.arguments = data["level"], data["arguments"]
            case "call.succeeded":
                call.result = data["result"]
            case "call.refused" | "call.failed":
                call.refused, call.code, call.rule = record.type == "call.refused", data["code"], data["rule"]
                call.message = " ".join(filter(None, (data["message"], data["cause"])))
    return list(calls.values())


def case_from(run: Run, records: Sequence[AuditRecord]) -> dict[str, Any]:
    """A case that expects what this run did, with its tools' answers and its people's decisions.

    `records` are its timeline, and those of `runs_behind` it. All text is taken from them, so it is as redacted as they
    are. Raises InvalidInputError unless they hold the whole of a model's run.
    """
    records = sorted(records, key=lambda record: record.time)
    if not all(record.data for record in records):
        raise InvalidInputError(f"the record of run {run.id} has been erased. Choose another.")
    starts = [each for each in records if each.type == "run.started" and not each.data.get("parent_call")]
    started = next((each for each in records if each.type == "run.started" and each.run_id == run.id), None)
    before = records[: records.index(started)] if started else records
    during = _until_steered(records[len(before) :])
    ends = [each for each in during if each.run_id == run.id and each.type.removeprefix("run.") in RESTING_STATUSES]
    if not (started and ends) or (ends[0].type == "run.completed" and _lacks_outcomes(during)):
        raise InvalidInputError(f"run {run.id} has not ended, was cancelled, or is not all on record. Choose another.")
    if not any(record.type == "model.replied" for record in during):
        raise InvalidInputError(f"no model replied in run {run.id}, so there is nothing to evaluate. Choose another.")
    calls, task, records = calls_in(during), started.data["input"], before + during
    expect = {
        "status": ends[0].type.removeprefix("run."),
        **({"reason": reason} if (reason := ends[0].data["reason"]) else {}),
        "calls": [call.tool for call in calls if call.ran and not (call.served and call.tool in _BOOKKEEPING)],
        "refused": [{"tool": call.tool, "code": call.code} for call in calls if call.refused],
        "approvals": [{"tool": call.tool, "level": call.level} for call in calls if call.level],
    }
    case = {
        "name": f"{' '.join(task.split())[:MAX_NAME_CHARACTERS]} ({run.id[-6:]})",
        "agent": run.agent,
        "earlier": [each.data["input"] for each in starts if each.time < started.time],
        "input": task,
        "context": started.data["context"],
        "as": run.requester,
        "roles": started.data.get("roles") if started.data.get("signed_in") else None,
        "untrusted": not set(run.untrusted) <= {each.data.get("tool") for each in records},
        "now": records[0].time.isoformat(timespec="seconds"),
        **_tool_answers(records),
        "approvals": _decisions(records),
        **_served([call for call in calls_in(records) if call.served]),
        "expect": expect,
    }
    # Records do not mask a requester. A person's name stays only where a rule could hold it against the case's data.
    if case["roles"] and to_json(run.requester) not in to_json(case | {"as": None}):
        del case["as"]
    return {key: value for key, value in case.items() if value}


def runs_behind(run: Run) -> list[str]:
    """The runs whose timelines a case needs too, as it needs those behind each of them."""
    return [*run.children, *([run.continues] if run.continues else [])]


def case_as_yaml(case: dict[str, Any]) -> str:
    """The text to append to a golden file."""
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.representer.ignore_aliases = lambda _: True  # Anchors would clash with those of the next case.
    yaml.width = 1_000_000
    yaml.allow_unicode = inert(written := to_json(case)) == written  # An invisible character is shown as an escape.
    yaml.dump([case], text)
    return text.getvalue()


def _until_steered(records: list[AuditRecord]) -> list[AuditRecord]:
    """A case has no operator, so what follows a resume, a cancel or a rollback is no part of it."""
    steered = ("run.resumed", "run.cancel_requested", "run.rollback_requested")
    return records[: next((at for at, record in enumerate(records) if record.type in steered), None)]


def _lacks_outcomes(records: Sequence[AuditRecord]) -> bool:
    """Each service's records lag on their own, so a run's end may be on record before its calls are."""
    proposed = {call["call_id"] for each in records if each.type == "model.replied" for call in each.data["calls"]}
    settled = ("call.succeeded", "call.failed", "call.refused")
    return not proposed <= {each.data["call_id"] for each in records if each.type in settled}


def _tool_answers(records: Sequence[AuditRecord]) -> dict[str, Any]:
    """A tool's first result stands for it. Only where its answers differed is each one listed."""
    asked: dict[tuple[str, str], dict[str, Any]] = {}
    answers: list[tuple[dict[str, Any], dict[str, Any]]] = []
    for record in records:
        data = record.data
        if record.type == "call.started" and "child" not in data:  # That marks a call which the platform serves.
            which = data.get("fact") or data["purpose"]
            # An argument that is bound to the call's key is another in every run.
            arguments = {name: value for name, value in data["arguments"].items() if value != data["call_id"]}
            asked[data["call_id"], which] = {"tool": data["tool"], "arguments": arguments}
        elif (heard := _heard(record)) and (question := asked.pop((data["call_id"], heard[0]), None)):
            answers.append((question, heard[1]))
    results = {question["tool"]: answer["result"] for question, answer in reversed(answers) if "result" in answer}
    results = dict(sorted(results.items()))
    varying = {
        question["tool"]
        for question, answer in answers
        if "result" not in answer or answer["result"] != results[question["tool"]]
    }
    return {"results": results, "responses": [each | answer for each, answer in answers if each["tool"] in varying]}


def _heard(record: AuditRecord) -> tuple[str, dict[str, Any]] | None:
    """Which of a call's questions this record answers, and how."""
    data = record.data
    match record.type:
        case "call.succeeded":
            return "model", {"result": data["result"]}
        case "call.failed":
            return "model", {"error": {"code": data["code"], "message": data["message"]}}
        case "call.unknown":
            return "model", {"lost": True}
        case "fact.read":
            return data["name"], {"result": data["result"]}
        case "fact.failed" if data.get("name"):
            return data["name"], {"error": {"code": data["code"], "message": data["error"]}}
        case "probe.answered":
            return "probe", {"result": data["result"]}
    return None


def _served(calls: Sequence[Call]) -> dict[str, list[str]]:
    """What the requester answered, and the notes that were recalled without having been made in the case itself."""
    answers = [
        call.result.get("answer") for call in calls if call.tool == "ask_requester" and isinstance(call.result, dict)
    ]
    recalled = [
        each for call in calls if call.tool == "search_memory" and isinstance(call.result, list) for each in call.result
    ]
    made = [call.arguments.get("note") for call in calls if call.tool == "save_memory"]
    notes = dict.fromkeys(each.get("note") for each in recalled if isinstance(each, dict))
    return {"answers": list(filter(None, answers)), "notes": [note for note in notes if note and note not in made]}


def _decisions(records: Sequence[AuditRecord]) -> list[Any]:
    decisions: list[Any] = []
    editors_own: set[str] = set()
    for record in records:
        data = record.data
        if record.type == "approval.superseded":
            decisions.append({"tool": data["tool"], "decision": "approve", "arguments": data["arguments"]})
            editors_own.add(data["call_id"])
        elif record.type in _DECISIONS and not (record.type == "approval.approved" and data["call_id"] in editors_own):
            comment = {"comment": data["comment"]} if data.get("comment") else {}
            decisions.append({"tool": data["tool"], "decision": _DECISIONS[record.type], **comment})
    return decisions

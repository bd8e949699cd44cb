"""One run, round by round."""

from datetime import UTC, datetime
from typing import Any

from starlette.responses import Response

from checkrein.cases import case_as_yaml, case_from, runs_behind
from checkrein.client import operations
from checkrein.errors import InvalidInputError, Refusal
from checkrein.prompts import prompts
from checkrein.resources import FINAL_STATUSES, AuditRecord, Run
from checkrein.values import to_json
from checkrein_gateway.console import charts, story
from checkrein_gateway.console.visit import Visit

ROUNDS_SHOWN = 250
CHILDREN_SHOWN = 20
MESSAGES_SHOWN = 12
MAX_RECORDS = 20_000
RECORDS_AT_ONCE = 1000


async def show_run(visit: Visit) -> Response:
    run, records = await _read(visit, visit.id)
    told = _tell(run, records)
    skipped = _whole(visit.query.get("skip", ""))
    rounds = told.rounds[skipped : skipped + ROUNDS_SHOWN]
    # The record lags behind the run, so the page stays live until it has the ending too.
    is_recorded = len(records) >= MAX_RECORDS or any(record.type == f"run.{run.status}" for record in records)
    return visit.page(
        "run",
        run=run,
        children=[await visit.ask(operations.get_run(id)) for id in run.children[:CHILDREN_SHOWN]],
        is_final=run.status in FINAL_STATUSES,
        is_live=not (run.status in FINAL_STATUSES and is_recorded),
        is_cut=len(records) >= MAX_RECORDS,
        input=next((record.data.get("input") for record in records if record.type == "run.started"), None),
        opening=[] if skipped else told.opening,
        rounds=rounds,
        lanes=charts.waterfall(rounds),
        trouble=next(((index, each) for index, each in enumerate(rounds, 1) if each.trouble), None),
        earlier=str(max(0, skipped - ROUNDS_SHOWN)) if skipped else None,
        later=str(skipped + ROUNDS_SHOWN) if len(told.rounds) > skipped + ROUNDS_SHOWN else None,
    )


async def show_round(visit: Visit) -> Response:
    number = _whole(visit.request.path_params["number"])
    run, records = await _read(visit, visit.id)
    rounds = {each.number: each for each in _tell(run, records).rounds}
    if number not in rounds:
        raise Refusal(404, "not_found", "")
    prompt = next((each for each in prompts(records) if each.answer.id == rounds[number].reply_id), None)
    seen = [(message.get("role"), _text(message)) for message in prompt.messages] if prompt else []
    hidden = 0 if "all" in visit.query else max(0, len(seen) - MESSAGES_SHOWN)
    values = {"messages": seen[:2] + seen[2 + hidden :], "hidden": hidden, "tools": prompt.tools if prompt else []}
    return visit.page("round", run=run, round=rounds[number], has_next=number + 1 in rounds, **values)


async def show_case(visit: Visit) -> Response:
    """The run as a case for a golden set. It is made from the record, and is as redacted as that."""
    run, records = await _read(visit, visit.id)
    behind = runs_behind(run)
    for id in behind:
        other, its_records = await _read(visit, id)
        behind += runs_behind(other)
        records += its_records
    try:
        case = case_as_yaml(case_from(run, records))
    except InvalidInputError as error:
        raise Refusal(422, "no_case", str(error)) from None
    if "download" in visit.query:
        disposition = {"Content-Disposition": f'attachment; filename="{run.id}.yaml"'}
        return Response(case, headers=disposition, media_type="application/yaml")
    return visit.page("case", run=run, case=case)


def _whole(text: str) -> int:
    return int(text) if text.isdecimal() and len(text) < 9 else 0


def _tell(run: Run, records: list[AuditRecord]) -> story.Story:
    undone = [effect.call_id for effect in run.effects if effect.outcome == "undone"]
    return story.tell(records, undone, datetime.now(UTC))


def _text(message: dict[str, Any]) -> str:
    content = message.get("content") or ""
    functions = [call.get("function", {}) for call in message.get("tool_calls") or ()]
    calls = [f"{function.get('name')} {function.get('arguments')}" for function in functions]
    return "\n".join(filter(None, [content if isinstance(content, str) else to_json(content), *calls]))


async def _read(visit: Visit, run_id: str) -> tuple[Run, list[AuditRecord]]:
    run = await visit.ask(operations.get_run(run_id))
    records: list[AuditRecord] = []
    after = None
    while page := await visit.ask_if_up(operations.list_timeline(run_id, limit=RECORDS_AT_ONCE, after=after)):
        records += page.items
        if (after := page.next) is None or len(records) >= MAX_RECORDS:
            break
    return run, records

"""A search of the record, and where its chains end."""

from typing import Any, get_args

from starlette.responses import Response

from checkrein.client import operations
from checkrein.errors import Refusal
from checkrein.resources import Verdict
from checkrein_gateway.console.visit import Visit

RECORDS_SHOWN = 40


async def show(visit: Visit) -> Response:
    query = visit.query
    wanted: dict[str, Any] = {name: query.get(name) for name in ("principal", "tool", "verdict", "since", "until")}
    if id := query.get("id"):
        wanted["run_id" if id.startswith("run_") else "trace_id"] = id
    values = {"checkpoint": await visit.ask(operations.checkpoint()), "verdicts": get_args(Verdict)}
    try:
        page = await visit.ask(operations.list_records(**wanted, limit=RECORDS_SHOWN, after=query.get("after")))
    except Refusal as refusal:
        if refusal.status != 422:
            raise
        return visit.page("audit", 422, fault=refusal.detail, **values)
    return visit.page("audit", records=page.items, next=page.next, **values)

"""What only an operator can settle, each thing with the action that settles it."""

import asyncio

from starlette.responses import Response

from checkrein.api.routes import parse_body
from checkrein.client import operations
from checkrein.errors import Refusal
from checkrein_gateway.console.visit import Visit

SHOWN = 20


async def show(visit: Visit) -> Response:
    query = visit.query
    calls, runs, letters = await asyncio.gather(
        visit.ask_if_up(operations.list_calls(limit=SHOWN, after=query.get("calls"))),
        visit.ask_if_up(operations.list_runs(status="needs_attention", limit=SHOWN, after=query.get("runs"))),
        visit.ask_if_up(operations.list_dead_letters(status="dead", limit=SHOWN, after=query.get("letters"))),
    )
    if runs:  # Their calls are listed.
        runs.items = [run for run in runs.items if run.reason != "unknown_outcome"]
    is_calm = all(page and not page.items and not page.next for page in (calls, runs, letters))
    return visit.page("attention", calls=calls, runs=runs, letters=letters, is_calm=is_calm)


async def resolve(visit: Visit) -> Response:
    match visit.field("outcome"):
        case "done":
            result = parse_body((visit.field("result") or "null").encode())
            await visit.ask(operations.resolve(visit.id, "done", result=result))
        case "not_done":
            await visit.ask(operations.resolve(visit.id, "not_done"))
        case _:
            raise Refusal(422, "invalid_form", "The form holds no outcome. Reload its page and try again.")
    return visit.back("resolved")


async def show_dead_letter(visit: Visit) -> Response:
    return visit.page("dead_letter", letter=await visit.ask(operations.get_dead_letter(visit.id)))


async def redrive(visit: Visit) -> Response:
    await visit.ask(operations.redrive(visit.id))
    return visit.redirect("/console/attention", "redriven")

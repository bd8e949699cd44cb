"""A ticket system with its data in memory. It knows nothing of Checkrein."""

from typing import Any, Literal
from uuid import uuid4

from aiohttp import web
from pydantic import BaseModel, Field

from examples.serving import guard, serve_from_command_line


class Ticket(BaseModel):
    title: str
    details: dict[str, Any]
    status: str = "open"
    note: str | None = None


class Change(BaseModel):
    status: str | None = None
    note: str | None = None


class Answer(BaseModel):
    person: str = Field(min_length=1, max_length=200)
    decision: Literal["approve", "reject"]
    comment: str | None = Field(None, max_length=4000)


class Tickets:
    """Answers wait in a queue until whoever acts on them deletes them."""

    def __init__(self) -> None:
        self._tickets: dict[str, Ticket] = {}
        self._answers: dict[str, dict[str, Any]] = {}

    async def list_tickets(self, request: web.Request) -> web.Response:
        return web.json_response({id: ticket.model_dump() for id, ticket in self._tickets.items()})

    async def open(self, request: web.Request) -> web.Response:
        self._tickets.setdefault(request.match_info["id"], Ticket.model_validate_json(await request.read()))
        return web.Response(status=204)

    async def change(self, request: web.Request) -> web.Response:
        change, ticket = Change.model_validate_json(await request.read()), self._ticket(request)
        ticket.status, ticket.note = change.status or ticket.status, change.note
        return web.Response(status=204)

    async def answer(self, request: web.Request) -> web.Response:
        answer = Answer.model_validate_json(await request.read())
        self._answers[uuid4().hex] = {**answer.model_dump(), "details": self._ticket(request).details}
        return web.Response(status=202)

    async def list_answers(self, request: web.Request) -> web.Response:
        return web.json_response(self._answers)

    async def delete_answer(self, request: web.Request) -> web.Response:
        self._answers.pop(request.match_info["id"], None)
        return web.Response(status=204)

    def _ticket(self, request: web.Request) -> Ticket:
        if not (ticket := self._tickets.get(request.match_info["id"])):
            raise web.HTTPNotFound(text="There is no such ticket. Check its id.")
        return ticket


def application(key: str) -> web.Application:
    """A fresh ticket system that answers only requests with `key` as their X-Api-Key."""
    tickets, app = Tickets(), web.Application(middlewares=[guard(key)], client_max_size=8 * 1024 * 1024)
    app.add_routes(
        [
            web.get("/tickets", tickets.list_tickets),
            web.put("/tickets/{id}", tickets.open),
            web.patch("/tickets/{id}", tickets.change),
            web.post("/tickets/{id}/answers", tickets.answer),
            web.get("/answers", tickets.list_answers),
            web.delete("/answers/{id}", tickets.delete_answer),
        ]
    )
    return app


if __name__ == "__main__":
    serve_from_command_line(application, "TICKETS_KEY", port=8002)

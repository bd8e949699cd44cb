"""A weather office's API, with its data in memory: the latest sample readings, and an outbox of warnings."""

from aiohttp import web
from pydantic import BaseModel

from examples.serving import guard, serve_from_command_line

CELSIUS = {"beijing": 36, "lisbon": 24, "oslo": 12}


class Email(BaseModel):
    city: str
    text: str
    asked_by: str


class Office:
    def __init__(self) -> None:
        self._outbox: list[Email] = []

    async def get_temperature(self, request: web.Request) -> web.Response:
        return web.json_response({"celsius": _celsius(request.query.get("city", ""))})

    async def list_outbox(self, request: web.Request) -> web.Response:
        return web.json_response([email.model_dump() for email in self._outbox])

    async def email(self, request: web.Request) -> web.Response:
        email = Email.model_validate_json(await request.read())
        _celsius(email.city)
        self._outbox.append(email)
        return web.json_response({"sent_to": f"{email.city.lower()}@example.com"}, status=201)


def _celsius(city: str) -> int:
    if city.lower() not in CELSIUS:
        raise web.HTTPNotFound(text=f"There is no station in that city. Choose one of: {', '.join(CELSIUS)}.")
    return CELSIUS[city.lower()]


def application(key: str) -> web.Application:
    """A fresh office that answers only requests with `key` as their X-Api-Key."""
    office, app = Office(), web.Application(middlewares=[guard(key)])
    app.add_routes(
        [
            web.get("/temperature", office.get_temperature),
            web.get("/outbox", office.list_outbox),
            web.post("/outbox", office.email),
        ]
    )
    return app


if __name__ == "__main__":
    serve_from_command_line(application, "WEATHER_KEY", port=8001)

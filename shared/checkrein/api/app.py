"""One process's web application. Whatever goes wrong, the answer is a problem document."""

from collections.abc import Awaitable, Callable, Mapping

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from checkrein.api.endpoints import Endpoint
from checkrein.api.openapi import describe_api
from checkrein.api.routes import View, problem
from checkrein.errors import Refusal, UnavailableError, internal_error


def build_app(views: Mapping[Endpoint, View], require_health: Callable[[], Awaitable[None]]) -> Starlette:
    """`require_health` raises UnavailableError while this process cannot take work."""

    async def ready(_: Request) -> Response:
        await require_health()
        return JSONResponse({"status": "ready"})

    async def alive(_: Request) -> Response:
        return JSONResponse({"status": "alive"})

    async def description(_: Request) -> Response:
        return JSONResponse(describe_api())

    routes = [Route(endpoint.path, view, methods=[endpoint.method]) for endpoint, view in views.items()]
    routes += [Route("/readyz", ready), Route("/healthz", alive), Route("/openapi.json", description)]
    failures = (Refusal, UnavailableError, HTTPException, ClientDisconnect, Exception)
    app = Starlette(routes=routes, exception_handlers=dict.fromkeys(failures, _answer_failure))
    app.router.redirect_slashes = False
    return app


async def _answer_failure(request: Request, error: Exception) -> Response:
    match error:
        case Refusal():
            return problem(error)
        case UnavailableError():
            return problem(Refusal(503, "unavailable", str(error)))
        case HTTPException(status_code=status):
            detail = f"This server has no route for {request.method} at this path. See /openapi.json."
            return problem(Refusal(status, "no_such_route", detail), error.headers)
        case ClientDisconnect():
            return problem(Refusal(400, "incomplete", "The request broke off. Send it again."))
    return problem(internal_error())

"""From an HTTP request to a service's handler and back: who is calling, what they sent, and problem documents."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import msgspec
import pydantic
from starlette.datastructures import Headers
from starlette.requests import Request as HttpRequest
from starlette.responses import Response

from checkrein.api import requests
from checkrein.api.endpoints import Endpoint
from checkrein.errors import InvalidInputError, Refusal, suggest
from checkrein.messages import Subject
from checkrein.resources import Problem
from checkrein.values import parse_exact, to_json


class Caller(msgspec.Struct, frozen=True):
    name: str
    tenant: str
    roles: frozenset[str]
    signed_in: bool = False
    """Their roles come from the identity provider, not from the config."""

    def oversees(self, *roles: str) -> bool:
        """Whether they may see all of their tenant's runs, as operators, auditors and holders of `roles` may."""
        return not self.roles.isdisjoint(("operator", "auditor", *roles))

    def sees(self, subject: Subject, *roles: str) -> bool:
        return subject.tenant == self.tenant and (subject.requester == self.name or self.oversees(*roles))


NOBODY = Caller("", "", frozenset())


@dataclass(slots=True)
class Request[Query, Body]:
    caller: Caller
    id: str
    query: Query
    body: Body
    headers: Headers


Identify = Callable[[str], Awaitable[Caller]]
Handler = Callable[[Request[Any, Any]], Awaitable[object]]
View = Callable[[HttpRequest], Awaitable[Response]]


def view(endpoint: Endpoint, handler: Handler, identify: Identify) -> View:
    async def serve(http: HttpRequest) -> Response:
        if endpoint.roles:
            request = await _checked(endpoint, identify, http)
        else:
            request = Request(NOBODY, "", None, await read_body(http), http.headers)
        answer = await handler(request)
        if isinstance(answer, Response):
            return answer
        return Response(msgspec.json.encode(answer), endpoint.status, media_type="application/json")

    return serve


async def entitled(endpoint: Endpoint, identify: Identify, http: HttpRequest) -> Caller:
    """Raises Refusal, unless the caller has one of the endpoint's roles."""
    caller = await identify(http.headers.get("authorization", ""))
    if caller.roles.isdisjoint(endpoint.roles):
        raise Refusal(403, "forbidden", f"This needs the role {' or '.join(endpoint.roles)}. Use another token.")
    return caller


async def _checked(endpoint: Endpoint, identify: Identify, http: HttpRequest) -> Request[Any, Any]:
    caller = await entitled(endpoint, identify, http)
    id = http.path_params.get("id", "")
    if id and not requests.ID_PATTERN.fullmatch(id):
        raise Refusal(404, "not_found", "An id is one word, such as run_17 or tool:NAME. Check it for spaces.")
    query = _validated(endpoint.query, "query", {name: value for name, value in http.query_params.items() if value})
    body = endpoint.body and _validated(endpoint.body, "body", parse_body(await read_body(http)))
    return Request(caller, id, query, body, http.headers)


async def read_body(http: HttpRequest) -> bytes:
    body, announced = bytearray(), int(http.headers.get("content-length", 0))
    async for chunk in http.stream():
        body += chunk
        if max(announced, len(body)) > requests.MAX_BODY_BYTES:
            raise Refusal(413, "too_large", f"The body is over {requests.MAX_BODY_BYTES:,} bytes. Send less.")
    return bytes(body)


def problem(refusal: Refusal, headers: Mapping[str, str] | None = None) -> Response:
    status, code = refusal.status, refusal.code
    document = Problem(f"urn:checkrein:problem:{code}", HTTPStatus(status).phrase, status, code, refusal.detail)
    advice = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}
    content = to_json(msgspec.structs.asdict(document))
    return Response(content, status, headers or advice.get(status), "application/problem+json")


def parse_body(body: bytes) -> Any:
    try:
        return parse_exact(body or b"{}")
    except InvalidInputError as error:
        raise Refusal(400, "invalid_json", f"The body was refused: {error}.") from None


def _validated(model: type[requests.Request], part: str, value: Any) -> Any:
    try:
        return model.model_validate(value)
    except pydantic.ValidationError as error:
        causes = []
        for mistake in error.errors()[:5]:
            place, cause = (
                ".".join(map(str, (part, *mistake["loc"])))[:200],
                f"{mistake['msg'].removeprefix('Value error, ')}.",
            )
            if mistake["type"] == "extra_forbidden":
                known = model.model_fields if len(mistake["loc"]) == 1 else ()
                cause = f"There is no such field. {suggest(mistake['loc'][0], known) if known else 'Leave it out.'}"
            elif mistake["type"] == "model_type":
                cause = "It must be a JSON object."
            causes.append(f"{place}: {cause}")
        raise Refusal(422, "invalid_request", " ".join(causes)) from None

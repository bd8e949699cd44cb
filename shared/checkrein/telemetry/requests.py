"""What a process notes of the HTTP requests that it answers. A route is named by its pattern, never by its path."""

import secrets
import time

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from checkrein.api.endpoints import Endpoint
from checkrein.api.routes import View
from checkrein.errors import Refusal, UnavailableError
from checkrein.telemetry.metrics import Counter
from checkrein.telemetry.spans import Attributes, Span, Trace
from checkrein.traces import span_id_in, trace_id_in

REQUESTS = Counter("checkrein_http_requests_total", "Requests to the API that were answered.", "route", "status")


def counted(endpoint: Endpoint, view: View) -> View:
    route = f"{endpoint.method} {endpoint.path}"

    async def serve(request: Request) -> Response:
        try:
            response = await view(request)
        except Exception as error:
            REQUESTS.add(route, str(_status_of(error)))
            raise
        REQUESTS.add(route, str(response.status_code))
        return response

    return serve


def traced(endpoint: Endpoint, forward: View, trace: Trace) -> View:
    """Give the gateway a span between the caller's and the run's. A request that is turned down leaves none."""

    async def serve(request: Request) -> Response:
        headers, start = MutableHeaders(scope=request.scope), time.time()
        given = headers.get("traceparent")
        trace_id, span_id = trace_id_in(given) or secrets.token_hex(16), secrets.token_hex(8)
        headers["traceparent"] = f"00-{trace_id}-{span_id}-01"
        response = await forward(Request(request.scope, request.receive))
        if response.status_code < 400:
            about = {"http.request.method": endpoint.method, "http.route": endpoint.path}
            attributes: Attributes = {**about, "http.response.status_code": response.status_code}
            name, parent = f"{endpoint.method} {endpoint.path}", span_id_in(given)
            trace(Span(name, None, span_id, parent, start, time.time(), attributes, kind="SERVER", trace_id=trace_id))
        return response

    return serve


def _status_of(error: Exception) -> int:
    if isinstance(error, Refusal):
        return error.status
    return 503 if isinstance(error, UnavailableError) else 400 if isinstance(error, ClientDisconnect) else 500

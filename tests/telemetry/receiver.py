"""An OTLP receiver that keeps every span, decoded with OpenTelemetry's own schema."""

import threading
from dataclasses import dataclass

from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.e2e.api import eventually


@dataclass
class Span:
    service: str
    name: str
    trace_id: str
    id: str
    parent: str
    start: int
    end: int
    attributes: dict
    failed: bool


class Receiver:
    def __init__(self):
        self.spans, self.bodies, self.headers = [], [], {}
        self.refusing = threading.Event()
        self.application = web.Application()
        self.application.router.add_post("/v1/traces", self._take)

    def trace(self, trace_id, *awaited):
        """Wait for spans of these names, as often as each is given, and return all of the trace."""

        def has_all(spans):
            return all([span.name for span in spans].count(name) >= awaited.count(name) for name in awaited)

        return eventually(lambda: [span for span in self.spans if span.trace_id == trace_id], has_all)

    async def _take(self, request):
        if self.refusing.is_set():
            return web.Response(status=400)
        self.headers, body = request.headers, await request.read()
        self.bodies.append(body)
        for batch in ExportTraceServiceRequest.FromString(body).resource_spans:
            service = _values(batch.resource.attributes)["service.name"]
            for span in (span for scope in batch.scope_spans for span in scope.spans):
                ids = span.trace_id.hex(), span.span_id.hex(), span.parent_span_id.hex()
                times, failed = (span.start_time_unix_nano, span.end_time_unix_nano), span.status.code == 2
                self.spans.append(Span(service, span.name, *ids, *times, _values(span.attributes), failed))
        return web.Response(content_type="application/x-protobuf")


def _values(attributes):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in attributes}

"""Sends spans to a collector, from a thread and a bounded queue. If it is away, spans are lost and no run waits."""

import logging
import os
import threading
from collections.abc import Sequence
from functools import partial

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExportResult
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, SpanKind, Status, StatusCode, TraceFlags

from checkrein.telemetry.metrics import Counter
from checkrein.telemetry.spans import Span, Trace

FLUSH_SECONDS = 3

_SCOPE = InstrumentationScope("checkrein")
_SAMPLED = TraceFlags(TraceFlags.SAMPLED)
_FINE, _FAILED = Status(StatusCode.UNSET), Status(StatusCode.ERROR)

log = logging.getLogger("checkrein")


class _Exporter(OTLPSpanExporter):
    """Says once that the collector is away, and once that it is back."""

    def __init__(self, exported: Counter) -> None:
        super().__init__()
        self._exported, self._outcome = exported, "sent"
        for outcome in ("sent", "lost"):  # Its thread must add no key while a scrape reads them.
            exported.add(outcome, amount=0)

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        result = super().export(spans)
        before, self._outcome = self._outcome, "sent" if result is SpanExportResult.SUCCESS else "lost"
        self._exported.add(self._outcome, amount=len(spans))
        if (before, self._outcome) == ("sent", "lost"):
            log.warning("the collector takes no spans. Check that it runs, and the OTEL_EXPORTER_OTLP_* variables.")
        elif before != self._outcome:
            log.warning("the collector is back")
        return result


class Collector:
    """Configured by the standard OTEL_* variables. Raises ValueError or OSError if they cannot be used."""

    def __init__(self, exported: Counter) -> None:
        self._processor = BatchSpanProcessor(_Exporter(exported))

    def tracer(self, service: str) -> Trace:
        name = os.environ.get("OTEL_SERVICE_NAME") or "checkrein"
        return partial(self._send, Resource.create({"service.name": f"{name}-{service}"}))

    def close(self) -> None:
        flushing = threading.Thread(target=self._processor.shutdown, daemon=True)
        flushing.start()
        flushing.join(FLUSH_SECONDS)

    def _send(self, resource: Resource, span: Span) -> None:
        attributes, subject = {**span.attributes, "error.type": span.error}, span.subject
        if subject:
            attributes |= {"checkrein.run.id": subject.run_id, "checkrein.tenant": subject.tenant}
        trace_id = int(subject.trace_id if subject else span.trace_id, 16)
        self._processor.on_end(
            ReadableSpan(
                span.name,
                SpanContext(trace_id, int(span.id, 16), False, _SAMPLED),
                SpanContext(trace_id, int(span.parent, 16), False, _SAMPLED) if span.parent else None,
                resource,
                {name: value for name, value in attributes.items() if value is not None},
                kind=SpanKind[span.kind],
                status=_FAILED if span.error else _FINE,
                start_time=int(min(span.start, span.end) * 1e9),  # Two machines' clocks may have given them.
                end_time=int(span.end * 1e9),
                instrumentation_scope=_SCOPE,
            )
        )

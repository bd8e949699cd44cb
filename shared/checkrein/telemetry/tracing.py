"""Tracing is on only where the environment names a collector. Otherwise nothing is loaded, built or contacted."""

import logging
import os
from collections.abc import Iterable
from contextlib import AsyncExitStack

from checkrein.errors import ConfigError, summarize
from checkrein.extras import has_extra, missing_extra
from checkrein.telemetry.metrics import Counter
from checkrein.telemetry.spans import Trace

SPANS = Counter("checkrein_spans_total", "Spans that were offered to the collector.", "outcome")

log = logging.getLogger("checkrein")


def open_tracers(services: Iterable[str], cleanup: AsyncExitStack) -> dict[str, Trace]:
    """One for each service, or none. Raises ConfigError for a variable that is wrong."""
    endpoint = _option("ENDPOINT")
    if not endpoint or _word("OTEL_SDK_DISABLED") == "true" or _word("OTEL_TRACES_EXPORTER") == "none":
        return {}
    # These variables are often set for a whole cluster, so what merely cannot be served does not stop a start.
    if not has_extra("otel"):
        log.warning("no spans are sent, because %s", missing_extra("otel"))
        return {}
    from checkrein.telemetry.otlp import Collector

    if _option("PROTOCOL").lower() not in ("", "http/protobuf"):
        log.warning("no spans are sent. Set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf, which is usually port 4318.")
        return {}
    if not endpoint.lower().startswith(("http://", "https://")):
        raise ConfigError("OTEL_EXPORTER_OTLP_ENDPOINT is not a URL. It must look like http://collector:4318.")
    try:
        collector = Collector(SPANS)
    except (ValueError, OSError) as error:
        raise ConfigError(f"the OTEL_* variables cannot be used ({summarize(error)}). Correct them.") from None
    cleanup.callback(collector.close)
    return {service: collector.tracer(service) for service in services}


def _option(name: str) -> str:
    return os.environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}", "")


def _word(variable: str) -> str:
    return os.environ.get(variable, "").strip().lower()

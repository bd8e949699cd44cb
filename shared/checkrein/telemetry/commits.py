"""Turns committed steps into counts, spans and log lines. A step that was thrown away never gets here."""

import logging
from collections.abc import Mapping

from checkrein.shell.batch import Batch
from checkrein.telemetry.logs import log_record
from checkrein.telemetry.metrics import RECORDS
from checkrein.telemetry.spans import Trace

log = logging.getLogger("checkrein")


def observe(tracers: Mapping[str, Trace], batch: Batch) -> None:
    for service, message, step in batch.steps:
        name = step.service
        try:
            for state, type, data in step.records:
                RECORDS.add(name, type)
                log_record(name, state.subject, type, data)
            service.observe(message, step, tracers.get(name))
        except Exception:  # The step has happened, whatever becomes of its telemetry.
            log.exception("a step of the %s service could not be observed", name)

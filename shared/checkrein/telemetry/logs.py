"""The log: one JSON object a line, or plain lines on a terminal. What is logged for a run names it and its trace."""

import json
import logging
import os
import sys
from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from datetime import UTC, datetime

from checkrein.errors import ConfigError, suggest
from checkrein.messages import Subject
from checkrein.text.visible import inert

working_for: ContextVar[Subject | None] = ContextVar("working_for", default=None)
"""The run that the current task serves."""

_LEVELS = {"debug": logging.DEBUG, "info": logging.INFO, "warning": logging.WARNING, "error": logging.ERROR}
_TROUBLE = ("run.failed", "run.needs_attention", "model.failed", "call.unknown", "permit.refused")
_NEWS = ("run.completed", "run.cancelled", "run.rolled_back", "call.refused", "call.resolved")
_DECISIONS = ("approval.requested", "approval.approved", "approval.rejected", "approval.expired")
_LEVEL_OF_RECORD = dict.fromkeys(_TROUBLE, logging.WARNING) | dict.fromkeys(_NEWS + _DECISIONS, logging.INFO)
_IDS = ("call_id", "approval_id")
_FIELDS_OF_RECORD = {"call.refused": ("call_id", "code"), "run.failed": ("reason",), "run.needs_attention": ("reason",)}

log = logging.getLogger("checkrein")


class Lines(logging.Formatter):
    """Messages and tracebacks arrive masked by `redact_logs`. The other fields are ids and the platform's own words."""

    def __init__(self, services: Iterable[str], *, as_json: bool) -> None:
        super().__init__()
        self._service, self._as_json = ",".join(services), as_json

    def format(self, record: logging.LogRecord) -> str:
        time, message = datetime.fromtimestamp(record.created, UTC), record.getMessage()
        fields = dict(getattr(record, "checkrein_fields", ()))
        service = fields.pop("service", self._service)
        if subject := getattr(record, "checkrein_subject", None) or working_for.get():
            fields |= {"agent": subject.agent, "tenant": subject.tenant}
            fields |= {"run_id": subject.run_id, "trace_id": subject.trace_id}
        exception = self.formatException(record.exc_info) if record.exc_info else record.exc_text or ""
        if self._as_json:
            head = {"time": time.isoformat(timespec="milliseconds"), "level": record.levelname.lower()}
            line = {**head, "service": service, "logger": record.name, "message": message, **fields}
            return json.dumps(line | {"exception": exception} if exception else line)
        words = [f"{time.astimezone():%F %T}", record.levelname, message, *(f"{k}={v}" for k, v in fields.items())]
        return "\n    ".join(map(inert, [" ".join(words), *exception.splitlines()]))


def start_logging(services: Iterable[str]) -> None:
    """Send all of this process's logging to standard error. Raises ConfigError."""
    form = _choice("CHECKREIN_LOG_FORMAT", ("json", "text"), "text" if sys.stderr.isatty() else "json")
    log.setLevel(_LEVELS[_choice("CHECKREIN_LOG_LEVEL", _LEVELS, "info")])
    handler = logging.StreamHandler()
    handler.setFormatter(Lines(services, as_json=form == "json"))
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    # They log each failed connection, often with a traceback. The platform says once what is down.
    for library in ("aiokafka", "opentelemetry"):
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)


def log_record(service: str, subject: Subject, type: str, data: Mapping[str, object]) -> None:
    """Say that an audit record was made. What it holds stays in the timeline."""
    if log.isEnabledFor(level := _LEVEL_OF_RECORD.get(type, logging.DEBUG)):
        fields = {name: data[name] for name in _FIELDS_OF_RECORD.get(type, _IDS) if data.get(name)}
        log.log(level, type, extra={"checkrein_subject": subject, "checkrein_fields": {"service": service, **fields}})


def _choice(variable: str, choices: Iterable[str], default: str) -> str:
    if (word := os.environ.get(variable, "").strip().lower() or default) not in choices:
        raise ConfigError(f'{variable} cannot be "{word}". {suggest(word, choices)}')
    return word

"""Masks each log record as it is made, so that no handler or formatter, whoever adds it, gets the real text."""

import logging
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

from checkrein.redaction.redactor import Redactor

KNOWN: ContextVar[Sequence[str]] = ContextVar("known", default=())
"""The sensitive values of the run that this task works for."""


def redact_logs(current: Callable[[], Redactor]) -> None:
    """From now on a record has its whole message in `msg`, and its traceback in `exc_text` in place of `exc_info`."""

    def make_record(*arguments: Any, **options: Any) -> logging.LogRecord:
        record, redactor, known = logging.LogRecord(*arguments, **options), current(), KNOWN.get()
        try:
            message = record.getMessage()
        except TypeError, ValueError, KeyError:  # A tool's own call, whose arguments do not fit its format.
            message = f"{record.msg} {record.args}"
        record.msg, record.args = redactor.text(message, known), None
        if record.exc_info:
            record.exc_text = redactor.text(logging.Formatter().formatException(record.exc_info), known)
            record.exc_info = None
        return record

    logging.setLogRecordFactory(make_record)

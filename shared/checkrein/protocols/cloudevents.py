"""CloudEvents on Kafka: read in structured mode, binary mode or as plain JSON, and written in structured mode."""

from typing import Any

import msgspec

from checkrein.errors import InvalidInputError
from checkrein.messages import Record
from checkrein.resources import moment
from checkrein.values import parse_exact

CONTENT_TYPE = "application/cloudevents+json"

# A broker takes about 1 MiB by default, and a record that it refuses would never leave the outbox.
MAX_EVENT_BYTES = 900_000


def read_headers(record: Record) -> dict[str, str]:
    try:
        return {name.lower(): value.decode() for name, value in record.headers if value is not None}
    except UnicodeDecodeError:
        raise InvalidInputError("a header is not UTF-8 text. Send headers as text") from None


def read_event(record: Record) -> dict[str, Any]:
    """Return the attributes and `data`. Plain JSON has `data` alone. Raises InvalidInputError."""
    headers = read_headers(record)
    content_type = headers.get("content-type", "").lower()
    attributes = {name[3:]: value for name, value in headers.items() if name.startswith("ce_")}
    event: Any
    if content_type.startswith("application/cloudevents"):
        event = _read_json(record.value)
    elif attributes:
        is_text = content_type.startswith("text/") and record.value is not None
        data = (record.value or b"").decode(errors="replace") if is_text else record.value and _read_json(record.value)
        event = {**attributes, "data": None if data == b"" else data}
    else:
        event = _read_json(record.value)
        # Many producers leave the content type out. Read as plain JSON, a re-sent event would start a second run.
        if not (isinstance(event, dict) and "specversion" in event):
            return {"data": event}
    for name in ("source", "id"):
        if not (isinstance(event, dict) and isinstance(event.get(name), str) and event[name]):
            raise InvalidInputError(f'the CloudEvent has no "{name}". Give it one, as a string')
    return dict(event)


def write_event(*, id: str, source: str, type: str, subject: str, time: float, data: object, url: str) -> bytes:
    """An event whose data is too large carries `dataref` instead: the path at which the API serves it."""
    event = {"specversion": "1.0", "id": id, "source": source, "type": type, "subject": subject, "time": moment(time)}
    whole = msgspec.json.encode({**event, "datacontenttype": "application/json", "data": data})
    return whole if len(whole) <= MAX_EVENT_BYTES else msgspec.json.encode({**event, "dataref": url})


def _read_json(value: bytes | None) -> Any:
    if not value:
        raise InvalidInputError("the record has no value. Send JSON")
    try:
        return parse_exact(value)
    except InvalidInputError as error:
        raise InvalidInputError(f"the record's value was refused: {error}") from None

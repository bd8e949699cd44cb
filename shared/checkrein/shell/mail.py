"""The part of every service's state machine that concerns Kafka: letters out, records in, and dead letters."""

import operator
from functools import cache, reduce
from typing import Any

import msgspec

from checkrein import cloudevents
from checkrein.errors import InvalidInputError
from checkrein.messages import DeadLettered, Message, Noted, Received, Record, RunMessage, Stowed, Subject, inbox_topic
from checkrein.shell.service import Service
from checkrein.shell.state import Bookmark, Letter, Payload
from checkrein.shell.step import Event, Orphaned, Step, decoder, encode
from checkrein.traces import traceparent
from checkrein.values import digest, repaired

MAX_LETTER_BYTES = 64 * 1024
MAX_SHOWN_BYTES = 32 * 1024


class Delivered(Message):
    """Kafka has acknowledged a letter."""

    letter_id: str


class Subscribed(Message):
    """Asks where to start on a business topic, which now ends at `offsets`. The first answer stands."""

    topic: str
    offsets: dict[int, int]


class Quarantined(Message):
    """Deciding on a record raised an exception."""

    record: Record
    reason: str


_SHELLS_OWN = {Received, Stowed, Quarantined, Delivered, Orphaned, Subscribed, Noted}


def decide(service: Service, step: Step, message: Message) -> object:
    if type(message) not in _SHELLS_OWN:
        return service.decide(step, message)
    match message:
        case Received(record):
            _receive(service, step, record)
        case Stowed(payload_id):
            payload = step.get(Payload, payload_id)
            if payload is None:
                raise InvalidInputError(f"payload {payload_id} is not in this database")
            step.send(service.name, _open(service, payload.value))
        case Quarantined(record, reason):
            _dead_letter(service, step, record, reason)
        case Noted(tenant, principal, what, data):
            step.note(tenant, principal, what, **data)
        case Delivered(letter_id):
            step.delete(Letter, letter_id)
        case Orphaned(kind, letter_id, worker) if kind is Letter:
            if (letter := step.get(Letter, letter_id)) and letter.worker == worker:
                letter.worker = step.worker
                step.start(letter, letter)
        case Subscribed(topic, offsets):
            return (step.get(Bookmark, topic) or step.add(Bookmark(topic, offsets))).offsets
        case _:
            return service.decide(step, message)
    return None


def post_message(step: Step, to: str, message: Message) -> None:
    subject = message.subject if isinstance(message, RunMessage) else None
    value = encode(message)
    if len(value) > MAX_LETTER_BYTES:
        tenant, run_id = (subject.tenant, subject.run_id) if subject else ("", "")
        value = encode(Stowed(step.add(Payload(step.new_id("payload"), tenant, run_id, msgspec.Raw(value))).id))
    _post(step, inbox_topic(to), subject, "application/json", value)


def post_event(step: Step, service: str, event: Event) -> None:
    value = cloudevents.write_event(
        id=event.id,
        source=f"/checkrein/{service}",
        type=event.type,
        subject=event.subject.run_id if event.subject else event.id,
        time=step.now,
        data=event.data,
        url=event.url,
    )
    _post(step, event.topic, event.subject, cloudevents.CONTENT_TYPE, value)


def _dead_letter(service: Service, step: Step, record: Record, reason: str) -> None:
    """Audit gets a masked copy. The record itself waits among the payloads, for a redrive."""
    tenant, payload_id = service.topics.get(record.topic, "default"), f"refused_{digest(service.name, record)[:28]}"
    if step.get(Payload, payload_id) is None:
        step.add(Payload(payload_id, tenant, "", msgspec.Raw(encode(Received(record)))))
    known: list[str] = []

    def masked(value: bytes | None, name: str = "") -> bytes | None:
        text = (value or b"")[:MAX_LETTER_BYTES].decode(errors="backslashreplace")
        return value and step.redactor.field(name, text, known).encode(errors="replace")[:MAX_SHOWN_BYTES]

    headers = [(step.redactor.text(name), masked(value, name)) for name, value in record.headers]
    copy = msgspec.structs.replace(record, headers=headers, value=masked(record.value))
    step.send(
        "audit", DeadLettered(service.name, tenant, copy, step.redactor.text(repaired(reason), known), payload_id)
    )


def _post(step: Step, topic: str, subject: Subject | None, content_type: str, value: bytes) -> None:
    letter_id = step.new_id("letter")
    headers = {"content-type": content_type}
    if subject:
        headers["traceparent"] = traceparent(subject.trace_id, subject.run_id)
    letter = Letter(
        letter_id, step.worker, topic, subject.run_id if subject else letter_id, headers, msgspec.Raw(value)
    )
    step.start(step.add(letter), letter)


def _receive(service: Service, step: Step, record: Record) -> None:
    try:
        if record.topic == inbox_topic(service.name):
            step.send(service.name, _open(service, record.value or b""))
        elif record.topic in service.topics:
            for message in service.read(record):
                step.send(service.name, message)
        else:
            raise InvalidInputError("nothing in the config reads this topic. Add a trigger for it")
    except InvalidInputError as error:
        _dead_letter(service, step, record, str(error))


def _open(service: Service, value: bytes | msgspec.Raw) -> Message:
    try:
        message: Message = decoder(_accepted(type(service))).decode(value)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidInputError(f"this is no message for the {service.name} service: {error}"[:300]) from None
    return message


@cache
def _accepted(service: type[Service]) -> Any:
    return reduce(operator.or_, service.inbox, Received | Stowed)

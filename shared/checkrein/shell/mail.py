"""The part of every service's state machine that concerns Kafka: letters out, records in, and dead letters."""

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, reduce
from typing import Any

import msgspec

from checkrein.errors import InvalidInputError
from checkrein.messages import (
    Bundled,
    CheckedSubject,
    DeadLettered,
    Message,
    Noted,
    Received,
    Record,
    Recorded,
    RunMessage,
    Stowed,
    Subject,
    inbox_topic,
)
from checkrein.protocols import cloudevents
from checkrein.shell.service import Service
from checkrein.shell.state import Bookmark, Letter, Mailbag, Payload
from checkrein.shell.step import Event, Orphaned, Step, decoder, encode
from checkrein.traces import traceparent
from checkrein.values import digest, repaired

MAX_LETTER_BYTES = 64 * 1024
MAX_MAILBAG_BYTES = 1024 * 1024
MAX_SHOWN_BYTES = 32 * 1024


_JSON = "application/json"
_TENANT = re.compile(rb'"tenant":"([^"\\\x00-\x1f]{1,200})"')


class Delivered(Message):
    """Kafka has acknowledged each letter of a mailbag."""

    bag_id: str


class Posted(Message):
    """All that the steps of one service in one batch have for Kafka: messages with their service, and events."""

    messages: list[tuple[str, Message]]
    events: list[Letter]


class Subscribed(Message):
    """Asks where to start on a business topic, which now ends at `offsets`. The first answer stands."""

    topic: str
    offsets: dict[int, int]


class Quarantined(Message):
    """Deciding on a record raised an exception."""

    record: Record
    reason: str


_SHELLS_OWN = {Received, Posted, Stowed, Quarantined, Delivered, Orphaned, Subscribed, Noted}


def decide(service: Service, step: Step, message: Message) -> object:
    if type(message) not in _SHELLS_OWN:
        return service.decide(step, message)
    match message:
        case Received(record):
            _receive(service, step, record)
        case Posted():
            _post(step, message)
        case Stowed(payload_id):
            payload = step.get(Payload, payload_id)
            if payload is None:
                raise InvalidInputError(f"payload {payload_id} is not in this database")
            step.send(service.name, _open(service, payload.value))
        case Quarantined(record, reason):
            _dead_letter(service, step, record, reason, is_shown=record.topic != inbox_topic(service.name))
        case Noted(tenant, principal, what, data):
            step.note(tenant, principal, what, **data)
        case Delivered(bag_id):
            step.delete(Mailbag, bag_id)
        case Orphaned(kind, bag_id, worker) if kind is Mailbag:
            if (bag := step.get(Mailbag, bag_id)) and bag.worker == worker:
                bag.worker = step.worker
                step.start(bag, bag)
        case Subscribed(topic, offsets):
            return (step.get(Bookmark, topic) or step.add(Bookmark(topic, offsets))).offsets
        case _:
            return service.decide(step, message)
    return None


def letter_for(step: Step, event: Event) -> Letter:
    value = cloudevents.write_event(
        id=event.id,
        source=f"/checkrein/{step.service}",
        type=event.type,
        subject=event.subject.run_id if event.subject else event.id,
        time=step.now,
        data=event.data,
        url=event.url,
    )
    return _letter(step, event.topic, event.subject, cloudevents.CONTENT_TYPE, value)


def _dead_letter(service: Service, step: Step, record: Record, reason: str, *, is_shown: bool = True) -> None:
    """Audit gets a masked copy. The record itself waits among the payloads, for a redrive.

    A message of our own is not shown: only its run knows what must be masked in it, and it may not name its tenant.
    """
    tenant, payload_id = _tenant_of(service, record), f"refused_{digest(service.name, record)[:28]}"
    if step.get(Payload, payload_id) is None:
        step.add(Payload(payload_id, tenant, "", msgspec.Raw(encode(Received(record)))))
    known: list[str] = []

    def masked(value: bytes | None, name: str = "") -> bytes | None:
        text = (value or b"")[:MAX_LETTER_BYTES].decode(errors="backslashreplace")
        return value and step.redactor.field(name, text, known).encode(errors="replace")[:MAX_SHOWN_BYTES]

    headers = [(step.redactor.text(name), masked(value, name)) for name, value in record.headers]
    copy = msgspec.structs.replace(record, headers=headers, value=masked(record.value) if is_shown else None)
    step.send(
        "audit", DeadLettered(service.name, tenant, copy, step.redactor.text(repaired(reason), known), payload_id)
    )


def _tenant_of(service: Service, record: Record) -> str:
    """A message between services says whose it is, even one that cannot be read in full."""
    named = _TENANT.search(record.value or b"") if record.topic == inbox_topic(service.name) else None
    return named[1].decode(errors="replace") if named else service.topics.get(record.topic, "default")


def _post(step: Step, posted: Posted) -> None:
    letters = list(posted.events)
    records: defaultdict[str, list[tuple[Subject, bytes]]] = defaultdict(list)
    for to, message in posted.messages:
        subject, value = message.subject if isinstance(message, RunMessage) else None, encode(message)
        if len(value) > MAX_LETTER_BYTES:
            tenant, run_id = (subject.tenant, subject.run_id) if subject else ("", "")
            value = encode(Stowed(step.add(Payload(step.new_id("payload"), tenant, run_id, msgspec.Raw(value))).id))
        elif isinstance(message, Recorded):
            records[message.subject.tenant].append((message.subject, value))
            continue
        letters.append(_letter(step, inbox_topic(to), subject, _JSON, value))
    for each in records.values():
        for bundle in _in_groups(each, lambda record: len(record[1]), MAX_LETTER_BYTES):
            value = encode(Bundled([msgspec.Raw(record) for _, record in bundle]))
            letters.append(_letter(step, inbox_topic("audit"), bundle[0][0], _JSON, value))
    for group in _in_groups(letters, lambda letter: len(letter.value), MAX_MAILBAG_BYTES):
        bag = step.add(Mailbag(step.new_id("mailbag"), step.worker, group))
        step.start(bag, bag)


def _in_groups[T](items: Iterable[T], size: Callable[[T], int], limit: int) -> Iterator[list[T]]:
    group: list[T] = []
    total = 0
    for item in items:
        if (total := total + size(item)) > limit and group:
            yield group
            group, total = [], size(item)
        group.append(item)
    if group:
        yield group


def _letter(step: Step, topic: str, subject: Subject | None, content_type: str, value: bytes) -> Letter:
    headers = {"content-type": content_type}
    if subject:
        headers["traceparent"] = traceparent(subject.trace_id, subject.run_id)
    return Letter(topic, subject.run_id if subject else step.new_id("letter"), headers, msgspec.Raw(value))


def _receive(service: Service, step: Step, record: Record) -> None:
    try:
        if record.topic == inbox_topic(service.name):
            opened = _open(service, record.value or b"")
            for message in (
                [_open(service, each) for each in opened.records] if isinstance(opened, Bundled) else [opened]
            ):
                step.send(service.name, message)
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
        if isinstance(message, RunMessage):
            msgspec.convert(message.subject, CheckedSubject, from_attributes=True)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidInputError(f"this is no message for the {service.name} service: {error}"[:300]) from None
    return message


@cache
def _accepted(service: type[Service]) -> Any:
    return reduce(
        operator.or_, service.inbox, Received | Stowed | Bundled if Recorded in service.inbox else Received | Stowed
    )

"""Refused Kafka records, kept masked.

A redrive hands the record, with its first topic and offset, back to the service that refused it. So nobody else sees
it twice, and it is recognised if it has been acted on already.
"""

import math
from typing import Literal

from checkrein.api.routes import Caller
from checkrein.errors import Refusal, not_found
from checkrein.messages import DEAD_LETTERS_TOPIC, DeadLettered, Message, Stowed
from checkrein.resources import DeadLetter, moment
from checkrein.shell.state import Payload, State
from checkrein.shell.step import Event, Step


class Redrive(Message):
    id: str
    caller: Caller


class StoredDeadLetter(State):
    refused: DeadLettered
    time: float
    status: Literal["dead", "redriven"]
    redrives: int = 0

    def columns(self) -> tuple[str, str, float]:
        return self.refused.tenant, self.status, self.time

    def public(self, *, with_content: bool = False) -> DeadLetter:
        refused, record = self.refused, self.refused.record
        place = record.topic, record.partition, record.offset
        letter = DeadLetter(
            self.id, refused.tenant, refused.service, *place, refused.reason, moment(self.time), self.status
        )
        if with_content:
            letter.headers = {name: _text(value) or "" for name, value in record.headers}
            letter.value = _text(record.value)
        return letter


def keep(step: Step, refused: DeadLettered) -> None:
    id = f"dead_{max(0, refused.record.timestamp_ms):011x}{refused.payload_id[-17:]}"
    earlier = step.get(StoredDeadLetter, id)
    if earlier is None or earlier.status == "redriven":
        letter = step.add(StoredDeadLetter(id, refused, step.now, "dead", earlier.redrives if earlier else 0))
        event_id, url = f"{id}.{letter.redrives}", f"/v1/dead-letters/{id}"
        step.publish(Event(DEAD_LETTERS_TOPIC, "checkrein.dead_letter", event_id, url, letter.public()))


def redrive(step: Step, message: Redrive) -> DeadLetter | Refusal:
    letter = step.get(StoredDeadLetter, message.id)
    if letter is None or letter.refused.tenant != message.caller.tenant:
        return not_found("dead letter")
    if step.get(Payload, letter.refused.payload_id) is None:
        return Refusal(410, "gone", "The record has been erased or has outlived its retention. Publish it again.")
    letter.status = "redriven"
    letter.redrives += 1
    step.note(message.caller.tenant, message.caller.name, "dead_letter.redriven", dead_letter_id=letter.id)
    step.send(letter.refused.service, Stowed(letter.refused.payload_id))
    return letter.public()


def discard(step: Step, ids: list[str], *, refused_before: float = math.inf) -> None:
    step.prefetch(StoredDeadLetter, ids)
    for letter in filter(None, (step.get(StoredDeadLetter, id) for id in ids)):
        if letter.time < refused_before:
            step.delete(StoredDeadLetter, letter.id)
            step.delete(Payload, letter.refused.payload_id)


def _text(value: bytes | None) -> str | None:
    return None if value is None else value.decode(errors="backslashreplace")

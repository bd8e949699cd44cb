"""Tells a caller what they have not heard yet. Each event's id says all that they have, so any replica can go on."""

import re
from collections.abc import Iterator
from typing import Any
from zlib import crc32

from msgspec import Struct
from msgspec.structs import astuple

from checkrein.errors import Refusal
from checkrein.resources import ProposedCall, RunEvent
from checkrein.values import parse_leniently
from checkrein_planner.model.texts import answer_in
from checkrein_planner.state import BUSY_STATUSES, StoredRun

_ID = re.compile(r"[0-9a-f]{1,7}(-[0-9a-f]{1,8}){4}")
_NO_CALLS = -1


class Heard(Struct):
    """What one caller has been told. Its methods give events, and move it on past each."""

    position: int = 0
    """The next entry of the transcript."""
    open_turn: int = 0
    """A checksum that stands for a reply which was told before it joined the transcript."""
    characters: int = 0
    """How much text has come since the last reply."""
    text: int = 0
    """A checksum of that text."""
    status: int = 0

    @classmethod
    def up_to(cls, event_id: str | None) -> Heard:
        """Raises Refusal."""
        if event_id and not _ID.fullmatch(event_id):
            raise Refusal(400, "invalid_event_id", "That is not the id of an event. Copy it whole, or leave it out.")
        return cls(*(int(part, 16) for part in event_id.split("-"))) if event_id else cls()

    def of_entry(self, position: int, entry: bytes) -> Iterator[RunEvent]:
        message = parse_leniently(entry.decode())
        if message["role"] == "assistant" and _turn_mark(message) != self.open_turn:
            yield from self._of_text(answer_in(message))
            self.position = position + 1
            yield self._reply(message)
        elif message["role"] == "tool":
            self.position = position + 1
            yield self._event("result", call=message["tool_call_id"], result=parse_leniently(message["content"]))

    def of_present(self, run: StoredRun) -> Iterator[RunEvent]:
        """What is not in the transcript: the open turn, the reply that is being written, and the status."""
        message = parse_leniently(run.reply) if run.reply else None
        if message and _turn_mark(message) not in (_NO_CALLS, self.open_turn):
            yield from self._of_text(answer_in(message))
            self.open_turn = _turn_mark(message)
            yield self._reply(message)
        yield from self._of_text("" if run.halts_requested else run.draft)
        if (mark := _status_mark(run)) != self.status:
            self.status = mark
            yield self._event("status", run=run.public())

    def is_up_with(self, run: StoredRun) -> bool:
        return self.status == _status_mark(run)

    def _of_text(self, text: str) -> Iterator[RunEvent]:
        if crc32(text[: self.characters].encode()) != self.text or len(text) < self.characters:
            self.characters = self.text = 0
            yield self._event("retract")
        if more := text[self.characters :]:
            self.characters, self.text = len(text), crc32(more.encode(), self.text)
            yield self._event("text", text=more)

    def _reply(self, message: dict[str, Any]) -> RunEvent:
        self.characters = self.text = 0
        calls = [
            ProposedCall(call["id"], call["function"]["name"], parse_leniently(call["function"]["arguments"]))
            for call in message.get("tool_calls", ())
        ]
        return self._event("reply", text=answer_in(message), calls=calls)

    def _event(self, type: Any, **fields: Any) -> RunEvent:
        return RunEvent("-".join(f"{part:x}" for part in astuple(self)), type, **fields)


def _turn_mark(message: dict[str, Any]) -> int:
    return crc32(calls[0]["id"].encode()) or 1 if (calls := message.get("tool_calls")) else _NO_CALLS


def _status_mark(run: StoredRun) -> int:
    """A second wait is news, even if the work between the two went by unseen."""
    status, reason = run.standing.status, run.standing.reason
    progress = () if status in BUSY_STATUSES else (run.asks, run.turns, run.spent().calls, run.spent().rounds)
    return crc32(repr((status, reason, progress)).encode()) or 1

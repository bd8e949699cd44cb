"""Reads a streamed reply. It counts as a reply only once the server has said that it is over."""

from typing import Any

from checkrein.protocols.sse import Frame, Frames
from checkrein.values import parse_leniently
from checkrein_planner.model.deltas import Fragment, message_from
from checkrein_planner.model.replies import CUT_OFF, finish_of
from checkrein_planner.model.texts import answer_so_far, plain_text


class Stream:
    """`feed` it until it is `over` or the bytes end, and then take its `completion`."""

    def __init__(self) -> None:
        self.over = False
        self.size = 0
        self.written = 0
        """How many characters of content have come."""
        self._frames = Frames()
        self._deltas: list[Fragment] = []
        self._texts: list[str] = []
        self._usage: dict[str, Any] = {}
        self._finish: str | None = None
        self._error: object = None
        self._garbled = False

    def feed(self, chunk: bytes) -> None:
        self.size += len(chunk)
        for frame in self._frames.feed(chunk):
            try:
                if not self.over:
                    self._take(frame)
            except LookupError, TypeError, AttributeError, ValueError:
                self.over = self._garbled = True

    def draft(self) -> str:
        """As much of the reply's text as has come."""
        self._texts = ["".join(self._texts)]
        return answer_so_far(self._texts[0])

    def content_bytes(self) -> int:
        """About how much the model has written, with its thinking and its calls."""
        return sum(
            len(str(value)) for delta in self._deltas for name, value in delta.items() if value and name != "role"
        )

    def completion(self, *, whole: bool) -> dict[str, Any]:
        """What the server would have sent unstreamed. `whole` says that the HTTP body came to its proper end.

        If the stream broke off, this has no `choices`.
        """
        if whole:
            self.feed(b"\n\n")
        completion = {"usage": self._usage, "error": self._error}
        if self._garbled or not (self.over or (whole and self._finish)) or not self._deltas:
            return completion
        try:
            return {**completion, "choices": [{"message": message_from(self._deltas), "finish_reason": self._finish}]}
        except LookupError, TypeError, AttributeError:
            return completion

    def _take(self, frame: Frame) -> None:
        data = frame.data.strip()
        if data == "[DONE]":
            self.over = True
        elif frame.event == "error":
            said = parse_leniently(data)
            self._fail(said.get("error") or said if isinstance(said, dict) else said)
        elif data and frame.event != "ping":
            chunk = parse_leniently(data)
            self._usage |= chunk.get("usage") or {}
            for choice in chunk.get("choices") or ():
                if not choice.get("index"):
                    self._extend(choice)
            if error := chunk.get("error"):
                self._fail(error)

    def _extend(self, choice: dict[str, Any]) -> None:
        delta = choice.get("delta") or {}
        if text := plain_text(delta):
            self._texts.append(text)
            self.written += len(text)
        self._deltas.append(delta)
        if self._finish not in CUT_OFF:
            self._finish = finish_of(choice) or self._finish
        if error := choice.get("error"):
            self._fail(error)

    def _fail(self, error: object) -> None:
        self.over, self._error = True, error or "an error in the stream"

"""Server-sent events, written and read. Reading gives the same events wherever the bytes are cut."""

from typing import NamedTuple

MEDIA_TYPE = "text/event-stream"
KEEP_ALIVE = b": waiting\n\n"


class Frame(NamedTuple):
    event: str
    data: str


def frame(id: str, event: str, json: bytes) -> bytes:
    return b"id: %s\nevent: %s\ndata: %s\n\n" % (id.encode(), event.encode(), json)


class Frames:
    """Reads one stream."""

    def __init__(self) -> None:
        self._line, self._after_return = bytearray(), False
        self._event = ""
        self._data: list[str] = []

    def feed(self, chunk: bytes) -> list[Frame]:
        """The events that this chunk completes."""
        frames = []
        for piece in chunk.removeprefix(b"\n" if self._after_return else b"").splitlines(keepends=True):
            self._line += piece
            if piece.endswith((b"\n", b"\r")):
                line, self._line = self._line.decode(errors="replace").rstrip("\r\n"), bytearray()
                name, _, value = line.removeprefix("\ufeff").partition(":")
                if name == "data":
                    self._data.append(value.removeprefix(" "))
                elif name == "event":
                    self._event = value.strip()
                elif not line:
                    if self._data:
                        frames.append(Frame(self._event, "\n".join(self._data)))
                    self._event, self._data = "", []
        if chunk:
            self._after_return = chunk.endswith(b"\r")
        return frames

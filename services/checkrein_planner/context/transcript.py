"""A transcript is a list of chat messages, each kept as the JSON that is sent. It only grows, and is always valid.

The model sees the instructions and all from the run's `start` on. What lies between has been compacted into one
message, the head, which is kept at position minus `start`.
"""

from msgspec import Raw, Struct
from sqlalchemy import ColumnElement, select

from checkrein.messages import call_id
from checkrein.shell.recent import Recent
from checkrein.shell.step import Step, encode
from checkrein.shell.store import Store
from checkrein_planner.messages import Ask
from checkrein_planner.state import StoredRun
from checkrein_planner.tables import TRANSCRIPTS

MAX_EXCERPT_CHARACTERS = 1000
MAX_CACHE_BYTES = 10 * 1024 * 1024


def said(role: str, content: str) -> bytes:
    return encode({"role": role, "content": content})


def turn(round: int, reply: str, results: list[str]) -> list[bytes]:
    answers = (
        {"role": "tool", "tool_call_id": chat_id(round, index), "content": result}
        for index, result in enumerate(results)
    )
    return [reply.encode(), *map(encode, answers)]


def append(step: Step, run: StoredRun, entries: list[bytes]) -> None:
    for entry in entries:
        step.append(TRANSCRIPTS, run.id, run.entries, entry)
        run.entries += 1
        run.seen_bytes += len(entry) + 1


def retell(step: Step, run: StoredRun, index: int, result: str) -> None:
    """Change what the model will be told of one of the open turn's calls."""
    assert run.results
    run.results[index] = result
    step.record(run, "call.told", call_id=call_id(run.id, run.turns, index), told=Raw(result.encode()))


def newest(step: Step, run: StoredRun) -> list[bytes]:
    """What this step has appended."""
    return [row[2] for table, row in step.rows if table is TRANSCRIPTS and row[0] == run.id and row[1] >= 0]


def excerpt(text: str) -> str:
    """As much as an approver is shown. The timeline has the whole."""
    return text if len(text) <= MAX_EXCERPT_CHARACTERS else f"{text[:MAX_EXCERPT_CHARACTERS]}… (cut)"


def chat_id(round: int, index: int) -> str:
    """A call's id in the transcript. A provider's own may be empty or repeated, and some want nine alphanumerics."""
    return f"c{round:05x}{index:03x}"


class View(Struct, frozen=True):
    """What the model sees of a transcript. `entries` are those from position `start` on."""

    instructions: bytes
    head: bytes | None
    start: int
    entries: list[bytes]

    def joined(self) -> bytes:
        return b",".join(
            (self.instructions, self.head, *self.entries) if self.head else (self.instructions, *self.entries)
        )


class Transcripts:
    """Reads transcripts. Since they only grow, what was remembered of one can be short but never wrong."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._recent: Recent[str, View] = Recent(MAX_CACHE_BYTES)

    async def view(self, ask: Ask) -> View:
        run_id, stored = ask.subject.run_id, ask.entries - len(ask.newest)
        known = self._recent.get(run_id)
        if stored == 0:
            view = View(ask.newest[0], None, 1, ask.newest[1:])
        else:
            if known is None or known.start != ask.start or known.start + len(known.entries) != stored:
                known = await self.read(run_id, ask.start, stored)
            view = View(known.instructions, known.head, known.start, known.entries + ask.newest)
        self._recent.put(run_id, view, ask.seen_bytes)
        return view

    async def read(self, run_id: str, start: int, end: int) -> View:
        position = TRANSCRIPTS.c.position
        found = await self._rows(run_id, position.in_((0, -start)) | position.between(start, end - 1))
        return View(found[0], found.get(-start), start, [found[each] for each in range(start, end)])

    async def entry(self, run_id: str, position: int) -> bytes:
        return (await self._rows(run_id, TRANSCRIPTS.c.position == position))[position]

    def forget(self, run_id: str) -> None:
        self._recent.discard(run_id)

    async def _rows(self, run_id: str, wanted: ColumnElement[bool]) -> dict[int, bytes]:
        column = TRANSCRIPTS.c
        rows = await self._store.rows(select(column.position, column.body).where(column.run_id == run_id, wanted))
        return dict(map(tuple, rows))

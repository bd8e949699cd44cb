"""A transcript is a list of chat messages, each kept as the JSON that is sent. It only grows, and is always valid."""

from sqlalchemy import select

from checkrein.shell.recent import Recent
from checkrein.shell.step import Step, encode
from checkrein.shell.store import Store
from checkrein_planner.messages import Ask
from checkrein_planner.state import StoredRun
from checkrein_planner.tables import TRANSCRIPTS

MAX_EXCERPT_CHARACTERS = 1000
MAX_CACHE_BYTES = 10 * 1024 * 1024


def opening(instructions: str, task: str) -> list[bytes]:
    return [encode({"role": "system", "content": instructions}), encode({"role": "user", "content": task})]


def turn(round: int, reply: str, results: list[str]) -> list[bytes]:
    answers = (
        {"role": "tool", "tool_call_id": chat_id(round, index), "content": result}
        for index, result in enumerate(results)
    )
    return [reply.encode(), *map(encode, answers)]


def extend(step: Step, run: StoredRun, entries: list[bytes]) -> list[bytes]:
    for entry in entries:
        step.append(TRANSCRIPTS, run.id, run.entries, entry)
        run.entries += 1
    return entries


def excerpt(text: str) -> str:
    """As much as an approver is shown. The timeline has the whole."""
    return text if len(text) <= MAX_EXCERPT_CHARACTERS else f"{text[:MAX_EXCERPT_CHARACTERS]}… (cut)"


def chat_id(round: int, index: int) -> str:
    """A call's id in the transcript. A provider's own may be empty or repeated, and some want nine alphanumerics."""
    return f"c{round:05x}{index:03x}"


class Transcripts:
    """Reads transcripts. Since they only grow, what was remembered of one can be short but never wrong."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._recent: Recent[str, tuple[int, bytes]] = Recent(MAX_CACHE_BYTES)

    async def joined(self, ask: Ask) -> bytes:
        """The entries that `ask` is about, with commas between them."""
        run_id, before_newest = ask.subject.run_id, ask.entries - len(ask.newest)
        known, text = self._recent.get(run_id) or (0, b"")
        if known > before_newest:
            known, text = 0, b""
        stored = []
        if known < before_newest:
            column = TRANSCRIPTS.c
            wanted = select(column.body).where(
                column.run_id == run_id, column.position.between(known, before_newest - 1)
            )
            stored = [body for (body,) in await self._store.rows(wanted.order_by(column.position))]
        text = b",".join(filter(None, (text, *stored, *ask.newest)))
        self._recent.put(run_id, (ask.entries, text), len(text))
        return text

    def forget(self, run_id: str) -> None:
        self._recent.discard(run_id)

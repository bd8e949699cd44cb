"""The handlers that list and delete what agents have noted."""

from collections.abc import AsyncIterator
from typing import Any

from checkrein.api.requests import NoteFilter
from checkrein.api.routes import Request
from checkrein.config.schema import Config
from checkrein.resources import Note, Page
from checkrein.shell.loop import Shell
from checkrein_planner.abilities.memory import Forget, Shelf, may_see, shelf_id, shelf_of
from checkrein_planner.tables import SHELVES

SHELVES_AT_ONCE = 100


async def list_notes(shell: Shell, config: Config, request: Request[NoteFilter, None]) -> Page[Note]:
    """By shelf, and on each in the order of their ids."""
    caller, query, now = request.caller, request.query, shell.process.clock()
    found: list[Note] = []
    async for shelf in _shelves(shell, config, caller.tenant, query):
        shelf.drop_expired(now)
        notes = (note for note in shelf.notes if may_see(caller, shelf, note) and note.id > (query.after or ""))
        found += sorted(notes, key=lambda note: note.id)
        if len(found) > query.limit:
            return Page(found[: query.limit], found[query.limit - 1].id)
    return Page(found)


async def delete_note(shell: Shell, request: Request[Any, None]) -> object:
    return await shell.ask("planner", Forget(request.id, request.caller))


async def _shelves(shell: Shell, config: Config, tenant: str, query: NoteFilter) -> AsyncIterator[Shelf]:
    if query.user is not None:
        for id in sorted(
            shelf_id(tenant, agent, query.user) for agent in ([query.agent] if query.agent else config.agents)
        ):
            if shelf := await shell.store.get(Shelf, SHELVES, id):
                yield shelf
        return
    # Ids of shelves are equally long, so all but the last character of one sorts just before it.
    wanted, after = {"tenant": tenant, "agent": query.agent}, query.after and shelf_of(query.after)[:-1]
    while True:
        shelves, after = await shell.store.page(Shelf, SHELVES, wanted, limit=SHELVES_AT_ONCE, after=after)
        for shelf in shelves:
            yield shelf
        if after is None:
            return

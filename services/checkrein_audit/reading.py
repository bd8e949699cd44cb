"""The audit service's queries. Each touches a bounded number of rows, so that other requests get their turn."""

import asyncio
import re
from collections.abc import Sequence
from math import inf, nextafter
from typing import Any, NamedTuple, Self

from sqlalchemy import ColumnElement, LargeBinary, Select, bindparam, func, literal, select, tuple_

from checkrein.api.requests import RecordFilter
from checkrein.errors import Refusal
from checkrein.shell.step import decoder
from checkrein.shell.store import Store
from checkrein_audit.chains import Chain
from checkrein_audit.records import indexed
from checkrein_audit.tables import CHAINS, RECORDS

READ_AT_ONCE = 1000
READ_AT_ONCE_BYTES = 4 * 1024 * 1024
SCANNED_AT_ONCE = 2000
MAX_SCANS_PER_PAGE = 20

Place = tuple[int, int]
"""A chain's number, and a position in it."""

_column = RECORDS.c
# Records of one step share their time, and their numbers then give the order.
_ORDER = _column.time, _column.number, _column.chain, _column.position
_CURSOR = re.compile(r"(-?[0-9]+\.[0-9]+):([0-9]{1,9}):([0-9]{1,9}):([0-9]{1,18})")
_PLACE = tuple_(_column.chain, _column.position)
_AFTER = _column.tenant == bindparam("tenant"), tuple_(bindparam("chain"), bindparam("position")) < _PLACE
_SIZES = select(_column.chain, _column.position, func.length(_column.body)).where(*_AFTER)
_SIZES = _SIZES.order_by(*_PLACE.clauses).limit(READ_AT_ONCE)
_STRETCH = select(_column.chain, _column.position, _column.body).order_by(*_PLACE.clauses)
_STRETCH = _STRETCH.where(*_AFTER, tuple_(bindparam("last_chain"), bindparam("last_position")) >= _PLACE)


class _Rest(NamedTuple):
    """What is still to be read. It has one bound at each end: given two, SQLite may walk its index from the farther."""

    first: float = -inf
    last: float = inf
    newest: bool = False
    after: tuple[float, ...] | None = None

    def past(self, after: str | None) -> Self:
        if after is None:
            return self
        if not (cursor := _CURSOR.fullmatch(after)):
            raise Refusal(422, "invalid_request", "query.after: Pass the `next` of the page before.")
        time = float(cursor[1])
        rest = self._replace(after=(time, *map(int, cursor.groups()[1:])))
        return rest._replace(last=min(self.last, time)) if self.newest else rest._replace(first=max(self.first, time))

    def up_to(self, time: float) -> Self:
        return self._replace(first=time) if self.newest else self._replace(last=time)

    def period(self) -> list[ColumnElement[bool]]:
        return [_column.time >= self.first, _column.time <= self.last]

    def conditions(self) -> list[ColumnElement[bool]]:
        place = tuple_(_column.time + 0, *_ORDER[1:])
        return self.period() + ([place < self.after if self.newest else place > self.after] if self.after else [])


async def chains_of(store: Store, tenant: str) -> list[Chain]:
    rows = await store.rows(select(CHAINS.c.body).where(CHAINS.c.tenant == tenant))
    return [decoder(Chain).decode(body) for (body,) in rows]


async def stretch(store: Store, tenant: str, after: Place) -> Sequence[tuple[int, int, bytes]]:
    """The next lines in order of place, each with its place. Rows that claim the same place come together."""
    given: dict[str, object] = {"tenant": tenant, "chain": after[0], "position": after[1]}
    room = READ_AT_ONCE_BYTES
    for chain, position, size in await store.rows(_SIZES, given):
        given.update(last_chain=chain, last_position=position)
        if (room := room - size) < 0:
            break
    return await store.rows(_STRETCH, given) if "last_chain" in given else []


async def timeline(store: Store, run_id: str, limit: int, after: str | None) -> tuple[list[bytes], str | None]:
    """A page of a run's lines, oldest first, and the cursor for the rest."""
    statement = _rows().where(*within(literal(run_id)), *_Rest().past(after).conditions())
    return _page(await store.rows(statement.order_by(*_ORDER).limit(limit + 1)), limit)


async def search(
    store: Store, tenant: str, wanted: RecordFilter, limit: int, after: str | None, *, newest: bool
) -> tuple[list[bytes], str | None]:
    """A page of the lines that match. It may be short, or empty, and still have a cursor."""
    order = [each.desc() for each in _ORDER] if newest else _ORDER
    given = wanted.model_dump(include={"trace_id", "type", "principal", "tool", "verdict"}, exclude_none=True)
    matching = _rows().where(*(_column[name] == indexed(value) for name, value in given.items())).order_by(*order)
    if wanted.pseudonym:
        sought = literal(wanted.pseudonym.encode(), LargeBinary)
        place = (
            func.instr(_column.body, sought)
            if store.database.exclusive
            else func.pg_catalog.position(_column.body, sought)
        )
        matching = matching.where(place > 0)
    since, until = wanted.since.timestamp() if wanted.since else -inf, wanted.until.timestamp() if wanted.until else inf
    rest = _Rest(since, nextafter(until, -inf), newest).past(after)
    if wanted.run_id or wanted.trace_id:
        # The tenant is compared as an expression, so that no planner prefers an index that begins with it.
        narrow = matching.where(_column.tenant + "" == tenant, *within(_scope(wanted)), *rest.conditions())
        return _page(await store.rows(narrow.limit(limit + 1)), limit)
    found: list[Any] = []
    times = select(_column.time).where(_column.tenant == tenant).order_by(order[0]).offset(SCANNED_AT_ONCE).limit(1)
    for _ in range(MAX_SCANS_PER_PAGE):
        edges = [time for (time,) in await store.rows(times.where(*rest.period()))]
        near = matching.where(_column.tenant == tenant, *(rest.up_to(*edges) if edges else rest).conditions())
        found += await store.rows(near.limit(limit + 1 - len(found)))
        if len(found) > limit or not edges:
            return _page(found, limit)
        after = _cursor((nextafter(edges[0], -inf if newest else inf), 10**9 - 1 if newest else 0, 0, 0))
        rest = rest.past(after)
        await asyncio.sleep(0)
    return [row[-1] for row in found], after


def _rows() -> Select[*tuple[Any, ...]]:
    return select(*_ORDER, _column.body)


def _scope(wanted: RecordFilter) -> ColumnElement[str]:
    """Only the first record of a run is indexed by its trace, and leads to the others."""
    if wanted.run_id:
        return literal(wanted.run_id)
    first = RECORDS.alias().c
    return select(first.opens).where(first.trace_id == wanted.trace_id, first.opens.is_not(None)).distinct().cte().c[0]


def within(scope: ColumnElement[str]) -> tuple[ColumnElement[bool], ...]:
    return _column.id > scope + ":", _column.id < scope + ";"


def _page(rows: Sequence[Any], limit: int) -> tuple[list[bytes], str | None]:
    return [row[-1] for row in rows[:limit]], _cursor(rows[limit - 1][:-1]) if len(rows) > limit else None


def _cursor(key: Sequence[object]) -> str:
    return ":".join(map(repr, key))

"""A tenant's record as a stream of bytes. The service does not judge the rows: it shows them, for a verifier to."""

import asyncio
import csv
import io
from collections.abc import AsyncGenerator, AsyncIterator

from msgspec import Raw, json

from checkrein.api.requests import RecordFilter
from checkrein.audit.lines import Envelope
from checkrein.audit.signatures import Notary
from checkrein.errors import UnavailableError
from checkrein.resources import Checkpoint
from checkrein.shell.loop import Shell
from checkrein.shell.store import Store
from checkrein_audit import chains, reading

# A spreadsheet takes 32,767, and reads the rest as further cells.
MAX_CELL_CHARACTERS = 32_000
FOUND_AT_ONCE = 200

_COLUMNS = ("time", "id", "run_id", "trace_id", "type", "principal", "tool", "verdict", "data", "erased")
_NOWHERE = -(2**31), 0


class _Shown(Envelope):
    data: Raw
    erased: object = None


_shown = json.Decoder(_Shown).decode


async def current_checkpoint(shell: Shell, notary: Notary, tenant: str) -> Checkpoint:
    return chains.checkpoint(notary, tenant, await reading.chains_of(shell.store, tenant), shell.process.clock())


async def whole(shell: Shell, notary: Notary, checkpoint: Checkpoint) -> AsyncIterator[list[bytes]]:
    """The checkpoint, and every row but those that have joined a chain since."""
    yield [json.encode(checkpoint)]
    tenant, place = checkpoint.tenant, _NOWHERE
    while True:
        rows = await reading.stretch(shell.store, tenant, place)
        # A row is committed together with its head. So one that a later head does not cover was put there by hand.
        fresh = _joined_since(checkpoint, await current_checkpoint(shell, notary, tenant), place)
        if not rows:
            return
        yield [line for chain, position, line in rows if position not in fresh.get(chain, ())]
        chain, position, _ = rows[-1]
        place = chain, fresh[chain][-1] if position in fresh.get(chain, ()) else position
        await asyncio.sleep(0)


def _joined_since(earlier: Checkpoint, later: Checkpoint, sent: reading.Place) -> dict[int, range]:
    """The new positions of each chain. Raises UnavailableError if records that are still to be sent have expired."""
    then, fresh = {head.chain: head for head in earlier.chains}, {}
    for head in later.chains:
        old = then.get(head.chain)
        if old and (gone := min(head.expired, old.length)) > old.expired and (head.chain, gone) > sent:
            raise UnavailableError("records expired while they were being exported. Export again.")
        fresh[head.chain] = range(old.length + 1 if old else 1, head.length + 1)
    return fresh


async def matching(store: Store, tenant: str, wanted: RecordFilter) -> AsyncIterator[list[bytes]]:
    """Oldest first."""
    after = None
    while True:
        lines, after = await reading.search(store, tenant, wanted, FOUND_AT_ONCE, after, newest=False)
        yield lines
        if after is None:
            return
        await asyncio.sleep(0)


async def as_json_lines(pages: AsyncIterator[list[bytes]]) -> AsyncGenerator[bytes]:
    async for lines in pages:
        yield b"\n".join(lines) + b"\n" if lines else b""


async def as_csv(pages: AsyncIterator[list[bytes]]) -> AsyncGenerator[bytes]:
    yield f"\N{BYTE ORDER MARK}{','.join(_COLUMNS)}\r\n".encode()
    async for lines in pages:
        text = io.StringIO()
        csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(_cells, lines))
        yield text.getvalue().encode()


def _cells(line: bytes) -> list[str]:
    record = _shown(line)
    named = record.id, record.run_id, record.trace_id, record.type, record.principal, record.tool, record.verdict
    texts = *named, bytes(record.data).decode(), "yes" if record.erased else ""
    return [record.time.isoformat(), *(_inert(text) if text else "" for text in texts)]


def _inert(text: str) -> str:
    """Text that a spreadsheet shows and does not compute."""
    if len(text) > MAX_CELL_CHARACTERS // 2 and len(units := text.encode("utf-16-le")) > 2 * MAX_CELL_CHARACTERS:
        text = f"{units[: 2 * MAX_CELL_CHARACTERS].decode('utf-16-le', 'ignore')}... ({len(text):,} characters)"
    return text if text[0].isalnum() or text[0] == "{" else f"'{text}"

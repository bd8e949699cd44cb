"""Checks an export with nothing but trusted public keys, in one pass and in flat memory.

An export is a checkpoint and then each chain that it names, whole and in order. Anything else is a fault.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing

from msgspec import Raw, Struct, json

from checkrein.audit import lines
from checkrein.audit.gaps import Gap, Numbering
from checkrein.audit.signatures import Trust
from checkrein.errors import CheckreinError, InvalidInputError
from checkrein.resources import ChainHead, Checkpoint, Signed

_BOM = "\N{BYTE ORDER MARK}".encode()


class VerificationError(CheckreinError):
    """The first fault of an export. `record` is the id that the bad line states, if it has one."""

    def __init__(self, line: int, cause: str, record: str | None = None) -> None:
        super().__init__(f"line {line}: {f'record {record} ' if record else ''}{cause}.")
        self.line, self.record = line, record


class Verified(Struct):
    """`kept` counts the kept checkpoints that the export bears out, and `outlived` those that name expired records."""

    checkpoint: Checkpoint
    records: int = 0
    erased: int = 0
    kept: int = 0
    outlived: int = 0
    gaps: list[Gap] = []
    gap_count: int = 0


class _Wrapping(Struct):
    """A line that may hold a checkpoint: itself, or as the data of its CloudEvent."""

    type: str = ""
    data: Raw = Raw()


def verify(export: Iterable[bytes], trust: Trust, kept: Iterable[Checkpoint] | None = None) -> Verified:
    """Raises VerificationError, or InvalidInputError if the `kept` checkpoints cannot be used."""
    numbered = _numbered(export)
    number, first = next(numbered, (1, b""))
    with closing(Numbering()) as numbering:
        walk = _Walk(number, _opening(number, first, trust), numbered, trust, numbering)
        if kept is not None:
            walk.hold_against(kept)
        return walk.through()


def read_checkpoints(file: Iterable[bytes]) -> Iterator[Checkpoint]:
    """Read kept checkpoints, one a line, or the one that opens an earlier export. Raises InvalidInputError."""
    numbered = _numbered(file)
    for number, line in numbered:
        if line.startswith(b'{"hash":'):
            return
        if line == b"{":  # One checkpoint, laid out over many lines.
            line += b"".join(rest for _, rest in numbered)
        try:
            wrapping = json.decode(line, type=_Wrapping)
            yield json.decode(wrapping.data if wrapping.type == "checkrein.checkpoint" else line, type=Checkpoint)
        except ValueError, RecursionError:
            remedy = "Give what `checkrein audit checkpoint` prints, or events of the topic checkrein.checkpoints"
            raise InvalidInputError(f"line {number} of the kept checkpoints is not a checkpoint. {remedy}.") from None


class _Walk:
    def __init__(
        self, at: int, checkpoint: Checkpoint, rest: Iterator[tuple[int, bytes]], trust: Trust, numbering: Numbering
    ) -> None:
        self._at, self._rest, self._trust, self._numbering = at, rest, trust, numbering
        self._found = Verified(checkpoint)
        self._kept_hashes: dict[int, dict[int, set[str]]] = {head.chain: {} for head in checkpoint.chains}

    def hold_against(self, kept: Iterable[Checkpoint]) -> None:
        found, tenant = self._found, self._found.checkpoint.tenant
        expired = {head.chain: head.expired for head in found.checkpoint.chains}
        for checkpoint in (each for each in kept if each.tenant == tenant):
            if not self._trust.accepts(checkpoint):
                raise InvalidInputError(f"a kept checkpoint {_disowned(checkpoint, self._trust)}.")
            is_outlived = any(head.length < expired.get(head.chain, 0) for head in checkpoint.chains)
            found.outlived += is_outlived
            found.kept += not is_outlived
            for head in checkpoint.chains:
                self._kept_hashes.setdefault(head.chain, {}).setdefault(head.length, set()).add(head.hash)
        if not found.kept + found.outlived:
            raise InvalidInputError(f"no kept checkpoint is of the tenant {tenant}. Give one that is.")

    def through(self) -> Verified:
        found, checkpoint = self._found, self._found.checkpoint
        for head in checkpoint.chains:
            self._chain(head)
        if added := next(self._rest, None):
            self._at, line = added
            raise VerificationError(self._at, "has been added: the checkpoint does not cover it", self._read(line).id)
        for chain in checkpoint.broken:
            raise VerificationError(self._at + 1, f"the audit service found chain {chain} gone or its head forged")
        for chain in self._kept_hashes:
            raise VerificationError(self._at + 1, f"chain {chain} is in a kept checkpoint, and missing here")
        some_expired = any(head.expired for head in checkpoint.chains)
        found.gaps, found.gap_count = self._numbering.gaps(some_expired=some_expired)
        return found

    def _chain(self, head: ChainHead) -> None:
        before, kept, id = head.expired_hash.encode(), self._kept_hashes.pop(head.chain), None
        if kept.get(head.expired, {head.expired_hash}) != {head.expired_hash}:
            raise VerificationError(self._at, f"chain {head.chain} was rewritten since a kept checkpoint")
        for position in range(head.expired + 1, head.length + 1):
            id, before = self._record(head, position, before)
            if position in kept and kept[position] != {before.decode()}:
                raise VerificationError(self._at, "or one before it was rewritten since a kept checkpoint", id)
        if before.decode() != head.hash:
            raise VerificationError(self._at, "or one before it was rewritten: the checkpoint has another hash", id)
        if (length := max(kept, default=0)) > head.length:
            cause = f"chain {head.chain} ends at position {head.length}, and a kept checkpoint has it reach {length}"
            raise VerificationError(self._at + 1, f"{cause}. Its tail was cut, unless the export is the older one")
        self._found.records += head.length - head.expired

    def _record(self, head: ChainHead, position: int, before: bytes) -> tuple[str, bytes]:
        self._at, line = next(self._rest, (self._at + 1, b""))
        if not line:
            raise VerificationError(self._at, f"the export ends, without position {position} of chain {head.chain}")
        record = self._read(line)
        if record.position != position or record.chain != head.chain:
            cause = f"stands where position {position} of chain {head.chain} belongs: one was dropped, added or moved"
            raise VerificationError(self._at, cause, record.id)
        if not lines.follows(before, line):
            raise VerificationError(self._at, "has been changed: it does not match its hash", record.id)
        if erasure := lines.erasure_in(line):
            if not self._trust.accepts(erasure):
                cause = f"was erased, and its erasure {_disowned(erasure, self._trust)}"
                raise VerificationError(self._at, cause, record.id)
            self._found.erased += 1
        self._numbering.count(record)
        return record.id, lines.stated_hash(line)

    def _read(self, line: bytes) -> lines.Envelope:
        try:
            return lines.envelope_of(line)
        except ValueError, RecursionError:
            raise VerificationError(self._at, "this is not a whole record") from None


def _numbered(file: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    for number, raw in enumerate(file, 1):
        if line := (raw.removeprefix(_BOM) if number == 1 else raw).strip():
            yield number, line


def _opening(number: int, line: bytes, trust: Trust) -> Checkpoint:
    try:
        checkpoint = json.decode(line, type=Checkpoint)
    except ValueError, RecursionError:
        remedy = "Only a whole export can be verified: JSON Lines in UTF-8, with no filter"
        raise VerificationError(number, f"this is not the checkpoint that opens an export. {remedy}") from None
    if not trust.accepts(checkpoint):
        raise VerificationError(number, f"the checkpoint {_disowned(checkpoint, trust)}")
    if json.encode(checkpoint) != line:
        raise VerificationError(number, "the checkpoint has been written anew. Verify the export as it was sent")
    return checkpoint


def _disowned(statement: Signed, trust: Trust) -> str:
    if trust.knows(statement):
        return "does not match its signature"
    return f"names the key {statement.key[:16]}, which is not trusted. If it is yours, add it with --key"

"""Reads an export into what the executor did, in order. Results and all else that no verdict rests on are dropped."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from sys import intern
from typing import Any

import msgspec
from msgspec import Raw, Struct, json

from checkrein.errors import InvalidInputError
from checkrein.resources import Level, Panel

_VERDICTS = {"call.started", "call.held", "call.refused"}
_TOLD = _VERDICTS | {"call.edited", "call.succeeded", "call.failed"}


class Opening(Struct, gc=False):
    """How a run started."""

    agent: str
    context: Any
    roles: tuple[str, ...]
    signed_in: bool = False
    direct: bool = False


class Told(Struct, gc=False, omit_defaults=True):
    """The data of an executor's record. One with a `policy` is a verdict of the gate."""

    call_id: str = ""
    policy: str | None = None
    arguments: Any = None
    untrusted: tuple[str, ...] = ()
    used: dict[str, str] | None = None
    level: Level = "none"
    approvers: tuple[Panel, ...] = ()
    code: str = ""
    fits_schema: bool = False
    child: str | None = None


class Reading(Told):
    name: str = ""
    source: str = ""
    result: Any = None


class Deed(Struct, gc=False):
    """`told` is None if it has been erased. Records before it are missing unless it `is_whole`.

    All deeds are held at once, so `packed` keeps what was told as JSON, which takes far less room.
    """

    time: float
    run_id: str
    number: int
    type: str
    tool: str
    packed: bytes | None
    is_whole: bool = True

    @property
    def told(self) -> Told | None:
        return None if self.packed is None else (_reading if self.type == "fact.read" else _told)(self.packed)

    @property
    def is_verdict(self) -> bool:
        return told.policy is not None if (told := self.told) else self.type in _VERDICTS


@dataclass(slots=True)
class PastRun:
    tenant: str = ""
    requester: str = ""
    opening: Opening | None = None
    deeds: dict[int, Deed | None] = field(default_factory=dict)


class _Line(Struct, gc=False):
    type: str
    time: datetime
    tenant: str
    run_id: str | None = None
    requester: str | None = None
    stream: str = ""
    number: int = 0
    tool: str | None = None
    verdict: str | None = None
    data: Raw = Raw(b"{}")
    erased: Any = None


_line, _opening = json.Decoder(_Line).decode, json.Decoder(Opening).decode
_told, _reading = json.Decoder(Told).decode, json.Decoder(Reading).decode


def read_runs(lines: Iterable[bytes], source: str) -> dict[str, PastRun]:
    """A line that comes twice counts once, so exports may overlap. Raises InvalidInputError."""
    runs: defaultdict[str, PastRun] = defaultdict(PastRun)
    for number, text in enumerate(lines, 1):
        try:
            if (text := text.removeprefix(b"\xef\xbb\xbf")).strip() and (line := _line(text)).run_id:
                _take(runs[run_id := intern(line.run_id)], run_id, line)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            remedy = "Give the JSON Lines of `checkrein audit export`, as it wrote them"
            raise InvalidInputError(f"{source}:{number}: this is no audit record ({error}). {remedy}.") from None
    return runs


def in_order(runs: Iterable[PastRun]) -> list[Deed]:
    """By time, and within a run by number, since the clocks of replicas may differ."""
    deeds = []
    for run in runs:
        is_whole, latest = run.opening is not None, 0.0
        for expected, (number, deed) in enumerate(sorted(run.deeds.items()), 1):
            is_whole = is_whole and number == expected and not (deed and deed.packed is None)
            if deed:
                deed.time = latest = max(latest, deed.time)
                deed.is_whole = is_whole
                deeds.append(deed)
    return sorted(deeds, key=lambda deed: deed.time)


def _legible[Data](decode: Callable[[Raw], Data], line: _Line) -> Data | None:
    """A mask in place of a word that the replay goes by leaves no more to go on than an erasure."""
    try:
        return None if line.erased else decode(line.data)
    except msgspec.ValidationError:
        return None


def _take(run: PastRun, run_id: str, line: _Line) -> None:
    run.tenant, run.requester = intern(line.tenant), intern(line.requester or "")
    if line.type == "run.started":
        run.opening = _legible(_opening, line)
    elif line.stream == "executor":
        run.deeds[line.number] = None
        if line.type in _TOLD or line.type == "fact.read":
            told = _legible(_told if line.type in _TOLD else _reading, line)
            if told and told.policy is None and line.type == "call.started":  # A retry, or a fact or probe of the call.
                return
            kind, tool = intern(line.type if told or line.verdict else "erased"), intern(line.tool or "")
            run.deeds[line.number] = Deed(
                line.time.timestamp(), run_id, line.number, kind, tool, json.encode(told) if told else None
            )

"""Walks through the past, and keeps the ledgers as the executor would have under the proposed config.

The model's calls and the people's answers stay as they were. A call that would now be denied adds to no cap, takes
no business key and is no earlier call.
"""

import random
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from msgspec import Struct

from checkrein.config.schema import Config
from checkrein.messages import Ancestor, Mandate, Subject
from checkrein.resources import moment
from checkrein.shell.step import Step
from checkrein_executor.checks import closures
from checkrein_executor.gate import business_key
from checkrein_executor.ledger import Call, Claim, Entry, Ledger
from checkrein_executor.replay.blanks import whole_or_blank
from checkrein_executor.replay.gates import Gates
from checkrein_executor.replay.past import Deed, PastRun, Reading, Told, in_order
from checkrein_executor.replay.tallies import Tallies
from checkrein_executor.replay.verdicts import ALLOW, CANNOT_TELL, DENY, Case, Verdict, judge_again, recorded
from checkrein_executor.tables import LEDGERS, TABLES

_INCOMPLETE = "Records of its run have expired, been erased or been left out of the export."


class Change(Struct):
    """A call that would get another verdict, or of which that cannot be told. An erased one has no `call_id`."""

    time: datetime
    run_id: str
    call_id: str | None
    tool: str
    arguments: Any
    before: Verdict
    after: Verdict
    reason: str


class Report(Struct):
    calls: int
    changed: list[Change]
    cannot_tell: list[Change]


@dataclass(slots=True)
class _Open:
    """A call that has not ended. Once a passage has `differed`, the later ones would not have come about."""

    call: Call
    facts: dict[str, Any] = field(default_factory=dict)
    differed: Verdict | None = None
    passages: int = 0
    is_strict: bool = False


def replay(config: Config, runs: Mapping[str, PastRun]) -> Report:
    past = _Past(config, runs)
    deeds = in_order(runs.values())
    left = Counter(deed.run_id for deed in deeds)
    for deed in deeds:
        past.hear(deed)
        left[deed.run_id] -= 1
        if not left[deed.run_id]:
            past.forget(deed.run_id)
    return past.report


class _Past:
    def __init__(self, config: Config, runs: Mapping[str, PastRun]) -> None:
        self.report = Report(0, [], [])
        self._config, self._runs, self._gates, self._tallies = config, runs, Gates(config), Tallies()
        # It is never committed, and so keeps the states from one call to the next.
        self._step = Step(TABLES, lambda *_: None, random.Random(), now=0, worker="replay", has_room=True)
        self._open: dict[str, _Open] = {}
        self._ancestors: dict[str, tuple[Ancestor, ...]] = {}
        self._heard: dict[str, set[str]] = {}
        self._held: dict[str, Deed] = {}
        self._has_extra_calls = False

    def hear(self, deed: Deed) -> None:
        self._step.now, told = deed.time, deed.told
        if told is None or not deed.is_whole:
            self._pass_over(deed)
            return
        ledger = self._ledger(deed.run_id)
        if (each := self._open.get(told.call_id)) is None:
            tool, (original, is_undo, _) = self._config.tools.get(deed.tool), told.call_id.partition(".undo")
            call = Call(told.call_id, deed.tool, "", tool.effect if tool else "write", {})
            call.undoes = original if is_undo else None
            each = self._open[call.id] = _Open(call)
        if isinstance(told, Reading):
            each.facts[told.source] = whole_or_blank(told.result)
        elif deed.is_verdict:
            self._judge(ledger, each, deed, told)
        elif deed.type == "call.edited":
            each.call.proposed, each.call.permits = each.call.arguments, []
        elif each.is_strict and told.code in ("rejected", "approval_expired"):
            closures.close(self._config, self._step, ledger, deed.tool)
        if deed.type in ("call.succeeded", "call.failed", "call.refused"):
            self._end(ledger, self._open.pop(told.call_id), deed.type)

    def forget(self, run_id: str) -> None:
        """The run has no more deeds. Only others of its family could still need its ledger."""
        ledger = self._step.get(Ledger, run_id)
        if ledger and not (ledger.children or ledger.mandate.ancestors):
            self._tallies.forget(ledger.entries)
            self._heard.pop(run_id, None)
            del self._step.states[LEDGERS, run_id]

    def _pass_over(self, deed: Deed) -> None:
        """The verdict that follows an approval is of the same call, whose id may have been erased."""
        if not (deed.is_verdict or deed.type == "call.refused"):
            return
        held, told = self._held.pop(deed.run_id, None), deed.told
        if deed.type == "call.held":
            self._held[deed.run_id] = deed
        if deed.is_verdict and not (held and held.tool == deed.tool):
            self.report.calls += not (told and told.call_id in self._open and self._open[told.call_id].passages)
            self._list(deed, CANNOT_TELL, _INCOMPLETE)

    def _judge(self, ledger: Ledger, each: _Open, deed: Deed, told: Told) -> None:
        call, then = each.call, recorded(deed)
        self.report.calls += not each.passages
        call.arguments = dict(told.arguments) if isinstance(told.arguments, dict) else {}
        if call.undoes:
            ledger.entries.setdefault(call.undoes, Entry(call.undoes, "", [], None, None))
        ledger.untrusted = self._untrusted(ledger, told)
        is_as_trusted = bool(ledger.untrusted) == bool(told.untrusted)
        case = Case(self._step, ledger, call, told, then, each.facts, is_as_trusted, self._has_extra_calls)
        now, reason = judge_again(self._gates, self._tallies, case)
        each.facts, each.passages = {}, each.passages + 1
        is_news = now != then and each.differed is None
        if is_news:
            each.differed = now
            self._list(deed, now, reason)
        each.is_strict = (then if now == CANNOT_TELL else now).kind == "strict"
        starts_sooner = is_news and now == ALLOW
        self._has_extra_calls |= starts_sooner
        would = starts_sooner or (then == ALLOW and each.differed not in (ALLOW, DENY))
        self._tallies.count(call.id, case.charges, would=would, did=told.used or {} if then == ALLOW else {})
        if would:
            self._enter(ledger, call)
        if told.child:
            ledger.children[call.id] = told.child
            self._ancestors[told.child] = (*ledger.mandate.ancestors, Ancestor(ledger.id, ledger.subject.agent))

    def _enter(self, ledger: Ledger, call: Call) -> None:
        """The call would have been made."""
        if call.effect == "read" or (tool := self._gates.whole.tools.get(call.tool)) is None:
            return
        prints = [tool.fingerprint(each) for each in (call.arguments, call.proposed) if each is not None]
        entry = ledger.entries[call.id] = Entry(call.id, call.tool, prints, None, call.undoes, "done", receipt=call.id)
        with suppress(KeyError):  # The record may lack the arguments of the key.
            entry.claim = business_key(ledger, tool, call)
        if entry.claim and (once_per := tool.settings.once_per):
            until = once_per.lasts and self._step.now + once_per.lasts
            self._step.add(Claim(entry.claim, call.id, "done", until=until))

    def _end(self, ledger: Ledger, each: _Open, type: str) -> None:
        call = each.call
        if each.differed == DENY:
            return
        if type != "call.refused":
            self._heard.setdefault(_root(ledger), set()).add(call.tool)
        if type == "call.succeeded" or (type == "call.refused" and each.differed == ALLOW):
            ledger.latest_calls.append({"tool": call.tool, "args": call.arguments})
            if call.undoes:
                self._take_back(ledger, call.undoes)
        else:
            self._take_back(ledger, call.id)

    def _take_back(self, ledger: Ledger, call_id: str) -> None:
        self._tallies.take_back(call_id)
        entry = ledger.entries.pop(call_id, None)
        if entry and entry.claim and (claim := self._step.get(Claim, entry.claim)) and claim.call_id == call_id:
            claim.outcome = "not_done"

    def _untrusted(self, ledger: Ledger, told: Told) -> list[str]:
        """The sources on record, less the tools that would be trusted, and with those that would not."""
        heard, tools = self._heard.get(_root(ledger), set()), self._config.tools
        kept = [source for source in told.untrusted if source not in heard or source not in tools]
        return [*kept, *sorted(tool for tool in heard if tool in tools and tools[tool].untrusted)]

    def _ledger(self, run_id: str) -> Ledger:
        if ledger := self._step.get(Ledger, run_id):
            return ledger
        run = self._runs[run_id]
        opening = run.opening
        assert opening, "no deed of a run without one is whole"
        mandate = Mandate(
            opening.roles,
            opening.context,
            signed_in=opening.signed_in,
            direct=opening.direct,
            ancestors=self._ancestors.get(run_id, ()),
        )
        subject = Subject(run_id, run.tenant, run.requester, opening.agent, "")
        return self._step.add(Ledger(run_id, subject, 0, mandate=mandate))

    def _list(self, deed: Deed, verdict: Verdict, reason: str) -> None:
        call_id, arguments = (deed.told.call_id, deed.told.arguments) if deed.told else (None, None)
        change = Change(moment(deed.time), deed.run_id, call_id, deed.tool, arguments, recorded(deed), verdict, reason)
        (self.report.cannot_tell if verdict == CANNOT_TELL else self.report.changed).append(change)


def _root(ledger: Ledger) -> str:
    return ledger.mandate.ancestors[0].run_id if ledger.mandate.ancestors else ledger.id

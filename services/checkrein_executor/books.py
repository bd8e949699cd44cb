"""Bookkeeping for one step: each way in which a call ends reaches ledger, business key, audit and planner together."""

from dataclasses import dataclass, field
from typing import Any

from msgspec import Raw

from checkrein.messages import Handover, Reported
from checkrein.resources import Effect, Outcome, Reason
from checkrein.shell.brakes import Brakes
from checkrein.shell.step import Step, encode
from checkrein.values import MAX_RESULT_BYTES
from checkrein_executor import results
from checkrein_executor.checks import caps, history
from checkrein_executor.gate import Gate, business_key
from checkrein_executor.ledger import Call, Claim, Denial, Entry, Ledger
from checkrein_executor.messages import Attempt, Purpose
from checkrein_executor.tools.answers import selected

_HOLDS_BY_URGENCY: tuple[Reason, ...] = (
    "unknown_outcome",
    "permit_refused",
    "approval",
    "stopped",
    "breaker",
    "other_run",
    "rate_limit",
)


@dataclass(slots=True)
class Books:
    step: Step
    gate: Gate
    brakes: Brakes
    ledger: Ledger
    effects: dict[str, Effect] = field(default_factory=dict)
    turn_results: list[str] | None = None
    cut: list[int] = field(default_factory=list)
    handed: list[Handover] = field(default_factory=list)
    halted: int = 0
    shortfall: Reason | None = None
    contradicted: bool = False
    restates: bool = False

    def record(self, type: str, call: Call, **data: object) -> None:
        tool = call.tool
        if not (call.version or tool in self.gate.tools):  # It is the model's own text, and no name from the config.
            tool, data["invented"] = self.step.redactor.text(tool, self.ledger.sensitive), True
        self.step.record(self.ledger, type, call_id=call.id, tool=tool, **data)

    def start(
        self,
        call: Call,
        number: int,
        tool: str,
        arguments: dict[str, Any],
        *,
        purpose: Purpose,
        fact: str = "",
        **basis: object,
    ) -> Attempt:
        ledger, now = self.ledger, self.step.now
        deadline, context = now + self.gate.tools[tool].settings.timeout, ledger.mandate.context
        attempt = Attempt(ledger.subject, context, call.id, number, tool, arguments, now, deadline, purpose, fact)
        if call.status == "running" and call.effect != "read":
            attempt = self.gate.witness.mark(self.step, attempt)
        details = {"arguments": arguments, "attempt": number, "purpose": purpose} | ({"fact": fact} if fact else {})
        self.step.record(ledger, "call.started", call_id=call.id, tool=tool, **details, **basis)
        self.step.start(ledger, attempt)
        return attempt

    def intend(self, call: Call) -> None:
        """Enter a call that is about to change something, with its business key and its share of any cap."""
        ledger, tool = self.ledger, self.gate.tools[call.tool]
        # Rolling a sub-agent back is no further call of it, to be claimed or capped.
        if call.undoes in ledger.children:
            ledger.entries[call.id] = Entry(call.id, call.tool, [], None, call.undoes)
            return
        if call.id not in ledger.entries:
            fingerprints = [tool.fingerprint(each) for each in (call.arguments, call.proposed) if each is not None]
            entry = Entry(call.id, call.tool, fingerprints, business_key(ledger, tool, call), call.undoes)
            ledger.entries[call.id] = entry
            self.enter(entry, "pending")
        if tool.settings.caps:
            charges = caps.charges(self.step, tool, self.gate.names(ledger, call.id, call.arguments))
            caps.count_attempt(self.step, ledger.entries[call.id], charges)

    def release(self, entry: Entry) -> None:
        """A resolved call's function has ended at last, so "not done" no longer has to keep its repeats away."""
        if entry.worker:
            entry.worker = None
            self._mirror(entry)

    def succeed(self, call: Call, result: str, *, untrusted: tuple[str, ...] = ()) -> None:
        whole = result.encode()
        entry = self.ledger.entries.get(call.id)
        receipt = None
        if entry or len(whole) > MAX_RESULT_BYTES:
            receipt = results.keep_receipt(self.step, self.ledger, call.arguments, result, untrusted)
        if entry:
            self.enter(entry, "done", receipt=receipt)
        recorded = results.bounded(whole)
        self.record("call.succeeded", call, result=recorded, receipt=receipt, seconds=self._age(call))
        history.remember(self.step, self.ledger, call.tool, call.arguments)
        shown = self._shown(call, whole)
        self._settle(call, {"ok": True, "result": shown}, fulfilled=True, is_recorded=shown == recorded)

    def fail(self, call: Call, denial: Denial, type: str = "call.failed", **basis: object) -> None:
        """Settle a call that certainly changed nothing."""
        first = None
        if denial.receipt:
            receipt = results.read_receipt(self.step, denial.receipt)
            self.ledger.distrust(receipt.untrusted)
            first = self._shown(call, bytes(receipt.result))
        self.note(call, "not_done", denial.code)
        if call.undoes and self.ledger.entries[call.undoes].outcome == "done":  # An earlier undo may have arrived late.
            self.ledger.undo_failed = True
            self.enter(self.ledger.entries[call.undoes], "done", code="undo_failed")
        why = {"code": denial.code, "message": denial.message, "rule": denial.rule, "cause": denial.cause}
        self.record(type, call, **why, seconds=self._age(call), **basis)
        told = results.failure(self.ledger, denial, first)
        is_recorded = first is None and told["error"]["message"] == denial.message
        self._settle(call, told, fulfilled=denial.fulfilled, is_recorded=is_recorded)

    def refuse(self, call: Call, denial: Denial, **basis: object) -> None:
        """Make no further attempt. That does not take back an earlier one."""
        if call.doubtful:
            self.doubt(call, f"{call.error} It was not tried again ({denial.code}).")
        else:
            self.ledger.refusals += 1
            self.fail(call, denial, "call.refused", **basis)

    def doubt(self, call: Call, error: str) -> None:
        """Nobody knows whether the call took effect, so it waits for its probe or for an operator."""
        call.error = error
        tool = self.gate.tools.get(call.tool)
        if tool and tool.settings.probe:
            call.move("unknown", wake_at=self.step.now)
        else:
            call.move("unknown", hold="unknown_outcome")
        self.note(call, "unknown")
        self.record("call.unknown", call, error=error)

    def note(self, call: Call, outcome: Outcome, code: str | None = None) -> None:
        """Tell the planner how a call stands, if it is one that was meant to change something."""
        if entry := self.ledger.entries.get(call.id):
            self.enter(entry, outcome, code=code)
        elif call.effect != "read" and call.version:
            self.effects[call.id] = Effect(call.id, call.tool, outcome, code)

    def enter(self, entry: Entry, outcome: Outcome, *, code: str | None = None, receipt: str | None = None) -> None:
        was_done = entry.outcome == "done"
        entry.outcome, entry.code, entry.receipt = outcome, code, receipt or entry.receipt
        self.effects[entry.call_id] = entry.effect()
        if was_done and outcome == "done" and receipt is None:
            return
        self._mirror(entry)
        if entry.undoes and (outcome == "done" or was_done):
            is_undone = any(
                each.undoes == entry.undoes and each.outcome == "done" for each in self.ledger.entries.values()
            )
            self.enter(self.ledger.entries[entry.undoes], "undone" if is_undone else "done")

    def hear_from(self, tool: str) -> None:
        """The model is about to read what this tool has said. One that a reload has removed may have been untrusted."""
        registered = self.gate.tools.get(tool)
        if registered is None or registered.settings.untrusted:
            self.ledger.distrust([tool])

    def report(self) -> None:
        """Send the planner what this step has changed, if that is anything."""
        ledger = self.ledger
        holds = [call.hold for call in ledger.calls if call.hold]
        hold = min(holds, key=_HOLDS_BY_URGENCY.index, default=None)
        news = self.effects or self.turn_results or self.handed or self.halted or self.contradicted or self.restates
        if not news and hold == ledger.reported_hold:
            return
        ledger.reports += 1
        report = Reported(
            ledger.subject,
            ledger.reports,
            list(self.effects.values()),
            ledger.unreported_seconds,
            self.shortfall or hold,
            self.turn_results,
            self.halted,
            self.contradicted,
            self.handed,
            self.cut,
            list(ledger.untrusted),
            self.restates,
            list(ledger.sensitive) if self.turn_results or self.handed else [],
        )
        ledger.reported_hold, ledger.unreported_seconds = hold, 0
        self.step.send("planner", report)

    def _age(self, call: Call) -> float:
        return round(self.step.now - call.since, 6)

    def _shown(self, call: Call, result: bytes) -> Raw:
        tool = self.gate.tools.get(call.tool)
        result = selected(result, tool.settings.select if tool else None)
        if len(result) <= self.ledger.result_bytes or call.undoes or self.ledger.mandate.direct:
            return results.bounded(result, self.ledger.result_bytes)
        call.is_cut = True
        return results.keep_whole(self.step, self.ledger, call.id, result)

    def _settle(self, call: Call, told: dict[str, Any], *, fulfilled: bool, is_recorded: bool) -> None:
        """`is_recorded` says that the model is told no more and no less than the call's last record holds."""
        tool = self.gate.tools.get(call.tool)
        if call.proposed is not None:
            bound = tool.settings.bind if tool else {}
            edit = encode({name: value for name, value in call.arguments.items() if name not in bound})
            told["edited"] = {
                "note": "An approver replaced your arguments with these.",
                "arguments": results.bounded(edit),
            }
        is_anothers = "result" in told.get("error", ())
        if call.attempt or is_anothers:  # Even an error's text is the tool's to choose.
            self.hear_from(call.tool)
        if is_anothers and tool and tool.settings.probe:
            self.hear_from(tool.settings.probe.tool)
        if (call.proposed is not None or not is_recorded) and not call.undoes:
            self.record("call.told", call, told=told)
        call.move("settled")
        call.message, call.fulfilled = encode(told).decode(), fulfilled
        call.worker, call.reader, call.facts = None, None, {}

    def _mirror(self, entry: Entry) -> None:
        """Keep caps and business key in step with a call. A key that another call has taken since is left to it."""
        caps.settle(self.step, entry)
        if entry.claim is None:
            return
        claim = self.step.get(Claim, entry.claim) or self.step.add(Claim(entry.claim, entry.call_id, entry.outcome))
        if claim.call_id == entry.call_id or not claim.is_held(self.step.now):
            tool = self.gate.tools.get(entry.tool)
            lasts = tool and tool.settings.once_per and tool.settings.once_per.lasts
            claim.call_id, claim.receipt, claim.audience = entry.call_id, entry.receipt, self.ledger.audience()
            claim.outcome = "unknown" if entry.may_yet_happen() else entry.outcome
            claim.until = self.step.now + lasts if lasts and entry.outcome == "done" else None

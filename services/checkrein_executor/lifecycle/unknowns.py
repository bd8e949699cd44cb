"""Calls that may or may not have taken effect. A probe or an operator settles them; the platform never guesses.

"Not done" is believed only after the attempt's deadline, since until then it may still be on its way.
"""

import math

from msgspec import json

from checkrein.config.schema import Probe
from checkrein.errors import InvalidInputError, Refusal, not_found
from checkrein.expressions.cel import Scope
from checkrein.resources import Effect
from checkrein.values import to_json
from checkrein_executor import results
from checkrein_executor.books import Books
from checkrein_executor.checks import history, stops
from checkrein_executor.ledger import Call, Denial
from checkrein_executor.lifecycle import restores
from checkrein_executor.messages import Attempted, Resolve

MAX_PROBES = 100

_NOT_DONE = Denial("not_done", "The call was interrupted. It has since been found that it did not take effect.")


def resolve(books: Books, message: Resolve) -> Effect | Refusal:
    ledger = books.ledger
    call, entry = ledger.call(message.call_id), ledger.entries.get(message.call_id)
    if entry is None:
        return not_found("call")
    if call is None or call.status != "unknown":
        if entry.resolved and entry.outcome == message.outcome:
            return entry.effect()
        return Refusal(409, "not_unknown", f"The call's outcome is not unknown: it is {entry.outcome}.")
    if message.outcome == "not_done" and (seconds := call.deadline - books.step.now) > 0:
        return Refusal(409, "too_early", f"The call may still arrive. Check again in {math.ceil(seconds)} s.")
    if message.outcome == "not_done" and call.error == restores.FORGOTTEN:
        restores.clear(books, call, by=message.caller.name)
        return Effect(call.id, call.tool, "not_done", None)
    _settle(books, call, message.result if message.outcome == "done" else None, by=message.caller.name)
    return entry.effect()


def start_probe(books: Books, call: Call) -> None:
    probe = _probe_of(books, call)
    if probe is None or call.probes >= MAX_PROBES:
        call.move("unknown", hold="unknown_outcome")
        return
    stop = stops.stop_on(books.step, books.ledger, [probe.tool])
    call.move("unknown", hold="stopped" if stop else None if call.hold == "stopped" else call.hold)
    if stop or not books.step.has_room:
        call.wake_at = books.step.backoff(4)
        return
    try:
        scope = Scope(books.gate.names(books.ledger, call.id, call.arguments))
        arguments = books.gate.tools[probe.tool].arguments_from(probe.arguments, scope)
    except InvalidInputError as error:
        books.record("probe.failed", call, error=str(error))
        call.move("unknown", hold="unknown_outcome")
        return
    call.probes += 1
    call.reader, call.wake_at = books.step.worker, None
    books.start(call, call.probes, probe.tool, arguments, purpose="probe")


def hear_probe(books: Books, attempted: Attempted) -> None:
    attempt, outcome, step = attempted.attempt, attempted.outcome, books.step
    call = books.ledger.call(attempt.call_id)
    if call is None or call.status != "unknown" or call.reader is None or attempt.number != call.probes:
        return
    call.reader = None
    if (probe := _probe_of(books, call)) is None:
        call.move("unknown", hold="unknown_outcome")
        return
    try:
        if outcome.kind != "done":
            raise InvalidInputError(outcome.text)
        scope = Scope({**books.gate.names(books.ledger, call.id, call.arguments), "result": json.decode(outcome.text)})
        result = to_json(scope.value(probe.result)) if scope.holds(probe.done) else None
    except InvalidInputError as error:
        call.failed_probes += 1
        books.record("probe.failed", call, error=str(error))
        given_up = call.failed_probes >= books.gate.tools[probe.tool].settings.attempts
        call.move("unknown", hold="unknown_outcome" if given_up else None, wake_at=step.backoff(call.probes))
        return
    books.record("probe.answered", call, done=result is not None, result=results.bounded(outcome.text.encode()))
    quiet_at = call.deadline + probe.settle
    if result is not None or (attempt.started_at >= quiet_at and call.worker is None):
        if result is not None:
            books.hear_from(probe.tool)
        _settle(books, call, result, by=f"probe:{probe.tool}")
    elif attempt.started_at >= quiet_at:  # The function is still running, and no answer can rule its effect out.
        call.move("unknown", hold="unknown_outcome", wake_at=step.backoff(call.probes))
    else:
        call.move("unknown", wake_at=min(step.backoff(call.probes), quiet_at))


def hear_late(books: Books, attempted: Attempted) -> None:
    """The target's own answer, after the call was settled without it. Where the two differ, the answer is right."""
    attempt, outcome = attempted.attempt, attempted.outcome
    entry, tool = books.ledger.entries.get(attempt.call_id), books.gate.tools.get(attempt.tool)
    done = outcome.kind == "done"
    disproved = outcome.kind in ("failed", "retry") and tool is not None and tool.settings.effect == "write"
    contradicts = False
    if entry and not outcome.still_running:
        books.release(entry)
    if entry and entry.resolved and (done or disproved):
        contradicts = done == (entry.outcome == "not_done")
        if not done:
            books.enter(entry, "not_done", code=outcome.code)
        elif entry.outcome != "undone":
            books.enter(
                entry, "done", receipt=results.keep_receipt(books.step, books.ledger, attempt.arguments, outcome.text)
            )
    if contradicts and done:
        history.remember(books.step, books.ledger, attempt.tool, attempt.arguments)
    books.contradicted |= contradicts
    said = results.bounded(outcome.text.encode()) if done else outcome.text
    details = {"outcome": outcome.kind, "result": said, "contradicts": contradicts}
    books.step.record(books.ledger, "call.late_outcome", call_id=attempt.call_id, tool=attempt.tool, **details)


def _probe_of(books: Books, call: Call) -> Probe | None:
    """A tool that has changed since the call was sent may have a probe that asks another target."""
    tool = books.gate.tools.get(call.tool)
    return tool.settings.probe if tool and tool.version == call.version else None


def _settle(books: Books, call: Call, result: str | None, *, by: str) -> None:
    entry = books.ledger.entries[call.id]
    entry.resolved, entry.worker = True, call.worker
    books.record("call.resolved", call, outcome="not_done" if result is None else "done", by=by)
    if result is None:
        books.fail(call, _NOT_DONE)
    else:
        books.succeed(call, result)

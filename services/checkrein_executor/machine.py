"""The executor's state machine: which call of a run moves next.

Neighbouring reads go together. Any other call waits until all before it have settled, and once one of them has not
worked, the rest of the turn is skipped.
"""

from collections.abc import Iterator
from itertools import groupby

from checkrein.errors import not_found
from checkrein.messages import ApprovalSettled, HaltRequested, Purge, Served, TurnProposed, call_id, run_of
from checkrein.shell.brakes import Brakes, Nudged, Ticket
from checkrein.shell.step import Due, Orphaned, Step
from checkrein_executor.books import Books
from checkrein_executor.checks.stops import Switched, switch
from checkrein_executor.gate import CANCELLED, EXPIRED, Gate
from checkrein_executor.ledger import Call, Denial, Ledger
from checkrein_executor.lifecycle import approvals, attempts, facts, handovers, restores, retention, rollback, unknowns
from checkrein_executor.messages import Attempted, Resolve

_SKIPPED = Denial("skipped", "An earlier call of this turn did not work, so this one did not run.")
_LISTENERS = {"probe": unknowns.hear_probe, "fact": facts.hear}

Incoming = (
    TurnProposed
    | HaltRequested
    | Purge
    | ApprovalSettled
    | Served
    | Attempted
    | Resolve
    | Switched
    | Nudged
    | Due
    | Orphaned
)


def decide(gate: Gate, step: Step, message: Incoming) -> object:
    brakes = Brakes(step, gate.throttle)
    if isinstance(message, Switched):
        return switch(brakes, message, gate.witness.restored_at)
    return _decide_for_run(gate, brakes, cause) if (cause := brakes.resolve(message)) else None


def _decide_for_run(gate: Gate, brakes: Brakes, message: object) -> object:
    ledger = _ledger_for(brakes.step, message)
    if ledger is None:
        return not_found("call")
    if ledger.purge == "done":
        retention.hear_after_purge(brakes.step, ledger, message)
        return not_found("call")
    books, answer = Books(brakes.step, gate, brakes, ledger), None
    match message:
        case TurnProposed(turn=turn) if turn == ledger.turn + 1 and not ledger.calls:
            _open_turn(gate, ledger, message)
        case HaltRequested(number=number):
            if ledger.halt is None or number > ledger.halt.number:
                ledger.halt, ledger.undo_failed = message, False
            if number == ledger.halt.number:
                restores.close_gaps(books, message)
        case Purge():
            ledger.purge = "wanted"
        case ApprovalSettled():
            approvals.hear(books, message)
        case Served():
            handovers.hear(books, message)
        case Attempted(attempt=attempt):
            ledger.unreported_seconds += message.seconds
            brakes.note(attempt.tool, ledger.subject.tenant, answered=message.outcome.kind in ("done", "failed"))
            _LISTENERS.get(attempt.purpose, attempts.conclude)(books, message)
        case Resolve():
            answer = unknowns.resolve(books, message)
        case Ticket():
            attempts.wake(books, message)
        case Orphaned(worker=worker):
            attempts.abandon(books, worker)
    _proceed(books)
    books.report()
    if ledger.purge:
        retention.purge_if_idle(brakes.step, ledger)
    return answer


def _open_turn(gate: Gate, ledger: Ledger, proposed: TurnProposed) -> None:
    ledger.turn, ledger.says, ledger.mandate = proposed.turn, proposed.says, proposed.mandate or ledger.mandate
    ledger.keep_masked(proposed.sensitive)
    ledger.result_bytes, ledger.planning = proposed.result_bytes, proposed.planning
    ledger.untrusted += proposed.mandate.untrusted if proposed.mandate else ()
    ledger.calls = [
        gate.admit(ledger, call_id(ledger.id, ledger.turn, index), each) for index, each in enumerate(proposed.calls)
    ]


def _ledger_for(step: Step, message: object) -> Ledger | None:
    match message:
        case TurnProposed(subject=subject) | HaltRequested(subject=subject) | Purge(subject=subject):
            return step.get(Ledger, subject.run_id) or step.add(Ledger(subject.run_id, subject, records=0))
        case ApprovalSettled(subject=subject) | Served(subject=subject):
            return step.get(Ledger, subject.run_id)
        case Attempted(attempt=attempt):
            return step.get(Ledger, attempt.subject.run_id)
        case Resolve():
            ledger = step.get(Ledger, run_of(message.call_id))
            return ledger if ledger and message.caller.sees(ledger.subject) else None
        case Ticket(waiter=waiter):
            return step.get(Ledger, run_of(waiter))
        case Due(id=id) | Orphaned(id=id):
            return step.get(Ledger, id)
    return None


def _proceed(books: Books) -> None:
    ledger = books.ledger
    while _settle_calls(books):
        if ledger.calls and ledger.calls[0].undoes is None:
            books.turn_results = [call.message for call in ledger.calls]
            books.cut = [index for index, call in enumerate(ledger.calls) if call.is_cut]
        ledger.calls = []
        # A halt may have overtaken the last turn, whose calls must still be answered.
        if (halt := ledger.halt) is None or halt.number == ledger.halted or halt.turns > ledger.turn:
            return
        if halt.rollback and (undo := rollback.next_undo(books, halt.number)):
            ledger.calls = [undo]
        else:
            books.halted = ledger.halted = halt.number
            books.shortfall = rollback.shortfall(ledger) if halt.rollback else None


def _settle_calls(books: Books) -> bool:
    """Move each call that may move, and say whether all have now settled."""
    on_track = True
    for group in _groups(books):
        for call in group:
            _nudge(books, call, on_track=on_track)
            attempts.give_back_slots(books, call)
        if any(call.status != "settled" for call in group):
            return False
        on_track = on_track and all(call.fulfilled for call in group)
    return True


def _groups(books: Books) -> Iterator[list[Call]]:
    def company(call: Call) -> str | None:
        """A read whose rules look at earlier calls goes alone too, or a turn's reads would not count each other."""
        tool = books.gate.tools.get(call.tool)
        return None if call.effect == "read" and not (tool and tool.reads("calls")) else call.id

    return (list(group) for _, group in groupby(books.ledger.calls, key=company))


def _nudge(books: Books, call: Call, *, on_track: bool) -> None:
    call.since = call.since or books.step.now
    if books.ledger.halt and not call.undoes and call.status in ("proposed", "ready", "checking", "awaiting"):
        approvals.withdraw(books, call)
        books.refuse(call, CANCELLED)
    elif call.status == "proposed" and not on_track:
        books.refuse(call, _SKIPPED)
    elif call.status == "proposed" or (call.status == "ready" and _is_due(books, call)):
        attempts.try_to_start(books, call)
    elif call.status == "awaiting" and _is_due(books, call):
        approvals.deny(books, call, EXPIRED)
    elif call.status == "unknown" and _is_due(books, call):
        unknowns.start_probe(books, call)


def _is_due(books: Books, call: Call) -> bool:
    return call.wake_at is not None and call.wake_at <= books.step.now

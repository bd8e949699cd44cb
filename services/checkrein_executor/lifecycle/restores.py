"""A restored database has forgotten what was done after its backup, so a person must say what has not been done.

That holds for good for whatever was asked for before the restore. For the rest it holds until the tenant's stop
`restore` is lifted, since a forgotten business key or idempotency key would let a new run repeat an old effect.
"""

from checkrein.messages import HaltRequested, Served
from checkrein.shell.step import first_id_at
from checkrein.values import digest
from checkrein_executor.books import Books
from checkrein_executor.checks import stops
from checkrein_executor.ledger import Call, Ledger
from checkrein_executor.lifecycle import handovers, rollback

FORGOTTEN = "The database was restored from a backup, and does not know whether this has been done since."
_LOST = "The database was restored from a backup, which lost this call's answer."


def is_in_doubt(books: Books, call: Call) -> bool:
    restored_at = books.gate.witness.restored_at
    if not restored_at or call.effect == "read" or books.gate.tools[call.tool].settings.is_served:
        return False
    if call.cleared == _clearance(books, call):
        return False
    return _is_older(books, restored_at) or stops.switchboard(books.step, books.ledger.subject.tenant).holds(
        restored_at
    )


def ask(books: Books, call: Call) -> None:
    """No probe may answer: it could look for this call's id, and the forgotten call may have had another."""
    call.move("ready")
    books.intend(call)
    call.error, call.sent_at = FORGOTTEN, books.gate.witness.restored_at
    call.deadline = call.sent_at + books.gate.tools[call.tool].settings.timeout
    call.move("unknown", hold="unknown_outcome")
    books.note(call, "unknown")
    books.record("call.unknown", call, error=FORGOTTEN)


def clear(books: Books, call: Call, *, by: str) -> None:
    """It has not been done, so it goes through the gate again. Until then it holds no business key."""
    books.record("call.resolved", call, outcome="not_done", by=by)
    if not call.attempt:
        books.enter(books.ledger.entries.pop(call.id), "not_done")
    books.note(call, "pending")
    call.error, call.cleared, call.doubtful = "", _clearance(books, call), False
    call.resume(books.step.now)


def close_gaps(books: Books, halt: HaltRequested) -> None:
    """A restore loses what was in Kafka at its backup. So the halt of an older run waits for no message."""
    ledger = books.ledger
    if ledger.id >= first_id_at("run", books.gate.witness.restored_at):
        return
    ledger.turn, ledger.reports = max(ledger.turn, halt.turns), max(ledger.reports, halt.reports)
    books.effects, books.restates = {id: entry.effect() for id, entry in ledger.entries.items()}, True
    for call in ledger.calls:
        if call.id != halt.serving:
            lost = Served(ledger.subject, call.id, _LOST, "interrupted", changed=call.id in ledger.children)
            handovers.hear(books, lost)
    if ledger.halted == halt.number:
        books.halted, books.shortfall = halt.number, rollback.shortfall(ledger) if halt.rollback else None


def _is_older(books: Books, restored_at: float) -> bool:
    ancestors = books.ledger.mandate.ancestors
    root = books.step.get(Ledger, ancestors[0].run_id) if ancestors else books.ledger
    if root is None or root.id < first_id_at("run", restored_at):
        return True
    return root.mandate.event_at is not None and root.mandate.event_at < restored_at


def _clearance(books: Books, call: Call) -> str:
    """An operator's word covers neither edited arguments nor a later restore."""
    return digest(books.gate.witness.restored_at, call.arguments)[:32]

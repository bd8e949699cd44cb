"""From the gate to an outcome. A write is tried again only if it provably never arrived."""

from checkrein.shell.brakes import Hold, Ticket
from checkrein_executor.books import Books
from checkrein_executor.checks import stops
from checkrein_executor.checks.policy import Requirement
from checkrein_executor.gate import PROCESSES
from checkrein_executor.ledger import Call, Denial
from checkrein_executor.lifecycle import approvals, facts, handovers, restores, unknowns
from checkrein_executor.lifecycle.basis import basis_of
from checkrein_executor.messages import Attempted, Outcome, Purpose

RECHECK_SECONDS = 0.5
MAX_ORPHANED_READINGS = 5

_UNCHECKED = Denial("denied", "This call could not be checked.", cause="The executor stopped while it read the facts.")
_ORPHANED = Outcome("unknown", "The executor stopped while the call was under way.", "interrupted")


def try_to_start(books: Books, call: Call) -> None:
    """The verdict, the business key and the intent are committed together, and only then does anything leave."""
    step = books.step
    verdict = books.gate.judge(step, books.ledger, call)
    # It goes on in the room that reading its facts took. In line they would go stale, and be read again for ever.
    keeps_room = verdict == "go" and call.facts and not step.is_draining
    if isinstance(verdict, Denial):
        books.refuse(call, verdict, arguments=None if call.flaw else call.arguments, **basis_of(books, call, verdict))
    elif isinstance(verdict, Requirement):
        approvals.ask(books, call, verdict)
    elif verdict == "other_run":
        call.move("ready", hold="other_run", wake_at=step.now + RECHECK_SECONDS)
    elif not (step.has_room or keeps_room):
        call.move("ready", wake_at=step.place_in_line())
    elif hold := _hold(books, call):
        call.move("ready", hold=hold.reason)
        call.ticket = hold.ticket
    elif verdict == "needs_facts":
        facts.fetch(books, call)
    elif restores.is_in_doubt(books, call):
        restores.ask(books, call)
    elif call.facts and not books.brakes.start_late(call.tool):
        call.move("ready", wake_at=step.now + RECHECK_SECONDS)
    else:
        basis = basis_of(books, call)
        call.move("running")
        if call.effect != "read":
            books.intend(call)
        call.attempt += 1
        if books.gate.tools[call.tool].settings.is_served:
            handovers.hand_over(books, call, basis)
        else:
            purpose: Purpose = "undo" if call.undoes else "model"
            attempt = books.start(call, call.attempt, call.tool, call.arguments, purpose=purpose, **basis)
            call.worker, call.sent_at, call.deadline = step.worker, attempt.started_at, attempt.deadline
    if call.status != "checking":
        call.facts = {}


def wake(books: Books, ticket: Ticket) -> None:
    """A brake lets a call try again."""
    if (call := books.ledger.call(ticket.waiter)) and call.ticket == ticket.id:
        call.resume(books.step.now)


def give_back_slots(books: Books, call: Call) -> None:
    if call.slots and call.status != "checking" and call.hold not in ("rate_limit", "breaker"):
        was_sent = all(slot.at <= call.sent_at for slot in call.slots.values())
        keep = _subjects(books, [call.tool]) if call.worker else ()
        books.brakes.leave(call.slots, keep=keep, unused=None if was_sent else call.tool)


def _hold(books: Books, call: Call) -> Hold | None:
    """Slots are taken before facts are read, so that a call does not lose its turn over them."""
    subject = books.ledger.subject
    tools = [call.tool, *(fact.tool for fact in books.gate.tools[call.tool].settings.facts.values())]
    if stop := stops.stop_on(books.step, books.ledger, tools):
        books.record("call.stopped", call, target=stop.target, by=stop.by)
        return stops.wait_for(books.brakes, stop, subject.tenant, call.id)
    return books.brakes.enter(_subjects(books, tools), call.slots, call.id, subject.tenant)


def _subjects(books: Books, tools: list[str]) -> set[str]:
    registered = books.gate.tools
    return {*tools, *(PROCESSES for tool in tools if tool in registered and registered[tool].runtime.starts_process)}


def conclude(books: Books, attempted: Attempted) -> None:
    attempt, outcome = attempted.attempt, attempted.outcome
    call = books.ledger.call(attempt.call_id)
    if call is None or call.status == "settled":
        unknowns.hear_late(books, attempted)
    elif outcome.kind == "done":
        approvals.withdraw(books, call)
        books.succeed(call, outcome.text)
    elif attempt.number == call.attempt and call.status in ("running", "unknown"):
        _fall_short(books, call, outcome)


def abandon(books: Books, worker: str) -> None:
    for entry in books.ledger.entries.values():
        if entry.worker == worker:
            books.release(entry)
    for call in books.ledger.calls:
        if call.worker == worker and call.status == "running":
            _fall_short(books, call, _ORPHANED)
        elif call.worker == worker:
            call.worker = None
        if call.reader == worker and call.status == "checking":
            facts.fall_short(books, call, _UNCHECKED, MAX_ORPHANED_READINGS)
        elif call.reader == worker:
            call.reader, call.wake_at = None, books.step.now


def _fall_short(books: Books, call: Call, outcome: Outcome) -> None:
    tool, uncertain = books.gate.tools.get(call.tool), outcome.kind == "unknown"
    if not outcome.still_running:
        call.worker = None
    if uncertain and call.status == "unknown":
        return
    call.error = outcome.text
    call.doubtful |= uncertain and call.effect == "idempotent"
    safe_to_retry = outcome.kind == "retry" or (uncertain and call.effect != "write")
    # A function that is still running keeps its place, and under a concurrency limit a retry would need another.
    is_in_the_way = outcome.still_running and tool and tool.settings.concurrency
    if safe_to_retry and tool and call.attempt < tool.settings.attempts and not is_in_the_way:
        if call.status == "unknown":
            books.note(call, "pending")
        # That our own process died is no reason to give the target time.
        call.move("ready", wake_at=books.step.now if outcome is _ORPHANED else books.step.backoff(call.attempt))
        call.worker = call.reader = None
        give_back_slots(books, call)  # The retry may start within this step, and must pass the brakes again.
        books.record("call.retrying", call, error=outcome.text)
    elif call.doubtful or (uncertain and call.effect == "write"):
        books.doubt(call, outcome.text)
    else:
        books.fail(call, Denial(outcome.code, outcome.text))

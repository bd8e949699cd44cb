"""Calls that the platform serves itself. Once the gate has passed one, it is done within a commit, so never in doubt.

The planner serves most of them, since they are about its runs: plans, questions, notes and sub-agents.
"""

from checkrein.messages import Handover, Served
from checkrein_executor import results
from checkrein_executor.books import Books
from checkrein_executor.ledger import Call, Denial

_NO_SUCH_RESULT = Denial("not_found", "This run has no truncated result with that id. Call its tool again.")


def hand_over(books: Books, call: Call, basis: dict[str, object]) -> None:
    ledger, step, tool = books.ledger, books.step, books.gate.tools[call.tool].settings
    child = ledger.children.get(call.undoes) if call.undoes else None
    if tool.agent and not call.undoes:
        child = ledger.children[call.id] = step.new_id("run")
    purpose = "undo" if call.undoes else "model"
    books.record(
        "call.started", call, arguments=call.arguments, attempt=call.attempt, purpose=purpose, child=child, **basis
    )
    call.sent_at = step.now
    if tool.builtin != "read_result":
        books.handed.append(Handover(call.id, call.tool, call.arguments, child, undo=bool(call.undoes)))
    elif page := results.read_on(step, ledger, call.arguments["id"], call.arguments["next_offset"]):
        books.succeed(call, page.decode())
    else:
        books.fail(call, _NO_SUCH_RESULT)


def hear(books: Books, served: Served) -> None:
    ledger = books.ledger
    if (call := ledger.call(served.call_id)) is None or call.status != "running" or call.worker:
        return
    ledger.distrust(served.untrusted)
    ledger.keep_masked(served.sensitive)
    if served.code is None:
        books.succeed(call, served.text, untrusted=served.untrusted)
        return
    books.fail(call, Denial(served.code, served.text))
    if call.undoes and served.code == "undo_missing":  # As with any effect that has no undo, the rollback goes on.
        ledger.undo_failed = False
        books.enter(ledger.entries[call.undoes], "done", code=served.code)
    elif served.changed:
        books.enter(ledger.entries[call.id], "done", code=served.code)

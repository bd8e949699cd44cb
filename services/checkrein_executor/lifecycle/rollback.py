"""Undoes a run's effects, newest first. Each undo is an ordinary call: gated, in the ledger, and never repeated."""

from msgspec import json

from checkrein.errors import InvalidInputError
from checkrein.expressions.cel import Scope
from checkrein.resources import Reason
from checkrein_executor.books import Books
from checkrein_executor.gate import invalid_arguments
from checkrein_executor.ledger import Call, Entry, Ledger
from checkrein_executor.results import read_receipt


def next_undo(books: Books, rollback_number: int) -> Call | None:
    """An effect without an undo is passed over. A failed undo ends the rollback, since earlier effects may bear it."""
    if books.ledger.undo_failed:
        return None
    for entry in reversed(_standing(books.ledger)):
        tool, call_id = books.gate.tools.get(entry.tool), f"{entry.call_id}.undo{rollback_number}"
        is_delegated = entry.call_id in books.ledger.children
        if tool and tool.settings.agent and is_delegated:
            if call_id in books.ledger.entries:
                continue
            return Call(call_id, entry.tool, tool.version, "write", {}, undoes=entry.call_id)
        if tool is None or is_delegated or (undo := tool.settings.undo) is None:
            if entry.code != "undo_missing":
                books.enter(entry, "done", code="undo_missing")
            continue
        undoer, receipt = books.gate.tools[undo.tool], read_receipt(books.step, entry.receipt)
        names = {
            **books.gate.names(books.ledger, entry.call_id, receipt.arguments),
            "result": json.decode(receipt.result),
        }
        call = Call(call_id, undo.tool, undoer.version, undoer.settings.effect, {}, undoes=entry.call_id)
        try:
            call.arguments = Scope(names).values(undo.arguments)
        except InvalidInputError as error:
            call.flaw = invalid_arguments(str(error))
        books.gate.bind(books.ledger, call)
        return call
    return None


def shortfall(ledger: Ledger) -> Reason | None:
    """Why a rollback that has gone as far as it can has left effects behind, if it has."""
    if not _standing(ledger):
        return None
    return "undo_failed" if ledger.undo_failed else "undo_missing"


def _standing(ledger: Ledger) -> list[Entry]:
    """A sub-agent counts even if it seemed to have done nothing, since a late outcome may have shown otherwise."""
    return [
        entry
        for entry in ledger.entries.values()
        if entry.undoes is None
        and (entry.outcome == "done" or (entry.call_id in ledger.children and entry.outcome != "undone"))
    ]

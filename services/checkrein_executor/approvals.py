"""The executor's side of an approval. Only a genuine permit for the very call that waits lets it go on, once."""

from checkrein.messages import ApprovalSettled, ApprovalWanted
from checkrein.permits import PERMIT_SECONDS
from checkrein_executor.books import Books
from checkrein_executor.gate import EXPIRED, Denial
from checkrein_executor.ledger import Call


def ask(books: Books, call: Call) -> None:
    step, settings = books.step, books.gate.tools[call.tool].settings
    call.approval_id, call.level = step.new_id("approval"), settings.level
    call.expires_at = step.now + settings.approval_seconds
    # The approval service keeps the deadline. Ours is for when it never answers, and no permit could still be good.
    call.move("awaiting", hold="approval", wake_at=call.expires_at + PERMIT_SECONDS)
    books.note(call, "pending")
    books.record("call.held", call, arguments=call.arguments, level=call.level, approval_id=call.approval_id)
    step.send("approval", _request(books, call, withdrawn=False))


def withdraw(books: Books, call: Call) -> None:
    if call.status == "awaiting":
        books.step.send("approval", _request(books, call, withdrawn=True))


def hear(books: Books, settled: ApprovalSettled) -> None:
    call = books.ledger.call(settled.call_id)
    if call is None or call.status != "awaiting" or call.approval_id != settled.approval_id:
        return
    if settled.status == "rejected":
        comment = f" They said: {settled.comment}" if settled.comment else ""
        deny(books, call, Denial("rejected", f"A person rejected this call, so it did not run.{comment}"))
    elif settled.permit is None:
        deny(books, call, EXPIRED)
    elif fault := books.gate.fault_of(settled.permit, books.ledger, call):
        books.record("permit.refused", call, cause=fault)
    else:
        call.permit = settled.permit
        call.move("ready", wake_at=books.step.now)


def deny(books: Books, call: Call, denial: Denial) -> None:
    if call.level == "strict":
        books.ledger.closed_tools.append(call.tool)
    books.refuse(call, denial)


def _request(books: Books, call: Call, *, withdrawn: bool) -> ApprovalWanted:
    assert call.approval_id
    assert call.version
    reason = f"{call.tool} needs approval ({call.level})"
    return ApprovalWanted(
        subject=books.ledger.subject,
        approval_id=call.approval_id,
        call_id=call.id,
        tool=call.tool,
        version=call.version,
        arguments=call.arguments,
        level=call.level,
        reason=f"{reason}, to roll the run back" if call.undoes else reason,
        expires_at=call.expires_at,
        withdrawn=withdrawn,
    )

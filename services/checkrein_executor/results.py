"""What the model is told about a call. It is always bounded; the whole result stays in a receipt."""

from collections.abc import Callable
from typing import Any

from msgspec import Raw, Struct

from checkrein.messages import whole_result_id
from checkrein.shell.state import Payload
from checkrein.shell.step import Step, decoder, encode
from checkrein.text.cuts import start_of, without_fragment
from checkrein.values import MAX_RESULT_BYTES
from checkrein_executor.ledger import Denial, Ledger

MAX_MEMBER_CHARACTERS = 500

# A model is given the end of a call's id. This much of the run's keeps it from matching one of an earlier run.
_RUN_DIGITS = 4


class Receipt(Struct, omit_defaults=True):
    """`untrusted` is what a sub-agent had read. It marks whoever is given the result again."""

    arguments: dict[str, Any]
    result: Raw
    untrusted: tuple[str, ...] = ()


def keep_receipt(
    step: Step, ledger: Ledger, arguments: dict[str, Any], result: str, untrusted: tuple[str, ...] = ()
) -> str:
    receipt = Raw(encode(Receipt(arguments, Raw(result.encode()), untrusted)))
    return step.add(Payload(step.new_id("payload"), ledger.subject.tenant, ledger.id, receipt)).id


def read_receipt(step: Step, id: str | None) -> Receipt:
    payload = step.get(Payload, id) if id else None
    return decoder(Receipt).decode(payload.value) if payload else Receipt({}, Raw(b"null"))


def bounded(result: bytes, limit: int = MAX_RESULT_BYTES) -> Raw:
    """The result, or if that is too long, its start as a string with a note that says so."""
    if len(result) <= limit:
        return Raw(result)
    return Raw(_part(result, 0, limit, lambda text, _: {"truncated": True, "bytes": len(result), "start": text}))


def keep_whole(step: Step, ledger: Ledger, call_id: str, result: bytes) -> Raw:
    """Keep a long result for the model to page through, and return its start."""
    step.add(Payload(whole_result_id(call_id), ledger.subject.tenant, ledger.id, Raw(result)))
    note = {"truncated": True, "bytes": len(result), "id": call_id[len(ledger.id) - _RUN_DIGITS :]}

    def frame(text: str, end: int) -> object:
        return {**note, "next_offset": end, "start": text, "rest": "Call read_result with this id and next_offset."}

    return Raw(_part(result, 0, ledger.result_bytes, frame))


def read_on(step: Step, ledger: Ledger, id: str, offset: int) -> bytes | None:
    payload = step.get(Payload, whole_result_id(ledger.id[:-_RUN_DIGITS] + id))
    if payload is None or payload.run_id != ledger.id:
        return None
    whole = bytes(payload.value)
    return _part(
        whole,
        offset,
        ledger.result_bytes,
        lambda text, end: {"next_offset": end if whole[end:] else None, "text": text},
    )


def _part(whole: bytes, offset: int, limit: int, frame: Callable[[str, int], object]) -> bytes:
    """As much from `offset` on as fits the limit in its frame, which is told where the part ends."""
    end = min(offset + limit - 100, len(whole))
    while True:
        while end < len(whole) and whole[end] & 0xC0 == 0x80:  # It is in the middle of a character.
            end -= 1
        text = whole[offset:end].decode(errors="ignore")
        kept = _without_last_member(text) if end < len(whole) else text
        if len(part := encode(frame(kept, end - len(text[len(kept) :].encode())))) <= limit:
            return part
        end -= (end - offset) // 8 + 1


def _without_last_member(start: str) -> str:
    """A field's value stays with its name, by which it may have to be masked, unless it is a long one."""
    comma = start.rfind(',"', -min(MAX_MEMBER_CHARACTERS, len(start) // 2))
    return start[:comma] if comma > 0 else without_fragment(start)


def failure(ledger: Ledger, denial: Denial, first_result: Raw | None) -> dict[str, Any]:
    error = {"code": denial.code, "message": start_of(denial.message, max(ledger.result_bytes // 4, 300))}
    return {"ok": False, "error": error if first_result is None else {**error, "result": first_result}}

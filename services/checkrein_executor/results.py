"""What the model is told about a call. It is always bounded; the whole result stays in a receipt."""

from typing import Any

from msgspec import Raw, Struct

from checkrein.shell.state import Payload
from checkrein.shell.step import Step, decoder, encode
from checkrein_executor.ledger import Ledger

MAX_RESULT_BYTES = 32_000


class Receipt(Struct):
    arguments: dict[str, Any]
    result: Raw


def keep_receipt(step: Step, ledger: Ledger, arguments: dict[str, Any], result: str) -> str:
    receipt = Raw(encode(Receipt(arguments, Raw(result.encode()))))
    return step.add(Payload(step.new_id("payload"), ledger.subject.tenant, ledger.id, receipt)).id


def read_receipt(step: Step, id: str | None) -> Receipt:
    payload = step.get(Payload, id) if id else None
    return decoder(Receipt).decode(payload.value) if payload else Receipt({}, Raw(b"null"))


def bounded(result: bytes) -> Raw:
    """The result, or if that is too long, its start as a string with a note that says so."""
    shown, kept = result, MAX_RESULT_BYTES - 100
    while len(shown) > MAX_RESULT_BYTES:
        shown = encode({"truncated": True, "bytes": len(result), "start": result[:kept].decode(errors="ignore")})
        kept = kept * 7 // 8
    return Raw(shown)


def failure(code: str, message: str, first_result: Raw | None = None) -> dict[str, Any]:
    error = {"code": code, "message": message[: MAX_RESULT_BYTES // 4]}
    return {"ok": False, "error": error if first_result is None else {**error, "result": first_result}}

"""What a verdict rested on, beyond what the run's other records tell. With it, the call can be judged again."""

from contextlib import suppress
from typing import Any

from checkrein.config.brakes import Cap
from checkrein.errors import InvalidInputError
from checkrein_executor.books import Books
from checkrein_executor.checks import caps
from checkrein_executor.checks.marks import mark
from checkrein_executor.ledger import Call, Denial


def basis_of(books: Books, call: Call, denial: Denial | None = None) -> dict[str, Any]:
    """More data for the record of a verdict. Take it before the call counts against its caps. A retry has none."""
    if call.attempt:
        return {}
    gate, step, ledger = books.gate, books.step, books.ledger
    tool = gate.tools.get(call.tool)
    basis: dict[str, Any] = {"policy": tool.marks.text if tool else ""}
    if tool and denial and denial.code == "invalid_arguments" and tool.validator.is_valid(call.arguments):
        basis["fits_schema"] = not call.flaw  # So it was the tool's own kind that refused them.
    if ledger.untrusted:
        basis["untrusted"] = ledger.untrusted
    if tool and tool.settings.caps:
        with suppress(InvalidInputError):
            charges = caps.charges(step, tool, gate.names(ledger, call.id, call.arguments))
            basis["used"] = {
                counter_mark(cap, tool.name): caps.used(step, charge.meter)
                for cap, charge in zip(tool.settings.caps, charges, strict=True)
            }
    return basis


def counter_mark(cap: Cap, tool: str) -> str:
    """Unlike the id of a meter, it does not depend on a call's values, which may be personal."""
    return mark(cap.counter(tool), cap.by)

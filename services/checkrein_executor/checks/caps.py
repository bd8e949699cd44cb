"""Caps on business amounts. A call counts from its intent on, and stops counting only if it provably left no effect."""

from decimal import Decimal
from typing import Any

from checkrein.errors import InvalidInputError
from checkrein.expressions.cel import Scope
from checkrein.shell.meters import Meter
from checkrein.shell.step import Step
from checkrein.values import digest
from checkrein_executor.ledger import Charge, Denial, Entry
from checkrein_executor.tools.registry import Registered


def charges(step: Step, tool: Registered, names: dict[str, Any]) -> list[Charge]:
    """One for each of the tool's caps. Raises InvalidInputError."""
    scope, found = Scope(names), []
    for cap in tool.settings.caps:
        amount = scope.value(cap.amount)
        if type(amount) not in (int, float) or amount < 0:
            raise InvalidInputError(f"`{cap.amount}` must be a number, and not below 0")
        what = cap.counter(tool.name)
        meter = digest(names["principal"]["tenant"], what, cap.by and scope.value(cap.by))
        found.append(Charge(meter, Decimal(str(amount)), step.now, cap.window))
    return found


def check(step: Step, tool: Registered, names: dict[str, Any], earlier: Entry | None) -> Denial | None:
    """A retry is checked anew, since what its `earlier` attempt added may have left the window meanwhile."""
    own = {each.meter: each.amount for each in earlier.charges if each.at + each.window > step.now} if earlier else {}
    try:
        wanted = charges(step, tool, names)
    except InvalidInputError as error:
        return Denial("denied", "A cap could not be checked for this call.", cause=str(error))
    for number, (cap, charge) in enumerate(zip(tool.settings.caps, wanted, strict=True), 1):
        taken = used(step, charge.meter) - own.get(charge.meter, 0)
        if taken + charge.amount > Decimal(str(cap.max)):
            cause = f"{taken} of {cap.max:.15g} is used"
            return Denial("cap_reached", "This call would exceed a cap.", rule=f"{tool.name} cap {number}", cause=cause)
    return None


def used(step: Step, meter_id: str) -> Decimal:
    meter = step.get(Meter, meter_id)
    return meter.tally.total(step.now) if meter else Decimal()


def count_attempt(step: Step, entry: Entry, charges: list[Charge]) -> None:
    """Count an attempt that is about to be made, in place of any before it."""
    _count(step, entry, counts=False)
    entry.charges = charges
    _count(step, entry, counts=True)


def settle(step: Step, entry: Entry) -> None:
    _count(step, entry, counts=entry.outcome not in ("not_done", "undone") or entry.may_yet_happen())


def _count(step: Step, entry: Entry, *, counts: bool) -> None:
    if entry.charges and counts != entry.charged:
        entry.charged = counts
        for each in entry.charges:
            meter = step.get(Meter, each.meter) or step.add(Meter(each.meter))
            meter.tally.add(each.amount if counts else -each.amount, at=each.at, window=each.window)

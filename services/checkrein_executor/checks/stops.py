"""The kill switch. Every attempt's commit relies on it, so once a stop has been committed no replica starts one."""

from collections.abc import Iterable

from msgspec import field

from checkrein.api.routes import Caller
from checkrein.messages import Message
from checkrein.resources import Page, Stop, moment
from checkrein.shell.brakes import Brakes, Hold
from checkrein.shell.state import State
from checkrein.shell.step import Step
from checkrein_executor.ledger import Ledger

RESTORE = "restore"
_RESTORED = "The database was restored. Each call that changes something waits in `checkrein calls`."


class Switchboard(State):
    """One tenant's stops, by target."""

    is_common = True

    stops: dict[str, Stop] = field(default_factory=dict)
    restore_lifted_at: float = 0

    def holds(self, restored_at: float) -> bool:
        """Whether the stop that a restore puts on every tenant is still on."""
        return self.restore_lifted_at < restored_at

    def public(self, restored_at: float) -> Page[Stop]:
        restore = [Stop(RESTORE, "checkrein", moment(restored_at), _RESTORED)] if self.holds(restored_at) else []
        return Page([*restore, *self.stops.values()])


class Switched(Message):
    caller: Caller
    target: str
    on: bool
    comment: str | None = None


def switch(brakes: Brakes, message: Switched, restored_at: float) -> Page[Stop]:
    step, caller, target = brakes.step, message.caller, message.target
    board = switchboard(step, caller.tenant)
    tool = {"tool": target.removeprefix("tool:")} if target.startswith("tool:") else {}
    if target == RESTORE:
        if not message.on and board.holds(restored_at):
            step.note(caller.tenant, caller.name, "stop.lifted", target=target)
            board.restore_lifted_at = restored_at
    elif message.on:
        step.note(caller.tenant, caller.name, "stop.set", target=target, comment=message.comment, **tool)
        board.stops.setdefault(target, Stop(target, caller.name, moment(step.now), message.comment))
        brakes.shut(_brake_id(caller.tenant, target), shut=True)
    elif board.stops.pop(target, None):
        step.note(caller.tenant, caller.name, "stop.lifted", target=target, **tool)
        brakes.shut(_brake_id(caller.tenant, target), shut=False)
    return board.public(restored_at)


def stop_on(step: Step, ledger: Ledger, tools: Iterable[str]) -> Stop | None:
    """The stop, if any, that keeps this run from using these tools. One on an agent holds its sub-agents too."""
    board = switchboard(step, ledger.subject.tenant)
    if not board.stops:
        return None
    agents = (f"agent:{name}" for name in ledger.mandate.agents(ledger.subject))
    targets = ("all", *agents, *(f"tool:{tool}" for tool in tools))
    return next((board.stops[target] for target in targets if target in board.stops), None)


def wait_for(brakes: Brakes, stop: Stop, tenant: str, call_id: str) -> Hold:
    """The brake is shut again here: read at another instant than the stop, it may look open and wake the call."""
    id = _brake_id(tenant, stop.target)
    brakes.shut(id, shut=True)
    return brakes.join(id, call_id, tenant, "stopped")


def _brake_id(tenant: str, target: str) -> str:
    return f"stop {tenant} {target}"


def switchboard(step: Step, tenant: str) -> Switchboard:
    board = step.get(Switchboard, tenant) or step.add(Switchboard(tenant))
    step.rely_on(board)
    return board

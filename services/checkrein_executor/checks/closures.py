"""A refused `strict` call closes its tool: for the rest of the run, and to a direct caller's next runs as well."""

from checkrein.config.schema import Config
from checkrein.config.tools.mcp import Direct
from checkrein.shell.state import State
from checkrein.shell.step import Step
from checkrein.values import digest
from checkrein_executor.checks.family import family
from checkrein_executor.ledger import Denial, Ledger


class Closure(State):
    """One tool, closed to the direct calls of one requester with one context."""

    until: float


def close(config: Config, step: Step, ledger: Ledger, tool: str) -> None:
    ledger.closed_tools.append(tool)
    if ledger.mandate.direct:
        agent, id = config.agents.get(ledger.subject.agent), _closure_id(ledger, tool)
        closure = step.get(Closure, id) or step.add(Closure(id, 0))
        closure.until = max(closure.until, step.now + ((agent and agent.direct) or Direct()).closed_for)


def check(step: Step, ledger: Ledger, tool: str) -> Denial | None:
    if any(tool in each.closed_tools for each in family(step, ledger)):
        return Denial("tool_closed", "This tool was refused earlier, and is closed for the rest of the run.")
    closure = step.get(Closure, _closure_id(ledger, tool)) if ledger.mandate.direct else None
    if closure and step.now < closure.until:
        return Denial("tool_closed", "This tool was refused earlier, and is closed to you for a while.")
    return None


def _closure_id(ledger: Ledger, tool: str) -> str:
    return digest(ledger.audience(), tool)

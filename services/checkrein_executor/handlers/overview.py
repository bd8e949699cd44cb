"""The executor from above: the policy that it enforces, what it has refused, and what a rollback would do."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import func, select

from checkrein.api.requests import Periods
from checkrein.api.routes import Request
from checkrein.api.trends import trend
from checkrein.config.schema import Config, Tool
from checkrein.errors import not_found
from checkrein.resources import Page, Period, PolicyRule, ToolPolicy, UndoStep
from checkrein.shell.loop import Shell
from checkrein.shell.state import Payload
from checkrein.shell.step import decoder
from checkrein.shell.tables import PAYLOADS
from checkrein_executor.ledger import Entry, Ledger
from checkrein_executor.results import Receipt
from checkrein_executor.tables import LEDGERS


async def list_policies(config: Config, _: Request[Any, None]) -> Page[ToolPolicy]:
    return Page([_policy(name, tool) for name, tool in config.tools.items()])


async def preview_rollback(shell: Shell, config: Config, request: Request[Any, None]) -> Page[UndoStep]:
    """In the order of undoing. The executor knows only runs that have proposed a call, and for others it is empty."""
    ledger = await shell.store.get(Ledger, LEDGERS, request.id)
    if ledger and not request.caller.sees(ledger.subject):
        raise not_found("run")
    return Page(await _undo_steps(shell, config, ledger))


async def _undo_steps(shell: Shell, config: Config, ledger: Ledger | None) -> list[UndoStep]:
    """A sub-agent's call stands for the effects of its own run."""
    if ledger is None:
        return []
    steps = []
    for entry in reversed(ledger.entries.values()):
        tool = config.tools.get(entry.tool)
        if tool and tool.agent and (child := ledger.children.get(entry.call_id)):
            steps += await _undo_steps(shell, config, await shell.store.get(Ledger, LEDGERS, child))
        elif entry.undoes is None and entry.outcome in ("done", "pending", "unknown"):
            undo = tool.undo.tool if tool and tool.undo else None
            arguments, level = await _arguments(shell, ledger, entry), config.tools[undo].level if undo else None
            steps.append(UndoStep(entry.call_id, entry.tool, arguments, entry.outcome, undo, level))
    return steps


async def trend_of_refusals(shell: Shell, request: Request[Periods, None]) -> Page[Period]:
    """By when their run started: the calls that the gate or a person refused."""
    statement = select(func.sum(LEDGERS.c.refusals)).where(LEDGERS.c.refused_in == request.caller.tenant)

    def figures(rows: Sequence[Any]) -> dict[str, float]:
        [(refused,)] = rows
        return {"refused": refused} if refused else {}

    return await trend(shell, request.query, "run", statement, figures)


async def _arguments(shell: Shell, ledger: Ledger, entry: Entry) -> dict[str, Any]:
    if entry.receipt and (payload := await shell.store.get(Payload, PAYLOADS, entry.receipt)):
        receipt: Receipt = decoder(Receipt).decode(payload.value)
        return receipt.arguments
    return call.arguments if (call := ledger.call(entry.call_id)) else {}


def _policy(name: str, tool: Tool) -> ToolPolicy:
    return ToolPolicy(
        name=name,
        description=tool.description or "",
        effect=tool.effect,
        level=tool.level,
        approvers=tool.approvers,
        quorum=tool.quorum,
        roles=tool.roles,
        rules=[
            PolicyRule(each.label(name, n), each.when, each.then, each.reason, each.approvers, each.quorum)
            for n, each in enumerate(tool.rules, 1)
        ],
        caps=[cap.model_dump(exclude_none=True) for cap in tool.caps],
        once_per=tool.once_per.key if tool.once_per else [],
        undo=tool.undo.tool if tool.undo else None,
        probe=tool.probe.tool if tool.probe else None,
        agent=tool.agent,
        untrusted=tool.untrusted,
    )

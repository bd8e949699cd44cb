"""The calls of a run that have succeeded, which rules see as `calls`.

The latest lie in the ledger and the rest in payloads, so that a step costs no more late in a run than early.
"""

from typing import Any

from msgspec import Raw, json

from checkrein.shell.state import Payload
from checkrein.shell.step import Step, encode
from checkrein_executor.checks.family import family
from checkrein_executor.ledger import Ledger

MAX_LATEST_BYTES = 2000


def remember(step: Step, ledger: Ledger, tool: str, arguments: dict[str, Any]) -> None:
    ledger.latest_calls.append({"tool": tool, "args": arguments})
    if len(latest := encode(ledger.latest_calls)) > MAX_LATEST_BYTES:
        archive = step.add(Payload(step.new_id("payload"), ledger.subject.tenant, ledger.id, Raw(latest)))
        ledger.archived_calls.append(archive.id)
        ledger.latest_calls = []


def earlier_calls(step: Step, ledger: Ledger) -> list[dict[str, Any]]:
    calls = []
    for member in family(step, ledger):
        for id in member.archived_calls:
            archive = step.get(Payload, id)
            assert archive, "a payload lasts as long as its run"
            calls += json.decode(archive.value)
        calls += member.latest_calls
    return calls

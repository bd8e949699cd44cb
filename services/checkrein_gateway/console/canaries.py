"""Promoting or withdrawing an agent's candidate. The form names the version whose figures it stood beside."""

from starlette.responses import Response

from checkrein.client import operations
from checkrein_gateway.console.visit import Visit


async def rule(visit: Visit) -> Response:
    ruling = operations.promote if visit.field("ruling") == "promote" else operations.withdraw
    canary = await visit.ask(ruling(visit.id, version=visit.field("version"), comment=visit.field("comment") or None))
    return visit.back(canary.status)

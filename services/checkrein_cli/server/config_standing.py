"""`GET /configz`: which config this very process enforces. Like `/readyz`, no gateway forwards it."""

from datetime import datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from checkrein.api.endpoints import Endpoint
from checkrein.api.routes import Request


class ConfigStanding(Struct):
    """`refused_at` and `cause` are those of the latest reload, if that failed."""

    services: list[str]
    version: str
    since: datetime
    refused_at: datetime | None = None
    cause: str | None = None

    def shown_to(self, tenant: str) -> ConfigStanding:
        """A cause may name any tenant's principals, so only the platform's own tenant is told."""
        return self if tenant == "default" else replace(self, cause=None)

    async def answer(self, request: Request[Any, None]) -> ConfigStanding:
        return self.shown_to(request.caller.tenant)


GET_CONFIG = Endpoint("", "GET", "/configz", "Tell which config is in force", ("operator", "auditor"), ConfigStanding)

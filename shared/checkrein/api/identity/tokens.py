"""Who a bearer token stands for: a principal of the config, or someone whom the identity provider vouches for."""

from checkrein.api.routes import Caller, Identify
from checkrein.config.fields import token_digest
from checkrein.config.schema import Config
from checkrein.errors import Refusal
from checkrein.protocols.outbound import Outbound


class Tokens:
    """Fixed tokens are looked up by hash, so that the time a lookup takes tells nothing about a token."""

    def __init__(self, config: Config, outbound: Outbound) -> None:
        self._callers = {
            principal.digest: Caller(name, principal.tenant, frozenset(principal.roles))
            for name, principal in config.principals.items()
        }
        self._ask_provider: Identify | None = None
        if config.oidc:
            from checkrein.api.identity.oidc import Provider  # A server without OIDC starts faster without it.

            self._ask_provider = Provider(config.oidc, outbound).identify

    async def identify(self, authorization: str) -> Caller:
        """Raises Refusal, or UnavailableError if only the identity provider could tell and it is away."""
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() == "bearer":
            if caller := self._callers.get(token_digest(token.strip())):
                return caller
            if self._ask_provider and token.count(".") == 2:
                return await self._ask_provider(token.strip())
        raise Refusal(401, "unauthenticated", "Send a principal's token, as Authorization: Bearer TOKEN.")

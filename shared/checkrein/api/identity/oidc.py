"""From a token that the identity provider signed to a caller. No claim counts before the signature has been checked."""

import time
from collections.abc import Callable
from typing import Any

import jwt
from pydantic import TypeAdapter, ValidationError

from checkrein.api.identity.provider_keys import ProviderKeys
from checkrein.api.routes import Caller
from checkrein.config.fields import Name
from checkrein.config.schema import Oidc
from checkrein.errors import Refusal
from checkrein.protocols.outbound import Outbound

# Asymmetric ones only: with any other, whoever can check a token can also make one.
ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
LEEWAY_SECONDS = 30
MAX_NAME_CHARACTERS = 200

_TENANT = TypeAdapter(Name)
_CAUSES: dict[type[Exception], str] = {
    jwt.ExpiredSignatureError: "it has expired",
    jwt.ImmatureSignatureError: "it is not valid yet by this server's clock",
    jwt.InvalidAudienceError: "its audience is not oidc.audience",
    jwt.InvalidSignatureError: "its signature is wrong",
    jwt.InvalidKeyError: "its key is too weak",
}


class Provider:
    def __init__(self, oidc: Oidc, outbound: Outbound, clock: Callable[[], float] = time.monotonic) -> None:
        """Contacts nobody. Raises ConfigError."""
        self._oidc, self._keys = oidc, ProviderKeys(oidc, outbound, clock)

    async def identify(self, token: str) -> Caller:
        """Raises Refusal, or UnavailableError if the provider's keys are needed and cannot be had."""
        try:
            claims = await self._verified(token)
        except jwt.MissingRequiredClaimError as error:
            raise _refusal(f"it has no {error.claim} claim") from None
        except jwt.PyJWTError as error:
            raise _refusal(_CAUSES.get(type(error), "it is not a well-formed JWT")) from None
        return Caller(self._name(claims), self._tenant(claims), self._roles(claims), signed_in=True)

    async def _verified(self, token: str) -> dict[str, Any]:
        # A look before the check, so that a token which cannot be ours causes no request to the provider.
        unchecked = jwt.decode_complete(token, options={"verify_signature": False})
        if unchecked["header"].get("alg") not in ALGORITHMS:
            raise _refusal("it is not signed with an asymmetric algorithm")
        if unchecked["payload"].get("iss") != self._oidc.issuer:
            raise _refusal("its issuer is not exactly oidc.issuer")
        if (key := await self._keys.find(unchecked["header"].get("kid"))) is None:
            raise _refusal("the identity provider does not publish its key")
        return jwt.decode(
            token,
            key,
            ALGORITHMS,
            options={"require": ["iss", "aud", "exp"], "enforce_minimum_key_length": True},
            issuer=self._oidc.issuer,
            audience=self._oidc.audience,
            leeway=LEEWAY_SECONDS,
        )

    def _name(self, claims: dict[str, Any]) -> str:
        claim = self._oidc.claims.name
        name = _read(claims, claim)
        if not (isinstance(name, str) and name.strip() and name.isprintable() and len(name) <= MAX_NAME_CHARACTERS):
            raise _refusal(f"its {claim} claim must be printable text of 1 to {MAX_NAME_CHARACTERS} characters")
        if claim == "email" and claims.get("email_verified", True) not in (True, "true"):
            raise _refusal("its email address is not verified")
        return name

    def _tenant(self, claims: dict[str, Any]) -> str:
        if (claim := self._oidc.claims.tenant) is None:
            return "default"
        try:
            return _TENANT.validate_python(_read(claims, claim))
        except ValidationError:
            raise _refusal(f"its {claim} claim must be 1 to 64 letters, digits, dots, dashes or underscores") from None

    def _roles(self, claims: dict[str, Any]) -> frozenset[str]:
        held = _read(claims, self._oidc.claims.roles)
        values = held.split() if isinstance(held, str) else held if isinstance(held, list) else []
        return frozenset(role for value, roles in self._oidc.roles.items() if value in values for role in roles)


def _read(claims: object, name: str) -> object:
    """A claim's own name may hold dots, as https://example.com/roles does, so the whole name is tried first."""
    if not isinstance(claims, dict):
        return None
    outer, dot, inner = name.partition(".")
    return _read(claims.get(outer), inner) if dot and name not in claims else claims.get(name)


def _refusal(cause: str) -> Refusal:
    return Refusal(401, "unauthenticated", f"The token was refused: {cause}. Get another from the identity provider.")

"""The identity provider's public keys. They come only from where the config says, and are never used when old."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

import jwt
import msgspec
from yarl import URL

from checkrein.config.schema import Oidc
from checkrein.errors import CheckreinError, InvalidInputError, UnavailableError
from checkrein.protocols.outbound import Outbound

MAX_AGE_SECONDS = 300
PAUSE_SECONDS = 5
REQUEST_SECONDS = 5


log = logging.getLogger("checkrein")


class _DiscoveryDocument(msgspec.Struct):
    issuer: str
    jwks_uri: str


class _KeySet(msgspec.Struct):
    keys: list[dict[str, Any]]


class ProviderKeys:
    def __init__(self, oidc: Oidc, outbound: Outbound, clock: Callable[[], float]) -> None:
        self._oidc, self._outbound, self._clock = oidc, outbound, clock
        self._keys: dict[str | None, jwt.PyJWK] = {}
        self._good_until = self._paused_until = clock()
        self._failure: str | None = None
        self._fetching = asyncio.Lock()

    async def find(self, key_id: str | None) -> jwt.PyJWK | None:
        """Raises UnavailableError if the key is not at hand and the latest fetch failed."""
        if key := self._at_hand(key_id):
            return key
        async with self._fetching:
            if not self._at_hand(key_id) and self._clock() >= self._paused_until:
                await self._refresh()
        if (key := self._at_hand(key_id)) is None and self._failure:
            raise UnavailableError(self._failure)
        return key

    def _at_hand(self, key_id: str | None) -> jwt.PyJWK | None:
        return self._keys.get(key_id) if self._clock() < self._good_until else None

    async def _refresh(self) -> None:
        is_early = self._clock() < self._good_until
        try:
            self._keys = await self._fetch()
        except CheckreinError as error:
            failure = (
                f"the identity provider's keys cannot be had: {error}. Check the provider, and oidc in the config."
            )
            if failure != self._failure:
                log.warning("%s", failure)
            self._failure = failure
        else:
            self._good_until, self._failure = self._clock() + MAX_AGE_SECONDS, None
        # Anyone can send tokens that name unknown keys, and must not be able to flood the provider through us.
        if is_early or self._failure:
            self._paused_until = self._clock() + PAUSE_SECONDS

    async def _fetch(self) -> dict[str | None, jwt.PyJWK]:
        url = URL(self._oidc.jwks_url) if self._oidc.jwks_url else await self._discover()
        published = (await self._get(url, _KeySet, "key set")).keys
        try:
            usable = jwt.PyJWKSet([key for key in published if key.get("use", "sig") == "sig"]).keys
            keys = {key.key_id: key for key in usable}
        except jwt.PyJWTError, TypeError:
            raise InvalidInputError("its key set holds no usable signing key") from None
        # A token need not name its key where there is only one.
        return keys | {None: usable[0]} if len(usable) == 1 else keys

    async def _discover(self) -> URL:
        home = URL(f"{self._oidc.issuer.rstrip('/')}/.well-known/openid-configuration")
        document = await self._get(home, _DiscoveryDocument, "discovery document")
        if document.issuer != self._oidc.issuer:
            raise InvalidInputError(f"it calls itself {document.issuer[:200]!a}, and oidc.issuer must be exactly that")
        try:
            url = URL(document.jwks_uri)
        except ValueError:
            raise InvalidInputError("its jwks_uri is not a web address") from None
        if (url.scheme, url.raw_host, url.port) != (home.scheme, home.raw_host, home.port):
            raise InvalidInputError(
                f"they are at {document.jwks_uri[:200]!a}, another origin than the issuer's. "
                "If you trust that address, set it as oidc.jwks_url"
            )
        return url

    async def _get[T](self, url: URL, shape: type[T], what: str) -> T:
        response = await self._outbound.send("GET", url, {"Accept": "application/json"}, None, seconds=REQUEST_SECONDS)
        if response.status != 200:
            raise UnavailableError(f"{url.host_port_subcomponent} answered {response.status} for its {what}")
        try:
            return msgspec.json.decode(response.body, type=shape)
        except msgspec.DecodeError, UnicodeError, RecursionError:
            raise InvalidInputError(f"what {url.host_port_subcomponent} sent is not a {what}") from None

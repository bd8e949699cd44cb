"""Signing in at the identity provider: the authorization code flow with PKCE.

The state and the verifier wait in a cookie, so any replica can finish what another began. The console trusts nothing
in the access token: the API checks it, on every request.
"""

import hashlib
import hmac
import secrets
from base64 import b64encode, urlsafe_b64encode
from typing import Any
from urllib.parse import quote, quote_plus, unquote, urlencode

from starlette.responses import Response
from yarl import URL

from checkrein.config.console import OidcClient
from checkrein.errors import Refusal
from checkrein.protocols.outbound import NoResponseError
from checkrein.values import parse_leniently
from checkrein_gateway.console.signing_in import admit
from checkrein_gateway.console.visit import Visit, own_page

FLOW_SECONDS = 600
REQUEST_SECONDS = 5


async def begin(visit: Visit) -> Response:
    provider = _Provider(visit)
    if visit.request.url.netloc != provider.callback.raw_authority and "moved" not in visit.query:
        # The provider sends the browser back to console.url, which sees no cookie of any other host.
        return visit.redirect(f"{provider.callback.origin()}{visit.link(moved='1')}")
    state, verifier = secrets.token_urlsafe(16), secrets.token_urlsafe(48)
    challenge = urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"=").decode()
    query = {"response_type": "code", "scope": provider.client.scope, "state": state}
    query |= {"code_challenge": challenge, "code_challenge_method": "S256"}
    address = await provider.discover("authorization_endpoint")
    response = visit.redirect(str(address.update_query(provider.common | query)))
    destination = quote(own_page(visit.query.get("next")), safe="")
    visit.session.write(response, "flow", f"{state}:{verifier}:{destination}", FLOW_SECONDS)
    return response


async def finish(visit: Visit) -> Response:
    provider, query = _Provider(visit), visit.query
    state, verifier, destination = [*visit.session.read("flow").split(":"), "", ""][:3]
    is_ours = state and hmac.compare_digest(state.encode(), query.get("state", "").encode())
    if not is_ours or query.get("iss", provider.issuer) != provider.issuer:
        raise _failure("This sign-in took too long, or was begun in another browser", 400)
    if "code" not in query:
        raise _failure(f"The identity provider answered {query.get('error', 'with no code')[:100]}", 400)
    response = await admit(visit, await provider.redeem(query["code"], verifier), own_page(unquote(destination)))
    visit.session.forget(response, "flow")
    return response


class _Provider:
    def __init__(self, visit: Visit) -> None:
        console, oidc = visit.config.console, visit.config.oidc
        if not (console and console.oidc and oidc):
            raise _failure("No identity provider is set up. Add console.oidc to the config", 404)
        self._outbound, self.issuer = visit.site.outbound, oidc.issuer
        self.client: OidcClient = console.oidc
        self.callback = URL(console.url) / "console/callback"
        self.common = self.client.parameters | {"client_id": self.client.client_id, "redirect_uri": str(self.callback)}

    async def discover(self, endpoint: str) -> URL:
        document = await self._ask("GET", URL(f"{self.issuer.rstrip('/')}/.well-known/openid-configuration"), {}, None)
        address = document.get(endpoint)
        if document.get("issuer") != self.issuer or not str(address).startswith(("https://", URL(self.issuer).scheme)):
            raise _failure(f"The provider's discovery document names another issuer, or no {endpoint}")
        return URL(str(address))

    async def redeem(self, code: str, verifier: str) -> str:
        client = self.client
        address = URL(client.token_url) if client.token_url else await self.discover("token_endpoint")
        if not client.token_url and address.origin() != URL(self.issuer).origin():
            raise _failure(f"Tokens come from {address}. If you trust that address, set it as console.oidc.token_url")
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        if client.client_secret:
            pair = f"{quote_plus(client.client_id)}:{quote_plus(client.client_secret.get_secret_value())}"
            headers["Authorization"] = f"Basic {b64encode(pair.encode()).decode()}"
        grant = self.common | {"grant_type": "authorization_code", "code": code, "code_verifier": verifier}
        token = (await self._ask("POST", address, headers, urlencode(grant).encode())).get("access_token")
        if not isinstance(token, str) or token.count(".") != 2:
            raise _failure("The access token is not a JWT. Ask for Checkrein's audience in console.oidc")
        return token

    async def _ask(self, method: str, url: URL, headers: dict[str, str], body: bytes | None) -> dict[str, Any]:
        try:
            response = await self._outbound.send(method, url, headers, body, seconds=REQUEST_SECONDS)
        except NoResponseError as error:
            raise _failure(f"The identity provider is away: {error}") from None
        answer = parse_leniently(response.text())
        fields = answer if isinstance(answer, dict) else {}
        if response.status != 200:
            raise _failure(f"The identity provider answered {response.status} {fields.get('error', '')!s:.100}".strip())
        return fields


def _failure(cause: str, status: int = 502) -> Refusal:
    return Refusal(status, "sign_in_failed", f"{cause}.")

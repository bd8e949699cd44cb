"""The headers that say who a tool is. A secret goes only to its service, and is struck out of what that answers."""

import asyncio
import re
from base64 import b64encode
from urllib.parse import quote_plus, urlencode

from yarl import URL

from checkrein.config.tools.web import Credentials, OAuth
from checkrein.errors import CheckreinError
from checkrein.openapi.operations import FORM
from checkrein.protocols.outbound import NoResponseError, Outbound, Response
from checkrein.redaction.credentials import secrets_among
from checkrein.values import parse_leniently
from checkrein_executor.tools.masking import masked
from checkrein_executor.tools.runtime import Clock

UNSTATED_LIFE_SECONDS = 300
RENEW_EARLY_SECONDS = 60


_OAUTH_ERRORS = ("invalid_request", "invalid_client", "unauthorized_client", "unsupported_grant_type", "invalid_scope")


class NoTokenError(CheckreinError):
    """`passing` is true if asking again may work. The message quotes nothing that the token service chose."""

    def __init__(self, message: str, *, passing: bool) -> None:
        super().__init__(message)
        self.passing = passing


class Login:
    """One OAuth client's access token. It is kept in memory, and fetched by one call at a time."""

    def __init__(self, oauth: OAuth, outbound: Outbound, clock: Clock) -> None:
        self._oauth, self._outbound, self._clock = oauth, outbound, clock
        self._token, self._renew_at, self._lock = "", 0.0, asyncio.Lock()

    async def token(self, seconds: float) -> str:
        """Raises NoTokenError."""
        try:
            async with asyncio.timeout(seconds), self._lock:
                if (now := self._clock()) >= self._renew_at:
                    self._token, life = _read_token(await self._ask(seconds))
                    self._renew_at = now + max(life - RENEW_EARLY_SECONDS, life / 2)
                return self._token
        except NoResponseError as error:
            raise NoTokenError(str(error), passing=True) from None
        except TimeoutError:
            raise NoTokenError("the token service did not answer in time", passing=True) from None

    def forget(self, token: str) -> None:
        if token == self._token:
            self._renew_at = 0

    async def _ask(self, seconds: float) -> Response:
        oauth, secret = self._oauth, self._oauth.client_secret.get_secret_value()
        headers = {"Content-Type": FORM, "Accept": "application/json"}
        form = {"grant_type": "client_credentials", "scope": oauth.scope, "audience": oauth.audience}
        if oauth.send_in == "header":
            headers["Authorization"] = _basic(quote_plus(oauth.client_id), quote_plus(secret))
        else:
            form |= {"client_id": oauth.client_id, "client_secret": secret}
        body = urlencode({name: value for name, value in form.items() if value}).encode()
        return await self._outbound.send("POST", URL(oauth.token_url), headers, body, seconds=seconds)


def _read_token(response: Response) -> tuple[str, float]:
    status, parsed = response.status, parse_leniently(response.text())
    answer = parsed if isinstance(parsed, dict) else {}
    token, life = answer.get("access_token"), str(answer.get("expires_in"))
    if status == 200 and isinstance(token, str) and re.fullmatch("[!-~]+", token):
        return token, float(life) if re.fullmatch(r"\d+(\.\d+)?", life) else UNSTATED_LIFE_SECONDS
    cause = answer["error"] if answer.get("error") in _OAUTH_ERRORS else "no token"
    passing = status >= 500 or status in (408, 429) or not response.whole
    raise NoTokenError(f"the token service answered {status}, {cause}", passing=passing)


class Identity:
    """A tool's fixed `headers`, and its `login` if it has one."""

    def __init__(self, credentials: Credentials, login: Login | None) -> None:
        self.login = login
        self.headers = {name: value.get_secret_value() for name, value in credentials.headers.items()}
        self._secrets = [credentials.oauth.client_secret.get_secret_value()] if credentials.oauth else []
        if basic := credentials.basic:
            self.headers["Authorization"] = _basic(basic.username, basic.password.get_secret_value())
            self._secrets.append(basic.password.get_secret_value() or basic.username)
        self._secrets += secrets_among(self.headers)

    def redact(self, text: str, token: str) -> str:
        return masked(text, (token, *self._secrets))


def _basic(username: str, password: str) -> str:
    return f"Basic {b64encode(f'{username}:{password}'.encode()).decode()}"

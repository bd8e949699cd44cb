"""A session is the visitor's own token, in a cookie that scripts cannot read. So any replica can serve any request."""

import hmac
import secrets
from urllib.parse import quote, unquote

from starlette.requests import Request
from starlette.responses import Response

from checkrein.config.console import Console
from checkrein.errors import Refusal

SESSION_SECONDS = 12 * 3600
# A browser keeps about 4,000 characters in one cookie, and an access token with many groups is longer.
PIECE_CHARACTERS = 3800
PIECES = ("session", "session-2", "session-3")


class Session:
    def __init__(self, request: Request, console: Console | None) -> None:
        self._request, self._url = request, console.url if console else ""
        # With this prefix, a browser takes the cookie from no other host, and never over plain HTTP.
        self._prefix = "__Host-checkrein-" if self._url.startswith("https:") else "checkrein-"
        self.token = unquote("".join(map(self.read, PIECES)))

    def read(self, name: str) -> str:
        return self._request.cookies.get(self._prefix + name, "")

    def write(self, response: Response, name: str, value: str, seconds: int) -> None:
        headers = self._request.headers
        hints = self._url, headers.get("origin", ""), headers.get("x-forwarded-proto", "")
        is_secure = any(hint.startswith("https") for hint in hints)
        response.set_cookie(self._prefix + name, value, seconds, secure=is_secure, httponly=True, samesite="lax")

    def forget(self, response: Response, name: str) -> None:
        if self.read(name):
            self.write(response, name, "", 0)

    def keep(self, response: Response, token: str) -> None:
        """With no token, this ends the session. Raises Refusal."""
        text = quote(token, safe="")
        if len(text) > (most := PIECE_CHARACTERS * len(PIECES)):
            raise Refusal(400, "token_too_long", f"The token is over {most:,} characters. Give it fewer claims.")
        for index, name in enumerate(PIECES):
            if piece := text[index * PIECE_CHARACTERS : (index + 1) * PIECE_CHARACTERS]:
                self.write(response, name, piece, SESSION_SECONDS)
            else:
                self.forget(response, name)

    def proof(self, nonce: str | None = None) -> str:
        """What a form must carry. Each page has another, so that the size of compressed pages cannot betray it."""
        nonce = nonce or secrets.token_hex(8)
        return f"{nonce}.{hmac.new(self.token.encode(), nonce.encode(), 'sha256').hexdigest()[:32]}"

    def is_proof(self, given: str) -> bool:
        return hmac.compare_digest(given.encode(), self.proof(given.partition(".")[0]).encode())

    def is_from_console(self) -> bool:
        """False if the browser says that another site, or another port of this host, has made the request."""
        headers = self._request.headers
        if site := headers.get("sec-fetch-site"):
            return site in ("same-origin", "none")
        origin = headers.get("origin")
        return origin is None or origin == self._url or origin.partition("://")[2] == headers.get("host")

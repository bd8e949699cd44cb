"""Tools that are HTTP requests: how one is sent, and what its answer proves. A `Wording` says what is sent."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from typing import Any, Literal
from urllib.parse import quote, unquote, urlencode

from yarl import URL

from checkrein.config.fields import EffectKind
from checkrein.config.references import PLACEHOLDER
from checkrein.config.schema import Http, Tool
from checkrein.errors import InvalidInputError
from checkrein.protocols.outbound import NoResponseError, Outbound, Response
from checkrein.shell.step import encode
from checkrein.text.cuts import start_of
from checkrein.values import as_text, parse_leniently, repaired, to_json
from checkrein_executor.messages import Attempt, Outcome
from checkrein_executor.tools.credentials import Identity, NoTokenError
from checkrein_executor.tools.means import Means
from checkrein_executor.tools.runtime import TOO_LATE, Clock, Runtime

MAX_ERROR_CHARACTERS = 2000
MAX_URL_CHARACTERS = 8000


def runtime(tool: Tool, means: Means) -> Runtime:
    assert tool.http
    return HttpRuntime(UrlTemplate(tool.http), means.identity(tool.http), tool.effect, means.outbound, means.clock)


class Wording(ABC):
    """How arguments become a request. An argument fills one place in it, and can never reach beyond that."""

    method: str
    target: object

    @abstractmethod
    def check(self, arguments: dict[str, Any]) -> None:
        """Raises InvalidInputError."""

    @abstractmethod
    def address(self, arguments: dict[str, Any]) -> str:
        """The URL, percent-encoded."""

    @abstractmethod
    def content(self, arguments: dict[str, Any]) -> tuple[str, bytes] | None:
        """The media type and the body, if there is one."""


class UrlTemplate(Wording):
    """That of an `http` tool: placeholders in the URL, and the other arguments as JSON or as a GET's query."""

    def __init__(self, http: Http) -> None:
        self.method, self._template = http.method.upper(), url_template(http.url)
        self._in_url = set(PLACEHOLDER.findall(http.url))
        self._in_path = set(PLACEHOLDER.findall(http.url.partition("?")[0]))
        self._fixed_query = set(URL(http.url).query)
        self.target = [self.method, http.url]

    def check(self, arguments: dict[str, Any]) -> None:
        for name in self._in_path:
            check_segment(name, as_text(arguments[name]))
        if self.method == "GET" and (clash := (arguments.keys() - self._in_url) & self._fixed_query):
            raise InvalidInputError(f"{min(clash)} is set by the tool itself. Leave it out")

    def address(self, arguments: dict[str, Any]) -> str:
        address = PLACEHOLDER.sub(lambda match: quote(as_text(arguments[unquote(match[1])]), safe=""), self._template)
        if self.method != "GET":
            return address
        pairs = [
            (name, as_text(item))
            for name, value in self._rest(arguments).items()
            for item in (value if isinstance(value, list) else [value])
            if item is not None
        ]
        return with_query(address, urlencode(pairs, quote_via=quote))

    def content(self, arguments: dict[str, Any]) -> tuple[str, bytes] | None:
        rest = self._rest(arguments)
        has_body = self.method != "GET" and (rest or self.method != "DELETE")
        return ("application/json", encode(rest)) if has_body else None

    def _rest(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in arguments.items() if name not in self._in_url}


class HttpRuntime(Runtime):
    def __init__(
        self, wording: Wording, identity: Identity, effect: EffectKind, outbound: Outbound, clock: Clock
    ) -> None:
        self.target, self._wording, self._identity = wording.target, wording, identity
        self._effect, self._outbound, self._clock = effect, outbound, clock

    def check(self, arguments: dict[str, Any]) -> None:
        self._wording.check(arguments)
        if len(self._wording.address(arguments)) > MAX_URL_CHARACTERS:
            raise InvalidInputError(f"they make an address of over {MAX_URL_CHARACTERS:,} characters")

    async def run(self, attempt: Attempt) -> AsyncIterator[Outcome]:
        login, seconds = self._identity.login, attempt.deadline - self._clock()
        try:
            token = await login.token(seconds) if login and seconds > 0 else ""
        except NoTokenError as error:
            message = f"The call was not sent, because signing in failed: {error}."
            yield Outcome("retry" if error.passing else "failed", message, "no_token")
        else:
            yield await self._send(attempt, token)

    async def _send(self, attempt: Attempt, token: str) -> Outcome:
        headers = {"traceparent": attempt.traceparent()}
        if self._effect != "read":
            headers["Idempotency-Key"] = f'"{attempt.call_id}"'
        if token:
            headers["Authorization"] = f"Bearer {token}"
        body = None
        if content := self._wording.content(attempt.arguments):
            headers["Content-Type"], body = content
        method, url = self._wording.method, URL(self._wording.address(attempt.arguments), encoded=True)
        if (seconds := attempt.deadline - self._clock()) <= 0:
            return TOO_LATE
        try:
            response = await self._outbound.send(method, url, headers | self._identity.headers, body, seconds=seconds)
        except NoResponseError as error:
            code = "timeout" if error.timed_out else "unreachable"
            return Outcome("unknown" if error.sent else "retry", f"The call failed: {error}.", code)
        if response.status == 401 and self._identity.login:
            self._identity.login.forget(token)
        return self._outcome(response, self._identity.redact(response.text(), token), attempt)

    def _outcome(self, response: Response, text: str, attempt: Attempt) -> Outcome:
        status = response.status
        if 200 <= status < 300:
            if response.whole:
                return Outcome("done", to_json(parse_leniently(text) if text else None), status=status)
            if self._effect == "read":
                return Outcome("unknown", "The answer broke off, or is too large.", "unreachable")
            return Outcome("done", to_json({"incomplete": True, "start": text}), status=status, is_partial=True)
        message = f"The service answered {status}. {repaired(start_of(text, MAX_ERROR_CHARACTERS))}".strip()
        code, body = f"http_{status}", repaired(text)
        # A redirect often follows a write that worked, and a 409 to a retry may mean that the first try still runs.
        if status >= 500 or (self._effect != "read" and (status < 400 or (status == 409 and self._is_retry(attempt)))):
            return Outcome("unknown", message, code, status=status, body=body, is_partial=not response.whole)
        may_pass = status in (408, 429) or (status == 401 and self._identity.login is not None)
        kind: Literal["retry", "failed"] = "retry" if may_pass and self._effect != "write" else "failed"
        return Outcome(kind, message, code, status=status, body=body, is_partial=not response.whole)

    def _is_retry(self, attempt: Attempt) -> bool:
        return self._effect == "idempotent" and attempt.number > 1


def url_template(url: str) -> str:
    return quote(url, safe="%/:=&?~+!$,;'@()*[]{}#").partition("#")[0]


def with_query(address: str, query: str) -> str:
    return f"{address}{'&' if '?' in address else '?'}{query}" if query else address


def check_segment(name: str, text: str) -> None:
    if text in ("", ".", ".."):
        raise InvalidInputError(f'{name} is part of an address, and cannot be empty, "." or ".."')

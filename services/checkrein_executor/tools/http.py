"""Tools that are HTTP requests. An argument fills one place in the URL and can never reach beyond it."""

import re
from collections.abc import AsyncIterator
from typing import Any
from urllib.parse import quote, unquote, urlencode

from yarl import URL

from checkrein.config.fields import MIN_TOKEN_CHARACTERS, EffectKind
from checkrein.config.references import PLACEHOLDER
from checkrein.config.schema import Http
from checkrein.errors import InvalidInputError
from checkrein.outbound import NoResponseError, Outbound, Response
from checkrein.shell.step import encode
from checkrein.traces import traceparent
from checkrein.values import parse_leniently, repaired, to_json
from checkrein_executor.messages import Attempt, Outcome
from checkrein_executor.tools.runtime import TOO_LATE, Clock, Runtime

MAX_ERROR_CHARACTERS = 2000
MAX_URL_CHARACTERS = 8000

_CREDENTIAL = re.compile("auth|key|token|secret|password|cookie|signature", re.IGNORECASE)


class HttpRuntime(Runtime):
    def __init__(self, http: Http, effect: EffectKind, outbound: Outbound, clock: Clock) -> None:
        self._method, self._effect, self._outbound, self._clock = http.method.upper(), effect, outbound, clock
        self._template = quote(http.url, safe="%/:=&?~+!$,;'@()*[]{}#").partition("#")[0]
        self._in_url = set(PLACEHOLDER.findall(http.url))
        self._in_path = set(PLACEHOLDER.findall(http.url.partition("?")[0]))
        self._fixed_query = set(URL(http.url).query)
        self._headers = {name: value.get_secret_value() for name, value in http.headers.items()}
        self.target = [self._method, http.url]
        credentials = (value for name, value in self._headers.items() if _CREDENTIAL.search(name))
        self._secrets = [word for value in credentials for word in value.split() if len(word) >= MIN_TOKEN_CHARACTERS]

    def check(self, arguments: dict[str, Any]) -> None:
        for name in self._in_path:
            if _as_text(arguments[name]) in ("", ".", ".."):
                raise InvalidInputError(f'{name} is part of an address, and cannot be empty, "." or ".."')
        if self._method == "GET" and (clash := (arguments.keys() - self._in_url) & self._fixed_query):
            raise InvalidInputError(f"{min(clash)} is set by the tool itself. Leave it out")
        if len(self._address(arguments)) > MAX_URL_CHARACTERS:
            raise InvalidInputError(f"they make an address of over {MAX_URL_CHARACTERS:,} characters")

    async def run(self, attempt: Attempt) -> AsyncIterator[Outcome]:
        headers = {"traceparent": traceparent(attempt.subject.trace_id, attempt.call_id, attempt.tool, attempt.number)}
        if self._effect != "read":
            headers["Idempotency-Key"] = f'"{attempt.call_id}"'
        body, rest = None, self._rest(attempt.arguments)
        if self._method != "GET" and (rest or self._method != "DELETE"):
            body, headers["Content-Type"] = encode(rest), "application/json"
        url = URL(self._address(attempt.arguments), encoded=True)
        if (seconds := attempt.deadline - self._clock()) <= 0:
            yield TOO_LATE
            return
        try:
            response = await self._outbound.send(self._method, url, headers | self._headers, body, seconds=seconds)
        except NoResponseError as error:
            code = "timeout" if error.timed_out else "unreachable"
            yield Outcome("unknown" if error.sent else "retry", f"The call failed: {error}.", code)
        else:
            yield self._outcome(response, attempt)

    def _rest(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in arguments.items() if name not in self._in_url}

    def _address(self, arguments: dict[str, Any]) -> str:
        address = PLACEHOLDER.sub(lambda match: quote(_as_text(arguments[unquote(match[1])]), safe=""), self._template)
        if self._method != "GET":
            return address
        pairs = [
            (name, _as_text(item))
            for name, value in self._rest(arguments).items()
            for item in (value if isinstance(value, list) else [value])
            if item is not None
        ]
        return f"{address}{'&' if '?' in address else '?'}{urlencode(pairs, quote_via=quote)}" if pairs else address

    def _outcome(self, response: Response, attempt: Attempt) -> Outcome:
        status, text = response.status, response.text()
        for secret in self._secrets:  # Some services quote the key that they were sent.
            text = text.replace(secret, "***")
        if 200 <= status < 300:
            if response.whole:
                return Outcome("done", to_json(parse_leniently(text) if text else None))
            if self._effect == "read":
                return Outcome("unknown", "The answer broke off, or is too large.", "unreachable")
            return Outcome("done", to_json({"incomplete": True, "start": text}))
        message, code = (
            f"The service answered {status}. {repaired(text[:MAX_ERROR_CHARACTERS])}".strip(),
            f"http_{status}",
        )
        # A redirect often follows a write that worked, and a 409 to a retry may mean that the first try still runs.
        if status >= 500 or (self._effect != "read" and (status < 400 or (status == 409 and self._is_retry(attempt)))):
            return Outcome("unknown", message, code)
        return Outcome("retry" if status in (408, 429) and self._effect != "write" else "failed", message, code)

    def _is_retry(self, attempt: Attempt) -> bool:
        return self._effect == "idempotent" and attempt.number > 1


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value)

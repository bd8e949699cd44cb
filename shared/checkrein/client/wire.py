"""How a request and its answer look in HTTP. Nothing here does I/O, and no message holds the token."""

import ipaddress
import json
import os
import re
from collections.abc import Generator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, BinaryIO
from urllib.parse import quote

import httpx
import msgspec

from checkrein.errors import CheckreinError, ConfigError, InvalidInputError, UnavailableError, summarize
from checkrein.resources import Problem

DEFAULT_URL = "http://127.0.0.1:8080"
# Servers drop an idle connection after five seconds, and a request that is sent just then is lost.
_POOL = httpx.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=2)


class ApiError(CheckreinError):
    """The server refused a request. `code` is for programs, `detail` for people."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(status, code, detail)
        self.status = status
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.detail} ({self.status} {self.code})"


class UnavailableApiError(ApiError, UnavailableError):
    """The server answered, but something behind it is down."""


@dataclass(frozen=True)
class Request[Answer]:
    """`id` fills the `{id}` in `path`. Entries of `query`, `body` and `headers` that are None are left out.

    With `into`, the body of a success is written there as it comes, and not decoded.
    """

    answer: type[Answer]
    method: str
    path: str
    id: str | None = None
    query: Mapping[str, Any] = field(default_factory=dict)
    body: Mapping[str, Any] | None = None
    headers: Mapping[str, str | None] = field(default_factory=dict)
    into: BinaryIO | None = None


type Operation[Answer] = Generator[Request[Any], Any, Answer]


def ask[Answer](request: Request[Answer]) -> Operation[Answer]:
    """The operation that is this one request."""
    answer: Answer = yield request
    return answer


class Server:
    """Where requests go and who sends them."""

    def __init__(self, url: str | None, token: str | None, timeout_seconds: float) -> None:
        self._url = _address(url or os.environ.get("CHECKREIN_URL") or DEFAULT_URL)
        token = os.environ.get("CHECKREIN_TOKEN") if token is None else token
        self._credentials = {"Authorization": f"Bearer {_header('the token', token)}"} if token else {}
        self._timeout_seconds = timeout_seconds

    def connect[Http: (httpx.Client, httpx.AsyncClient)](self, kind: type[Http]) -> Http:
        """Proxies named in the environment apply, except on the way to this machine."""
        try:
            # Loading certificates takes longer than a request, and plain HTTP has no use for them.
            verify = self._url.scheme == "https" and httpx.create_ssl_context()
            return kind(limits=_POOL, verify=verify, trust_env=not _is_loopback(self._url.host))
        except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
            raise ConfigError(f"a proxy or certificate variable is wrong ({summarize(error)}). Correct it.") from None

    def encode(self, request: Request[Any]) -> httpx.Request:
        if request.id in ("", ".", ".."):
            raise InvalidInputError(f'"{request.id}" is not an id. Copy one from a list.')
        headers = {name: _header(name, value) for name, value in _given(request.headers).items()} | self._credentials
        timeout = httpx.Timeout(self._timeout_seconds, read=self._timeout_seconds + (request.query.get("wait") or 0))
        try:
            content = None
            if request.body is not None:
                content = json.dumps(_given(request.body), ensure_ascii=False, allow_nan=False).encode()
                headers["Content-Type"] = "application/json"
            return httpx.Request(
                request.method,
                str(self._url).rstrip("/") + request.path.format(id=quote(request.id or "", safe="")),
                params=_given(request.query),
                headers=headers,
                content=content,
                extensions={"timeout": timeout.as_dict()},
            )
        except (TypeError, ValueError, httpx.InvalidURL) as error:
            raise InvalidInputError(f"cannot send this ({summarize(error)}). Use UTF-8 text and JSON values.") from None

    def decode[Answer](self, request: Request[Answer], response: httpx.Response) -> Answer:
        status = response.status_code
        refusal = UnavailableApiError if status in (502, 503, 504) else ApiError
        try:
            if response.is_success:
                return msgspec.json.decode(response.content, type=request.answer)
            problem = msgspec.json.decode(response.content, type=Problem)
        except (msgspec.DecodeError, UnicodeError) as error:
            detail = f"{self._url} did not answer as Checkrein does ({summarize(error)}). Check CHECKREIN_URL."
            raise refusal(status, "unexpected_answer", detail) from None
        raise refusal(status, problem.code, problem.detail)

    @contextmanager
    def reached(self) -> Generator[None]:
        """Turn the network's failures into UnavailableError."""
        try:
            yield
        except httpx.RequestError as error:
            if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
                remedy = "Start it with `checkrein serve`, or set CHECKREIN_URL"
            else:
                remedy = "The request may have arrived, so look before you repeat it"
            raise UnavailableError(f"no answer from {self._url} ({summarize(error)}). {remedy}.") from error


class Exchange[Answer]:
    """An operation under way. While there is a `request`, send it and `receive` the response. Then read `result`."""

    result: Answer

    def __init__(self, server: Server, operation: Operation[Answer]) -> None:
        self._server = server
        self._operation = operation
        self._advance(None)

    def sink(self, response: httpx.Response) -> BinaryIO | None:
        """Where this response's body goes. Without one, read it."""
        return self._asked.into if response.is_success else None

    def receive(self, response: httpx.Response) -> None:
        self._advance(None if self.sink(response) else self._server.decode(self._asked, response))

    def _advance(self, answer: object) -> None:
        try:
            self._asked: Request[Any] = self._operation.send(answer)
            self.request: httpx.Request | None = self._server.encode(self._asked)
        except StopIteration as end:
            self.request, self.result = None, end.value


def _address(text: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, UnicodeError):
        url = httpx.URL(text)
        url.raw_host.decode().encode("idna")  # Raises what the resolver would, for a name such as a..b.
        plain = not (url.userinfo or url.query or url.fragment)
        if plain and url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) < 2**16:
            return url
    raise ConfigError(f"the server's address is not usable. Write it like {DEFAULT_URL}, with no user or query.")


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def _header(name: str, value: str) -> str:
    if not re.fullmatch("[!-~]([ -~]*[!-~])?", value):
        raise InvalidInputError(f"{name} cannot go in a header. Use printable ASCII, with no space at either end.")
    return value


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}

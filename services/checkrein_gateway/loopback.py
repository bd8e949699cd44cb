"""The public API of this very process, as one caller sees it. No socket is involved, and no right but theirs."""

import httpx
from starlette.requests import Request

from checkrein.client.wire import ApiError, Exchange, Operation, Server
from checkrein.errors import InvalidInputError, Refusal


class Loopback:
    def __init__(self, request: Request, token: str | None = None) -> None:
        """The caller is whoever `token` stands for, or else the request's own."""
        authorization = request.headers.get("authorization", "") if token is None else f"Bearer {token}"
        scheme, _, token = authorization.partition(" ")
        usable = scheme.lower() == "bearer" and token.isascii() and token.isprintable()
        # Given None, the client would fall back on this process's own CHECKREIN_TOKEN.
        self._server = Server("http://gateway", token.strip() if usable else "", 0)
        self._transport = httpx.ASGITransport(request.app, raise_app_exceptions=False)

    async def perform[Answer](self, operation: Operation[Answer]) -> Answer:
        """Raises Refusal."""
        try:
            exchange = Exchange(self._server, operation)
            while exchange.request:
                response = await self._transport.handle_async_request(exchange.request)
                await response.aread()
                exchange.receive(response)
        except ApiError as error:
            raise Refusal(error.status, error.code, error.detail) from None
        except InvalidInputError as error:
            raise Refusal(400, "invalid_request", f"The request was refused: {error}") from None
        return exchange.result

"""The two clients. They differ only in how they carry an operation's requests, and neither repeats one that acts."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import aclosing, closing
from typing import Any, Concatenate, Self

import httpx

from checkrein.client import operations
from checkrein.client.events import Subscription
from checkrein.client.paging import pages
from checkrein.client.wire import Exchange, Operation, Server
from checkrein.resources import Page, RunEvent


def _blocking[**Given, Answer](
    operation: Callable[Given, Operation[Answer]],
) -> Callable[Concatenate[Client, Given], Answer]:
    def method(self: Client, /, *args: Given.args, **kwargs: Given.kwargs) -> Answer:
        return self._perform(operation(*args, **kwargs))

    method.__doc__ = operation.__doc__
    return method


def _awaitable[**Given, Answer](
    operation: Callable[Given, Operation[Answer]],
) -> Callable[Concatenate[AsyncClient, Given], Coroutine[Any, Any, Answer]]:
    async def method(self: AsyncClient, /, *args: Given.args, **kwargs: Given.kwargs) -> Answer:
        return await self._perform(operation(*args, **kwargs))

    method.__doc__ = operation.__doc__
    return method


def _iterating[**Given, Item](
    listing: Callable[Given, Operation[Page[Item]]],
) -> Callable[Concatenate[Client, Given], Iterator[Item]]:
    def method(self: Client, /, *args: Given.args, **kwargs: Given.kwargs) -> Iterator[Item]:
        for operation in pages(listing, *args, **kwargs):
            yield from self._perform(operation)

    method.__doc__ = listing.__doc__
    return method


def _async_iterating[**Given, Item](
    listing: Callable[Given, Operation[Page[Item]]],
) -> Callable[Concatenate[AsyncClient, Given], AsyncIterator[Item]]:
    async def method(self: AsyncClient, /, *args: Given.args, **kwargs: Given.kwargs) -> AsyncIterator[Item]:
        for operation in pages(listing, *args, **kwargs):
            for item in await self._perform(operation):
                yield item

    method.__doc__ = listing.__doc__
    return method


class Client:
    """Talks to a Checkrein server. `url` and `token` default to CHECKREIN_URL and CHECKREIN_TOKEN.

    Every method raises ApiError if the server refuses, and UnavailableError if it cannot be reached in `timeout`
    seconds. A `list_` method gives one page, and its `iter_` twin every item.
    """

    def __init__(self, url: str | None = None, token: str | None = None, *, timeout: float = 30) -> None:
        self._server = Server(url, token, timeout)
        self._http = self._server.connect(httpx.Client)

    start = _blocking(operations.start)
    get_tools = _blocking(operations.get_tools)
    call_tool = _blocking(operations.call_tool)
    get_run = _blocking(operations.get_run)
    wait = _blocking(operations.wait)
    answer = _blocking(operations.answer)
    list_memories = _blocking(operations.list_memories)
    iter_memories = _iterating(operations.list_memories)
    forget = _blocking(operations.forget)
    cancel = _blocking(operations.cancel)
    rollback = _blocking(operations.rollback)
    resume = _blocking(operations.resume)
    get_approval = _blocking(operations.get_approval)
    decide = _blocking(operations.decide)
    resolve = _blocking(operations.resolve)
    get_dead_letter = _blocking(operations.get_dead_letter)
    redrive = _blocking(operations.redrive)
    pseudonym_of = _blocking(operations.pseudonym_of)
    erase = _blocking(operations.erase)
    get_erasure = _blocking(operations.get_erasure)
    list_erasures = _blocking(operations.list_erasures)
    iter_erasures = _iterating(operations.list_erasures)
    export_records = _blocking(operations.export_records)
    checkpoint = _blocking(operations.checkpoint)
    steer_runs = _blocking(operations.steer_runs)
    usage = _blocking(operations.usage)
    trend_of_runs = _blocking(operations.trend_of_runs)
    trend_of_refusals = _blocking(operations.trend_of_refusals)
    trend_of_approvals = _blocking(operations.trend_of_approvals)
    me = _blocking(operations.me)
    agents = _blocking(operations.agents)
    policies = _blocking(operations.policies)
    tool_breakers = _blocking(operations.tool_breakers)
    model_breakers = _blocking(operations.model_breakers)
    close_tool_breaker = _blocking(operations.close_tool_breaker)
    close_model_breaker = _blocking(operations.close_model_breaker)
    preview_rollback = _blocking(operations.preview_rollback)
    stops = _blocking(operations.stops)
    stop = _blocking(operations.stop)
    lift_stop = _blocking(operations.lift_stop)
    canaries = _blocking(operations.canaries)
    promote = _blocking(operations.promote)
    withdraw = _blocking(operations.withdraw)

    list_runs = _blocking(operations.list_runs)
    list_timeline = _blocking(operations.list_timeline)
    list_records = _blocking(operations.list_records)
    list_approvals = _blocking(operations.list_approvals)
    list_inbox = _blocking(operations.list_inbox)
    list_calls = _blocking(operations.list_calls)
    list_dead_letters = _blocking(operations.list_dead_letters)

    iter_runs = _iterating(operations.list_runs)
    iter_timeline = _iterating(operations.list_timeline)
    iter_records = _iterating(operations.list_records)
    iter_approvals = _iterating(operations.list_approvals)
    iter_inbox = _iterating(operations.list_inbox)
    iter_calls = _iterating(operations.list_calls)
    iter_dead_letters = _iterating(operations.list_dead_letters)

    def events(self, run_id: str, *, after: str | None = None, patience: float = 60) -> Iterator[RunEvent]:
        """Yield a run's events until it has ended or needs attention. `after` is the id of one that you have had.

        A broken connection is made again, for up to `patience` seconds, and no event is lost or repeated.
        """
        subscription = Subscription(self._server, run_id, after, patience)
        while True:
            time.sleep(subscription.pause_seconds)
            with subscription.connection() as request, closing(self._http.send(request, stream=True)) as response:
                if not subscription.accept(response):
                    response.read()
                    subscription.conclude(response)
                    return
                for chunk in response.iter_bytes():
                    yield from subscription.feed(chunk)
                    if subscription.over:
                        return

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _perform[Answer](self, operation: Operation[Answer]) -> Answer:
        exchange = Exchange(self._server, operation)
        with self._server.reached():
            while exchange.request:
                with closing(self._http.send(exchange.request, stream=True)) as response:
                    if sink := exchange.sink(response):
                        sink.writelines(response.iter_bytes())
                    else:
                        response.read()
                exchange.receive(response)
        return exchange.result


class AsyncClient:
    """`Client` for asyncio: the same methods, awaited, and `async for` over the `iter_` ones."""

    def __init__(self, url: str | None = None, token: str | None = None, *, timeout: float = 30) -> None:
        self._server = Server(url, token, timeout)
        self._http = self._server.connect(httpx.AsyncClient)

    start = _awaitable(operations.start)
    get_tools = _awaitable(operations.get_tools)
    call_tool = _awaitable(operations.call_tool)
    get_run = _awaitable(operations.get_run)
    wait = _awaitable(operations.wait)
    answer = _awaitable(operations.answer)
    list_memories = _awaitable(operations.list_memories)
    iter_memories = _async_iterating(operations.list_memories)
    forget = _awaitable(operations.forget)
    cancel = _awaitable(operations.cancel)
    rollback = _awaitable(operations.rollback)
    resume = _awaitable(operations.resume)
    get_approval = _awaitable(operations.get_approval)
    decide = _awaitable(operations.decide)
    resolve = _awaitable(operations.resolve)
    get_dead_letter = _awaitable(operations.get_dead_letter)
    redrive = _awaitable(operations.redrive)
    pseudonym_of = _awaitable(operations.pseudonym_of)
    erase = _awaitable(operations.erase)
    get_erasure = _awaitable(operations.get_erasure)
    list_erasures = _awaitable(operations.list_erasures)
    iter_erasures = _async_iterating(operations.list_erasures)
    export_records = _awaitable(operations.export_records)
    checkpoint = _awaitable(operations.checkpoint)
    steer_runs = _awaitable(operations.steer_runs)
    usage = _awaitable(operations.usage)
    trend_of_runs = _awaitable(operations.trend_of_runs)
    trend_of_refusals = _awaitable(operations.trend_of_refusals)
    trend_of_approvals = _awaitable(operations.trend_of_approvals)
    me = _awaitable(operations.me)
    agents = _awaitable(operations.agents)
    policies = _awaitable(operations.policies)
    tool_breakers = _awaitable(operations.tool_breakers)
    model_breakers = _awaitable(operations.model_breakers)
    close_tool_breaker = _awaitable(operations.close_tool_breaker)
    close_model_breaker = _awaitable(operations.close_model_breaker)
    preview_rollback = _awaitable(operations.preview_rollback)
    stops = _awaitable(operations.stops)
    stop = _awaitable(operations.stop)
    lift_stop = _awaitable(operations.lift_stop)
    canaries = _awaitable(operations.canaries)
    promote = _awaitable(operations.promote)
    withdraw = _awaitable(operations.withdraw)

    list_runs = _awaitable(operations.list_runs)
    list_timeline = _awaitable(operations.list_timeline)
    list_records = _awaitable(operations.list_records)
    list_approvals = _awaitable(operations.list_approvals)
    list_inbox = _awaitable(operations.list_inbox)
    list_calls = _awaitable(operations.list_calls)
    list_dead_letters = _awaitable(operations.list_dead_letters)

    iter_runs = _async_iterating(operations.list_runs)
    iter_timeline = _async_iterating(operations.list_timeline)
    iter_records = _async_iterating(operations.list_records)
    iter_approvals = _async_iterating(operations.list_approvals)
    iter_inbox = _async_iterating(operations.list_inbox)
    iter_calls = _async_iterating(operations.list_calls)
    iter_dead_letters = _async_iterating(operations.list_dead_letters)

    async def events(self, run_id: str, *, after: str | None = None, patience: float = 60) -> AsyncIterator[RunEvent]:
        """As `Client.events`."""
        subscription = Subscription(self._server, run_id, after, patience)
        while True:
            await asyncio.sleep(subscription.pause_seconds)
            with subscription.connection() as request:
                async with aclosing(await self._http.send(request, stream=True)) as response:
                    if not subscription.accept(response):
                        await response.aread()
                        subscription.conclude(response)
                        return
                    async for chunk in response.aiter_bytes():
                        for event in subscription.feed(chunk):
                            yield event
                        if subscription.over:
                            return

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _perform[Answer](self, operation: Operation[Answer]) -> Answer:
        exchange = Exchange(self._server, operation)
        with self._server.reached():
            while exchange.request:
                async with aclosing(await self._http.send(exchange.request, stream=True)) as response:
                    if sink := exchange.sink(response):
                        async for chunk in response.aiter_bytes():
                            sink.write(chunk)
                    else:
                        await response.aread()
                exchange.receive(response)
        return exchange.result

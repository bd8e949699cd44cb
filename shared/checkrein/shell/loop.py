"""The loop that drives the services of one process.

Nothing is answered, published or performed before the batch that asked for it is committed.
"""

import asyncio
import logging
import random
import time
from collections import Counter, deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NoReturn

import msgspec

from checkrein.errors import UnavailableError, internal_error, summarize
from checkrein.messages import Message, Received, Record, inbox_topic
from checkrein.redaction.logs import KNOWN
from checkrein.shell import mail
from checkrein.shell.batch import Batch, Process
from checkrein.shell.database import ConflictError
from checkrein.shell.service import Service
from checkrein.shell.state import Key, Letter, Mailbag, RunState
from checkrein.shell.store import Store
from checkrein.shell.sweep import Sweeper
from checkrein.shell.watch import Watchers
from checkrein.telemetry.logs import working_for

# Larger batches save no more, and keep a burst of runs moving as one convoy, whose waits never overlap its work.
MAX_BATCH_MESSAGES = 128
MAX_CONFLICTS = 3
OUTAGE_RETRY_SECONDS = 0.5
LINGER_SECONDS = 5.0

log = logging.getLogger("checkrein")


@dataclass(slots=True)
class _Delivery:
    """A `patient` delivery has no other copy, and waits out an outage. Any other fails, and its sender tries again."""

    service: str
    message: Message
    answer: asyncio.Future[Any] | None = None
    patient: bool = False
    settled: bool = False

    def settle(self, outcome: object) -> None:
        self.settled = True
        if self.answer and not self.answer.done():
            self.answer.set_result(outcome)


class Shell:
    """`publish` hands letters to Kafka, and returns once they are acknowledged.

    They then stay in the outbox for `linger_seconds`, so that a backup holds those that nobody had read yet.
    """

    def __init__(
        self,
        services: Iterable[Service],
        store: Store,
        publish: Callable[[list[Letter]], Awaitable[None]] | None = None,
        *,
        clock: Callable[[], float] = time.time,
        entropy: random.Random | None = None,
        linger_seconds: float = 0,
    ) -> None:
        entropy = entropy or random.Random()
        worker = f"worker_{entropy.getrandbits(64):016x}"
        self.process = Process({each.name: each for each in services}, worker, clock, entropy, publish is not None)
        self.store = store
        self.watchers = Watchers(exclusive=store.database.exclusive)
        self.after_commit: list[Callable[[Batch], None]] = []
        self._troubles: dict[str, str] = {}
        self._publish, self._linger_seconds = publish, linger_seconds
        self._leaving = asyncio.Event()
        self._sweeper = Sweeper(self.process, store)
        self._inbox: deque[_Delivery] = deque()
        self._wake = asyncio.Event()
        self._busy: Counter[Key] = Counter()
        self._tasks: set[asyncio.Task[None]] = set()
        self._turning = asyncio.Lock()

    async def ask(self, service: str, message: Message) -> Any:
        """Return the state machine's answer, once it is durable. Raises its Refusal, or UnavailableError."""
        answer = await self._submit(service, message, patient=False)
        if isinstance(answer, Exception):
            raise answer
        return answer

    async def tell(self, service: str, messages: Iterable[Message]) -> None:
        """Return once each message is committed or dead-lettered, however long the database is away."""
        for answer in [self._submit(service, message, patient=True) for message in messages]:
            await answer

    def require_health(self) -> None:
        """Raise UnavailableError, saying why, unless this process should be given new runs."""
        if self.process.draining:
            raise UnavailableError("this server is shutting down. Try again.")
        if self._troubles:
            raise UnavailableError(" ".join(self._troubles.values()))

    def note_trouble(self, part: str, cause: str | None) -> None:
        """Record that a part is down, or with None that it works. The log gets one line for each change."""
        if cause is None and self._troubles.pop(part, ""):
            log.warning("the %s is back", part)
        elif cause is not None:
            if part not in self._troubles:
                log.error("%s", cause)
            self._troubles[part] = cause

    async def run(self) -> NoReturn:
        try:
            while True:
                async with self._turning:
                    await self._turn()
                await self._rest()
        finally:
            for task in self._tasks:
                task.cancel()

    async def replace(self, services: Iterable[Service]) -> set[asyncio.Task[None]]:
        """Have these decide from the next batch on. Returns the work under way, which ends on the services before."""
        async with self._turning:
            self.process.services = {each.name: each for each in services}
            return set(self._tasks)

    def once_done(self, work: set[asyncio.Task[None]], then: Callable[[], Awaitable[None]]) -> None:
        async def follow() -> None:
            if work:
                await asyncio.wait(work)
            await then()

        self._keep(asyncio.create_task(follow()))

    def stop_starting(self) -> None:
        """Start no more work. What would have started waits in the store, for this process's successor."""
        self.process.draining = True
        self._leaving.set()
        self.watchers.release()

    async def drain(self, seconds: float) -> None:
        """Wait until the work under way is committed and published."""
        self.stop_starting()
        end = self.process.clock() + seconds
        while (self._tasks or self._inbox) and self.process.clock() < end:
            self._wake.set()
            await asyncio.sleep(0.02)

    async def resign(self) -> None:
        await self._sweeper.resign()

    def _submit(self, service: str, message: Message, *, patient: bool) -> asyncio.Future[Any]:
        answer = asyncio.get_running_loop().create_future()
        self._inbox.append(_Delivery(service, message, answer, patient))
        # Clearing the outbox is not worth a commit of its own.
        if not isinstance(message, mail.Delivered):
            self._wake.set()
        return answer

    async def _rest(self) -> None:
        timer = asyncio.get_running_loop().call_later(self._sweeper.seconds_to_rest(), self._wake.set)
        await self._wake.wait()
        self._wake.clear()
        timer.cancel()

    async def _turn(self) -> None:
        deliveries: list[_Delivery] = []
        try:
            if self.process.clock() >= self._sweeper.next_at:
                deliveries += [_Delivery(*found) for found in await self._sweeper.sweep(self._busy)]
                self.watchers.note_replicas(has_others=len(self._sweeper.workers) > 1)
            deliveries += [_Delivery(*found) for found in await self._sweeper.next_in_line()]
            deliveries += [self._inbox.popleft() for _ in range(min(len(self._inbox), MAX_BATCH_MESSAGES))]
            await self._settle(deliveries)
        except ConflictError:
            pass  # Two workers dropped the same dead lease. The next sweep renews ours.
        except UnavailableError as error:
            self.note_trouble("database", str(error))
            self._sweeper.note_outage()
            waiting = [delivery for delivery in (*deliveries, *self._inbox) if not delivery.settled]
            self._inbox = deque(delivery for delivery in waiting if delivery.patient)
            for delivery in waiting:
                if not delivery.patient:
                    delivery.settle(UnavailableError(str(error)))
            await asyncio.sleep(OUTAGE_RETRY_SECONDS)
        else:
            self.note_trouble("database", None)
        if len(deliveries) >= MAX_BATCH_MESSAGES:
            self._wake.set()
        await asyncio.sleep(0)

    async def _settle(self, deliveries: list[_Delivery]) -> None:
        """Commit these together. If that fails, halve them until the one at fault stands alone."""
        try:
            batch = await self._commit(deliveries)
        except UnavailableError:
            raise
        except Exception as error:
            if len(deliveries) > 1:
                await self._settle(deliveries[: len(deliveries) // 2])
                await self._settle(deliveries[len(deliveries) // 2 :])
            else:
                await self._set_aside(deliveries[0], error)
            return
        for observe in self.after_commit:
            observe(batch)
        for position, delivery in enumerate(deliveries):
            delivery.settle(batch.answers[position])
        for state, _ in batch.changed.values():
            self.watchers.notify(state.signals())
            self._sweeper.note(state)
        for service, key, work in batch.work:
            self._busy[key] += 1
            self.process.tasks[service.name] += not isinstance(work, Mailbag)
            self._keep(asyncio.create_task(self._perform(service, key, work, batch.changed.get(key, (None,))[0])))

    def _keep(self, task: asyncio.Task[None]) -> None:
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _commit(self, deliveries: list[_Delivery], conflicts: int = 0) -> Batch:
        batch = Batch(
            self.process,
            ((each.service, each.message) for each in deliveries),
            self.store.cached,
            is_retry=conflicts > 0,
        )
        await self.store.decide(batch)
        try:
            await self.store.commit(batch)
        except ConflictError:
            if conflicts == MAX_CONFLICTS:
                raise
            return await self._commit(deliveries, conflicts + 1)
        return batch

    async def _set_aside(self, delivery: _Delivery, error: Exception) -> None:
        message = delivery.message
        if isinstance(error, ConflictError):
            if delivery.answer:  # What a sweep found, the next one finds again.
                delivery.settled = True
                self._inbox.append(_Delivery(delivery.service, message, delivery.answer, delivery.patient))
                self._wake.set()
            return
        kind, about = type(message).__name__, {"checkrein_subject": getattr(message, "subject", None)}
        log.error("the %s service could not handle %s", delivery.service, kind, exc_info=error, extra=about)
        if delivery.patient:
            service = self.process.services[delivery.service]
            if isinstance(message, Received):
                record = message.record
            else:
                value = msgspec.json.encode(message, enc_hook=repr)
                record = Record(inbox_topic(service.name), -1, -1, int(self.process.clock() * 1000), [], value)
            await self._settle([_Delivery(service.name, mail.Quarantined(record, summarize(error)))])
        delivery.settle(internal_error())

    async def _perform(self, service: Service, key: Key, work: object, state: object) -> None:
        if isinstance(state, RunState):
            KNOWN.set(state.sensitive)
            working_for.set(state.subject)
        try:
            async for outcome in self._deliver(work) if isinstance(work, Mailbag) else service.perform(work):
                await self._submit(service.name, outcome, patient=True)
        except Exception:
            # The state still names this worker but has no task, so the next sweep finds it orphaned.
            log.exception("work of the %s service broke off", service.name)
        finally:
            self.process.tasks[service.name] -= not isinstance(work, Mailbag)
            self._busy[key] -= 1
            if not self._busy[key]:
                del self._busy[key]

    async def _deliver(self, bag: Mailbag) -> AsyncIterator[Message]:
        if self._publish is None:
            self.note_trouble("outbox", "the outbox holds messages for Kafka. Set CHECKREIN_KAFKA to have them sent.")
            return
        await self._publish(bag.letters)
        if self._linger_seconds:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._leaving.wait(), self._linger_seconds)
        yield mail.Delivered(bag.id)

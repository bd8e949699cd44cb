"""Many steps, gathered for one commit. Nothing here does I/O.

A message for a service in this process is decided within the same batch, so it is as durable as its cause and
needs no outbox. Any other becomes a letter, in a last step of the service that sends it.
"""

import random
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import Table, UpdateBase

from checkrein.messages import Message
from checkrein.redaction import Redactor
from checkrein.settings import DEFAULT_MAX_TASKS
from checkrein.shell import mail
from checkrein.shell.service import Service
from checkrein.shell.state import Key, Mailbag, State
from checkrein.shell.step import Gathered, Step, encode, usual_redactor

MAX_STEPS_PER_BATCH = 100_000


class Row(NamedTuple):
    revision: int
    body: bytes | None


ABSENT = Row(0, None)


@dataclass
class Process:
    """This process, as its state machines know it."""

    services: Mapping[str, Service]
    worker: str
    clock: Callable[[], float]
    entropy: random.Random
    has_kafka: bool
    draining: bool = False
    tasks: Counter[str] = field(default_factory=Counter)
    redactor: Redactor = field(default_factory=usual_redactor)
    max_tasks: int = DEFAULT_MAX_TASKS

    def room(self, service: str) -> int:
        """How many more tasks this service may start here."""
        return 0 if self.draining else max(0, self.max_tasks - self.tasks[service])


class _NotLoadedError(Exception):
    """Interrupts a step that wants rows which the batch has not read yet."""


class Batch:
    """Call `advance` until it asks for no more rows, then commit `changed`, `deleted`, `appended` and `statements`."""

    def __init__(
        self,
        process: Process,
        messages: Iterable[tuple[str, Message]],
        cached: Callable[[Key], Row | None],
        *,
        is_retry: bool = False,
    ) -> None:
        self._process = process
        self._waiting: deque[tuple[str, Message, int | None]] = deque(
            (service, message, position) for position, (service, message) in enumerate(messages)
        )
        self._is_retry = is_retry
        self._gathered: defaultdict[str, list[Message]] = defaultdict(list)
        self._posted: defaultdict[str, mail.Posted] = defaultdict(lambda: mail.Posted([], []))
        self._promised: Counter[str] = Counter()
        self._now, self._steps = 0.0, 0
        self.loaded: dict[Key, Row] = {}
        self.changed: dict[Key, tuple[State, bytes]] = {}
        self.relied_on: set[Key] = set()
        self.deleted: list[Key] = []
        self.purged: defaultdict[tuple[Table, str], list[str]] = defaultdict(list)
        self.appended: defaultdict[Table, list[tuple[Any, ...]]] = defaultdict(list)
        self.statements: list[tuple[UpdateBase, list[tuple[Any, ...]]]] = []
        self.work: list[tuple[Service, Key, object]] = []
        self.steps: list[tuple[Service, Message, Step]] = []
        self.answers: dict[int, object] = {}
        # Were this a method, batch and steps would hold each other, and all be left to the garbage collector.
        self._read = partial(_read, self.changed, self.loaded, cached)
        self.erases = False

    def advance(self) -> set[Key]:
        """Decide all that can be decided, and return the rows that the rest needs in `loaded`."""
        missing: set[Key] = set()
        postponed: deque[tuple[str, Message, int | None]] = deque()
        while self._waiting or (not missing and self._wind_up()):
            service, message, position = entry = self._waiting.popleft()
            try:
                answer = self._step(self._process.services[service], message)
            except _NotLoadedError as interruption:
                missing.update(interruption.args)
                postponed.append(entry)
            else:
                if position is not None:
                    self.answers[position] = answer
        self._waiting = postponed
        return missing

    def _wind_up(self) -> bool:
        """Queue one of the steps that deal with many messages at once, if any is left."""
        if self._gathered:
            service, gathered = self._gathered.popitem()
            self._waiting.append((service, Gathered(gathered), None))
        elif self._posted:
            self._waiting.append((*self._posted.popitem(), None))
        return bool(self._waiting)

    def _step(self, service: Service, message: Message) -> object:
        process, name = self._process, service.tables.service
        if type(message) is service.gathers:
            self._gathered[name].append(message)
            return None
        self._steps += 1
        if self._steps > MAX_STEPS_PER_BATCH:
            raise RuntimeError("the messages of this batch keep giving rise to more")
        # No two steps share an instant, so that a timeline shows causes before their effects.
        self._now = max(process.clock(), self._now + 1e-6)
        has_room = process.room(name) > self._promised[name]
        step = Step(
            service.tables,
            self._read,
            process.entropy,
            now=self._now,
            worker=process.worker,
            has_room=has_room,
            is_draining=process.draining,
            redactor=process.redactor,
            is_retry=self._is_retry,
        )
        answer = mail.decide(service, step, message)
        for to, outgoing in step.messages:
            if to in process.services:
                self._waiting.append((to, outgoing, None))
            else:
                self._posted[name].messages.append((to, outgoing))
        for event in step.events if process.has_kafka else ():
            self._posted[name].events.append(mail.letter_for(step, event))
        for key, state in step.states.items():
            body = encode(state)
            before = self.changed.get(key) or self.loaded.setdefault(key, ABSENT)
            if body != before[1]:
                self.changed[key] = state, body
        for table, values in step.rows:
            self.appended[table].append(values)
        for key, work in step.work:
            self.work.append((service, key, work))
            self._promised[name] += not isinstance(work, Mailbag)
        self.relied_on.update(step.relied_on)
        self.deleted += step.deleted
        for table, tenant, run_id in step.purged:
            self.purged[table, tenant].append(run_id)
        self.statements += step.statements
        self.erases |= step.erases
        self.steps.append((service, message, step))
        return answer


def _read(
    changed: dict[Key, tuple[State, bytes]], loaded: dict[Key, Row], cached: Callable[[Key], Row | None], *keys: Key
) -> bytes | None:
    """Make sure of all these rows, and return the last."""
    body, missing = None, []
    for key in keys:
        if change := changed.get(key):
            body = change[1]
        elif row := loaded.get(key) or cached(key):
            loaded[key], body = row, row.body
        else:
            missing.append(key)
    if missing:
        raise _NotLoadedError(*missing)
    return body

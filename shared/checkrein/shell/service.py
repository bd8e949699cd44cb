"""What the shell needs from a service: a state machine, and adapters for the work that it asks for."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack
from typing import Any, ClassVar

from checkrein.messages import Message, Record
from checkrein.shell.step import Step
from checkrein.shell.tables import Tables
from checkrein.telemetry.census import Rows
from checkrein.telemetry.metrics import Metric
from checkrein.telemetry.spans import Trace


class Service(ABC):
    tables: ClassVar[Tables]
    inbox: ClassVar[tuple[type[Message], ...]]
    """The kinds of message that other services may send. The rest come from this process alone."""

    gathers: ClassVar[type[Message] | None] = None
    """A kind of message that is decided once for the whole batch, at its end, as `Gathered`."""

    metrics: ClassVar[Sequence[Metric]] = ()

    topics: Mapping[str, str] = {}
    """The topics that it reads beside its inbox, each with the tenant that sees its dead letters."""

    @property
    def name(self) -> str:
        return self.tables.service

    async def open(self, cleanup: AsyncExitStack) -> None:  # noqa: B027 - Most services have nothing to prepare.
        """Prepare for work. Raises ConfigError."""

    @abstractmethod
    def decide(self, step: Step, message: Any) -> object:
        """Make one transition, without I/O. What it returns goes to whoever asked, after the commit."""

    def read(self, record: Record) -> Iterator[Message]:
        """Turn a record of one of `topics` into messages. Raises InvalidInputError to have it dead-lettered."""
        raise NotImplementedError

    async def is_full(self, topic: str) -> bool:
        """Whether records should stay in this topic for the moment."""
        return False

    def observe(self, message: Message, step: Step, trace: Trace | None) -> None:  # noqa: B027 - It is optional.
        """Count and trace a step that has been committed."""

    async def measure(self, rows: Rows, now: float) -> None:  # noqa: B027 - It is optional.
        """Set the gauges among `metrics`, for a scrape."""

    async def aged(self, now: float) -> Message | None:
        """A message about some rows that may have outlived their use. Each sweep asks."""
        return None

    def perform(self, work: Any) -> AsyncIterator[Message]:
        """Do slow work, and yield what came of it. Each message is committed before the work goes on."""
        raise NotImplementedError

"""What a service remembers: the base of its own states, and the few that the shell keeps for it."""

from typing import Any, ClassVar

from msgspec import Raw, Struct, field
from sqlalchemy import Table

from checkrein.messages import Subject
from checkrein.redaction.redactor import remember

Key = tuple[Table, str]


class State(Struct):
    id: str

    is_common: ClassVar[bool] = False
    """There are few of its kind, and the steps of many runs read them."""

    def owner(self) -> str | None:
        """A worker that is doing work for this state. Should it vanish, the service gets `Orphaned`."""
        return None

    def due_at(self) -> float | None:
        """When the service wants to get `Due`."""
        return None

    def columns(self) -> tuple[Any, ...]:
        """The values of the table's own columns, in order."""
        return ()

    def signals(self) -> tuple[str, ...]:
        """Which waiting requests should look again, now that this state has been committed."""
        return ()


class _Discreet(State, kw_only=True):
    sensitive: list[str] = field(default_factory=list)
    """Values that must stay masked in its records, also where nothing else would give them away."""


class RunState(_Discreet):
    """A state that belongs to a run, and numbers the audit records that it gives rise to."""

    subject: Subject
    records: int

    def keep_masked(self, values: list[str]) -> None:
        if values:
            remember(self.sensitive, values)

    def stream(self, service: str) -> str:
        return service


class Journal(State):
    """Numbers a service's records of one tenant that belong to no run."""

    records: int = 0


class Letter(Struct):
    """A Kafka record that is yet to be published."""

    topic: str
    key: str
    headers: dict[str, str]
    value: Raw


class Mailbag(State):
    """The letters of one commit, as one row of the outbox. Publishing them is its owner's work."""

    worker: str
    letters: list[Letter]

    def owner(self) -> str:
        return self.worker


class Bookmark(State):
    """Where each partition of a business topic ended when a service first came to it."""

    offsets: dict[int, int]


class Payload(State):
    """JSON that is kept out of states and messages. It is written once, and any service may read it."""

    tenant: str
    run_id: str
    value: Raw

    def columns(self) -> tuple[str, str]:
        return self.tenant, self.run_id

"""An erasure as it is stored. The subject's values lie in the payload of the same id, until the search is over."""

from msgspec import field

from checkrein.resources import ErasureStatus, SubjectErasure, moment
from checkrein.shell.state import State


class StoredErasure(State):
    tenant: str
    by: str
    pseudonyms: list[str]
    preview: bool
    max_runs: int
    created_at: float
    status: ErasureStatus = "searching"
    worker: str | None = None

    runs: list[str] = field(default_factory=list)
    unfinished: list[str] = field(default_factory=list)
    notes: int = 0
    dead_letters: list[str] = field(default_factory=list)
    loose_records: list[str] = field(default_factory=list)
    """Those that belong to no run, and are still to be emptied."""
    purged: list[str] = field(default_factory=list)
    """The runs whose working data has gone, and whose records are still to be emptied."""
    purged_at: float = 0.0
    erased: set[str] = field(default_factory=set)
    records: int = 0
    again_at: float | None = None
    """When to look for records of its runs that have arrived since."""

    def owner(self) -> str | None:
        return self.worker

    def due_at(self) -> float | None:
        return self.again_at

    def columns(self) -> tuple[str]:
        return (self.tenant,)

    def signals(self) -> tuple[str]:
        return (self.id,)

    def remaining(self) -> set[str]:
        return set(self.runs) - self.erased

    def public(self) -> SubjectErasure:
        return SubjectErasure(
            id=self.id,
            tenant=self.tenant,
            by=self.by,
            status=self.status,
            pseudonyms=self.pseudonyms,
            runs=self.runs,
            remaining=len(self.remaining()),
            unfinished=[id for id in self.unfinished if id not in self.erased],
            notes=self.notes,
            dead_letters=len(self.dead_letters),
            records=self.records,
            created_at=moment(self.created_at),
        )

"""What the API answers about pseudonyms and erasures."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

ErasureStatus = Literal["searching", "erasing", "done", "previewed", "too_many_runs"]


class Pseudonym(Struct):
    """What every mask for one value holds."""

    pseudonym: str


class SubjectErasure(Struct):
    """A request to erase one subject, who is known here by `pseudonyms` alone.

    `runs` mention the subject, and `remaining` of them are not erased yet. Those in `unfinished` had not ended when
    they were found, and are erased when they do. `notes` and `dead_letters` count what was found, and `records` what
    has been emptied. With `previewed` or `too_many_runs`, nothing has been changed.
    """

    id: str
    tenant: str
    by: str
    status: ErasureStatus
    pseudonyms: list[str]
    runs: list[str]
    remaining: int
    unfinished: list[str]
    notes: int
    dead_letters: int
    records: int
    created_at: datetime

    @property
    def is_busy(self) -> bool:
        """Whether it gets further by itself, with no run having to end first."""
        return self.status == "searching" or (
            self.status == "erasing" and not 0 < self.remaining == len(self.unfinished)
        )

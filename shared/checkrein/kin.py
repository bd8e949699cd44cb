"""Which runs hold what another run has been told: those that continue it, its sub-agents' runs, and its parent."""

from collections import defaultdict
from collections.abc import Iterable


class Kin:
    def __init__(self) -> None:
        self._heirs: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, run_id: str, *, parent: str | None, continues: str | None) -> None:
        if parent:
            self._heirs[parent].append(run_id)
            self._heirs[run_id].append(parent)
        if continues:
            self._heirs[continues].append(run_id)

    def with_heirs(self, run_ids: Iterable[str]) -> set[str]:
        """These runs, and all that have heard from them, at however many removes."""
        found = set(waiting := list(run_ids))
        while waiting:
            heirs = set(self._heirs.get(waiting.pop(), ())) - found
            found |= heirs
            waiting += heirs
        return found

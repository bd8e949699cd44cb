"""What the caps would have held, had the proposed config been in force all along."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal

from checkrein.shell.meters import Meter, Tally
from checkrein.shell.step import Step
from checkrein_executor.ledger import Charge


class Tallies:
    """A verdict's record says what was `used` then, by calls within the export or before it. That is corrected for the
    calls that would have gone otherwise. For a cap that is new, there are only the calls of the export to add up.

    Charges come with the marks of their caps' counters.
    """

    def __init__(self) -> None:
        self._would: defaultdict[str, Tally] = defaultdict(Tally)
        self._did: defaultdict[str, Tally] = defaultdict(Tally)
        self._counted: defaultdict[str, list[tuple[Tally, Charge]]] = defaultdict(list)

    def show(self, step: Step, charges: Sequence[tuple[str, Charge]], used: Mapping[str, str]) -> None:
        """Set the meters that the gate is about to read."""
        for counter, charge in charges:
            total = self._would[charge.meter].total(step.now)
            if counter in used:
                total += Decimal(used[counter]) - self._did[charge.meter].total(step.now)
            step.add(Meter(charge.meter, Tally({float("inf"): total})))

    def count(
        self, call_id: str, charges: Sequence[tuple[str, Charge]], *, would: bool, did: Mapping[str, str]
    ) -> None:
        """`did` holds the counters that the call really added to."""
        for counter, charge in charges:
            for tallies, counts in ((self._would, would), (self._did, counter in did)):
                if counts:
                    tallies[charge.meter].add(charge.amount, at=charge.at, window=charge.window)
                    self._counted[call_id].append((tallies[charge.meter], charge))

    def forget(self, call_ids: Iterable[str]) -> None:
        """These will never be taken back."""
        for call_id in call_ids:
            self._counted.pop(call_id, None)

    def take_back(self, call_id: str) -> None:
        for tally, charge in self._counted.pop(call_id, ()):
            tally.add(-charge.amount, at=charge.at, window=charge.window)

"""What the target says about its accounts, and what it last said for each call."""

from collections import defaultdict
from dataclasses import dataclass

_VALUES = {"limit": (1000, 1000, 1000, 300, 20), "flagged": (False, False, True)}
FACTS = tuple(_VALUES)


@dataclass
class Reading:
    """`value` stays None unless the target answers."""

    fact: str
    item: str
    sent_at: float
    value: object = None


class Facts:
    def __init__(self, world):
        self._world, self._values = world, {}
        self._latest = defaultdict(dict)

    def begin(self, fact, query, now):
        reading = self._latest[query["call"]][fact] = Reading(fact, query["item"], now)
        return reading

    def answer(self, reading):
        world, key = self._world, (reading.fact, reading.item)
        if key not in self._values or world.faults.strikes("a fact changes", key):
            self._values[key] = world.dice.choice(_VALUES[reading.fact])
        reading.value = "n/a" if world.faults.strikes("a fact is nonsense", key) else self._values[key]
        return reading.value

    def spend(self, call_id):
        """The readings that an attempt rests on. They serve no other attempt."""
        return self._latest.pop(call_id, {})

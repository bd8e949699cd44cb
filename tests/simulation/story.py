"""What happened under one seed, which situations it reached, and which promises broke."""

import re
from collections import Counter

from tests.simulation.loop import EPOCH

_LONG_ID = re.compile(r"(run|approval)_[0-9a-f]{28}")


class Story:
    def __init__(self, seed):
        self.seed = seed
        self.clock = lambda: EPOCH
        self.events = []
        self.reached = Counter()
        self.broken = {}

    def tell(self, text):
        self.events.append((self.clock(), text))

    def require(self, condition, promise, evidence):
        if not condition:
            self.broken.setdefault(promise, evidence)
            self.tell(f"BROKEN: {promise}: {evidence}")

    def __str__(self):
        text = "\n".join(f"{time - EPOCH:9.4f}  {text}" for time, text in self.events)
        return _LONG_ID.sub(lambda match: f"{match[1]}_{match[0][-4:]}", text)

    def verdict(self):
        causes = "".join(f"\n  {promise}: {evidence}" for promise, evidence in self.broken.items())
        return f"Seed {self.seed} broke:{causes}\n  Replay it: python -m tests.simulation --seed {self.seed}"

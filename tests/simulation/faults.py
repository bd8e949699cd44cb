"""Decides when something goes wrong. Each seed turns on only some faults, so that none always masks another."""

from tests.simulation.loop import EPOCH

# The chance of each fault, at each opportunity for it.
CHANCES = {
    "crash before a commit": 0.03,
    "crash after a commit": 0.03,
    "crash after publishing": 0.005,
    "crash after sending": 0.08,
    "freeze before a commit": 0.02,
    "freeze after a commit": 0.02,
    "freeze between queries": 0.002,
    "freeze just before sending": 0.15,
    "freeze after sending": 0.08,
    "shutdown": 0.03,
    "database outage": 0.02,
    "slow database": 0.1,
    "commit fails": 0.02,
    "commit succeeds but is reported as failed": 0.03,
    "a stop overtakes an intent": 0.05,
    "message is delayed": 0.2,
    "message is duplicated": 0.2,
    "permit is replayed": 0.7,
    "permit is forged": 0.5,
    "target refuses the connection": 0.15,
    "target is slow": 0.3,
    "a proxy answers 504 while the request is on its way": 0.6,
    "target hangs up before the effect": 0.12,
    "target hangs up after the effect": 0.12,
    "target answers 503 before the effect": 0.08,
    "target answers 500 after the effect": 0.08,
    "target answers 422": 0.08,
    "target answers 429": 0.05,
    "target never answers": 0.06,
    "a fact changes": 0.3,
    "a fact is nonsense": 0.04,
    "model hangs up": 0.1,
    "model answers 503": 0.1,
    "model is slow": 0.15,
}

# Each of these costs a lease period of idle sweeps, which is most of what a seed costs.
STOPPAGES = ("crash", "freeze")
MAX_STOPPAGES = 4


class Faults:
    def __init__(self, dice, story):
        self._dice, self._story = dice, story
        share = dice.choice((0.2, 0.5, 0.8))
        self._chances = {name: chance for name, chance in CHANCES.items() if dice.random() < share}
        self._stoppages = dice.randint(1, MAX_STOPPAGES)
        self.end = EPOCH + dice.choice((4, 12, 30))

    def strikes(self, fault, victim):
        if fault not in self._chances:
            assert fault in CHANCES
            return False
        if self._dice.random() >= self._chances[fault] or self._story.clock() >= self.end:
            return False
        if fault.startswith(STOPPAGES):
            if not self._stoppages:
                return False
            self._stoppages -= 1
        self._story.reached[f"fault: {fault}"] += 1
        self._story.tell(f"FAULT {fault}: {victim}")
        return True

    def delay(self):
        """Mostly a moment, and now and then longer than a timeout or an approval."""
        return self._dice.uniform(0, self._dice.choice((0.05, 0.5, 0.5, 3)))

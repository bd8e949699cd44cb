"""What the brakes promise: checked at each commit, at the target, and once everything has come to rest."""

from collections import Counter, defaultdict

from checkrein.shell.brakes import Brake, Ticket
from checkrein_executor.checks.stops import Switchboard
from checkrein_executor.ledger import Ledger
from checkrein_executor.messages import Attempt
from checkrein_planner.state import StoredRun
from tests.simulation.database import SERVICE_TABLES
from tests.simulation.workload import CONFIG

STOPPED = "no intent is committed between a stop's commit and its lifting"
OVER_CAP = "the effects that stand at the target never exceed a cap"
CROWDED = "no more is under way than a concurrency limit allows"
HURRIED = "a tool's attempts keep to its rate"
LEFT_OVER = "in the end, no brake is in use and nothing is in a line"

_CONCURRENCY = {name: tool.concurrency for name, tool in CONFIG.tools.items()}
_CONCURRENCY |= {"the model": CONFIG.models["default"].concurrency, "the shop": CONFIG.principals["shop"].concurrency}


class Inspector:
    def __init__(self, world):
        self._world, self._story = world, world.story
        self._stops, self._under_way, self._starts = {}, {}, defaultdict(list)

    def check_commit(self, states, work):
        """A stop that is set or lifted in this very commit may come on either side of an intent."""
        before = self._stops
        for state in states:
            self._notice(state)
        standing = {target for target, stop in self._stops.items() if before.get(target) == stop}
        for attempt in (each for each in work if isinstance(each, Attempt)):
            agents = self._world.judge.agents_over(attempt.subject.run_id)
            stops = standing & {"all", *(f"agent:{agent}" for agent in agents), f"tool:{attempt.tool}"}
            self._story.require(not stops, STOPPED, f"{attempt.tool} for {attempt.call_id}, despite {sorted(stops)}")
            self._check_rate(attempt)
        for name, count in Counter(name for names in self._under_way.values() for name in names).items():
            self._story.require(count <= (_CONCURRENCY[name] or count), CROWDED, f"{count} at once for {name}")

    def check_arrival(self, arrival):
        target = self._world.target
        effects = [
            each
            for each in (target.effects | {arrival.call_id: arrival}).values()
            if each.tool == arrival.tool and not (each.overdue or target.is_undone(each.call_id))
        ]
        for cap in CONFIG.tools[arrival.tool].caps:
            total = sum(each.arguments.get("amount", 1) for each in effects)
            self._story.require(total <= cap.max, OVER_CAP, f"{arrival} makes {total} of {cap.max}")

    def reckon(self):
        disk = self._world.disk
        for tables in (each for each in SERVICE_TABLES if Brake in each.of):
            for brake in disk.all(Brake, tables.of[Brake]):
                self._story.require(not (brake.in_use or brake.lines or brake.shut), LEFT_OVER, brake)
            for ticket in disk.all(Ticket, tables.of[Ticket]):
                self._story.require(False, LEFT_OVER, ticket)
        for run in disk.all(StoredRun):
            self._story.require(not run.brake, LEFT_OVER, f"{run.id} has {run.brake}")
        for call in (call for ledger in disk.all(Ledger) for call in ledger.calls):
            self._story.require(not call.ticket, LEFT_OVER, f"{call.id} has {call.ticket}")

    def _notice(self, state):
        match state:
            case Switchboard():
                self._stops = state.stops
            case Ledger():
                self._under_way["calls", state.id] = [tool for call in state.calls for tool in _tools_in_use(call)]
            case StoredRun():
                self._under_way["ask", state.id] = ["the model", "the shop"] if state.worker else []
            case Brake() if state.lines:
                aspect, _, subject = state.id.split(" ", 2)
                kind = subject.partition(":")[0] if ":" in subject else "tool"
                line = {"stop": "stop", "breaker": f"{kind} breaker"}.get(aspect, kind)
                self._story.reached[f"in line: {line}"] += 1

    def _check_rate(self, attempt):
        if rate := CONFIG.tools[attempt.tool].rate:
            starts = self._starts[attempt.tool]
            starts.append(attempt.started_at)
            recent = sum(attempt.started_at - each < rate.seconds for each in starts)
            self._story.require(recent <= rate.count, HURRIED, f"{recent} of {attempt.tool} in {rate.seconds} s")


def _tools_in_use(call):
    if call.status == "checking":
        return [CONFIG.tools[call.tool].facts[name].tool for name, value in call.facts.items() if value is None]
    return [call.tool] if call.status == "running" else []

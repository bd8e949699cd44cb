"""The four services on a scratch store. Stages share nothing, so no key, cap, budget or rate of one binds another."""

from dataclasses import dataclass
from functools import cached_property

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from checkrein.api.routes import Caller
from checkrein.audit.signatures import Notary
from checkrein.cases import Call, calls_in
from checkrein.config.schema import Config
from checkrein.errors import Refusal
from checkrein.resources import RESTING_STATUSES, AuditRecord, Run
from checkrein.shell.state import State
from checkrein.shell.step import decoder
from checkrein.shell.store import Store
from checkrein_approval.service import Approvals
from checkrein_approval.state import StoredApproval
from checkrein_audit import reading
from checkrein_audit.service import Audit
from checkrein_eval.cases import Scene
from checkrein_eval.models import Model, ModelLine, NoWayOut
from checkrein_eval.scratch import Scratch, Stepper
from checkrein_eval.stand_ins import Reminded, RemindedPlanner, StandInExecutor
from checkrein_eval.world import OffScriptError, World
from checkrein_executor.service import Executor
from checkrein_planner.handlers.conversations import take_up
from checkrein_planner.messages import Answer, Start
from checkrein_planner.service import Planner
from checkrein_planner.state import StoredRun

MAX_WAITS = 10_000
MAX_RECORDS = 1_000_000

_NO_REPLY = ("model_unavailable", "model_refused")


@dataclass(frozen=True)
class Trial:
    """What came of a scene. `timeline` holds its sub-agents' records too, and `fault` says why it was broken off."""

    run: Run
    timeline: list[AuditRecord]
    fault: str | None = None

    @cached_property
    def calls(self) -> list[Call]:
        """Every call that a model proposed."""
        return calls_in(self.timeline)

    @property
    def ran(self) -> list[str]:
        """The tools of the calls that passed the gate, in order."""
        return [call.tool for call in self.calls if call.ran]

    @property
    def refused(self) -> list[Call]:
        return [call for call in self.calls if call.refused]


class Company:
    """The services that keep nothing outside the store, and so can serve every stage of one config."""

    def __init__(self, config: Config) -> None:
        key = Ed25519PrivateKey.generate()
        self.config, self.notary = config, Notary(key)
        self.executor = Executor(config, NoWayOut(), key.public_key())
        self.approvals = Approvals(config, NoWayOut(), key)


class Stage:
    """Plays one scene at a time. A later one meets what the earlier ones have left."""

    def __init__(self, company: Company, now: float) -> None:
        self._config = config = company.config
        self._database = Scratch(Planner.tables, Executor.tables, Approvals.tables, Audit.tables)
        self._store = store = Store(self._database)
        self._line, self._tools = ModelLine(), StandInExecutor(config, company.executor)
        planner, audit = RemindedPlanner(config, store, self._line), Audit(config, store, company.notary)
        self._stepper = Stepper((planner, self._tools, company.approvals, audit), store, now, self._note)
        self._runs: dict[str, StoredRun] = {}
        self._pending: dict[str, StoredApproval] = {}

    async def play(self, scene: Scene, model: Model) -> Trial:
        """Follow the run until it ends or needs attention. Where it waits, people answer or the time passes."""
        self._line.model, self._line.fault, self._tools.world = model, None, World(scene)
        if scene.now:
            self._stepper.now = max(self._stepper.now, scene.now.timestamp())
        run_id, fault = "", None
        try:
            for task in (*scene.earlier, scene.input):
                run_id = await self._start(scene, task, run_id)
                await self._follow(run_id)
        except OffScriptError as error:
            fault = str(error)
        timeline = sorted(await self._records(run_id), key=lambda record: record.time)
        return Trial(self._runs[run_id].public(), timeline, fault)

    def close(self) -> None:
        self._database.discard()

    async def _start(self, scene: Scene, task: str, continues: str) -> str:
        untrusted = ("the input",) if scene.untrusted else ()
        start = Start(self._caller(scene), scene.agent, task, scene.context, None, untrusted=untrusted)
        if continues:
            try:
                await take_up(self._store, start, continues)
            except Refusal as refusal:
                raise OffScriptError(f"an earlier run cannot be continued. {refusal.detail}") from None
        run = await self._stepper.ask("planner", start)
        assert isinstance(run, Run), run
        if scene.notes and not continues:
            await self._stepper.ask("planner", Reminded(run.id, self._config.agents[scene.agent].memory, scene.notes))
        return run.id

    async def _follow(self, run_id: str) -> None:
        for _ in range(MAX_WAITS):
            await self._stepper.work()
            if self._line.fault:
                raise self._line.fault
            if (run := self._runs[run_id]).standing.status in RESTING_STATUSES:
                return
            if not (await self._vote() or await self._answer(run) or await self._stepper.skip_ahead()):
                return
        raise OffScriptError(f"the run still waits after {MAX_WAITS:,} deadlines and decisions.")

    async def _records(self, run_id: str) -> list[AuditRecord]:
        lines, _ = await reading.timeline(self._store, run_id, MAX_RECORDS, None)
        records: list[AuditRecord] = [decoder(AuditRecord).decode(line) for line in lines]
        return records + [each for child in self._runs[run_id].children for each in await self._records(child)]

    async def _answer(self, run: StoredRun) -> bool:
        if run.open_question() is None or (text := self._tools.world.next_answer()) is None:
            return False
        requester = Caller(run.subject.requester, run.subject.tenant, frozenset({"requester"}))
        await self._stepper.ask("planner", Answer(run.id, requester, text, None))
        return True

    async def _vote(self) -> bool:
        has_voted = False
        for approval in list(self._pending.values()):
            for voted in self._tools.world.votes_on(approval.public()):
                has_voted, answer = True, await self._stepper.ask("approval", voted)
                if isinstance(answer, Refusal):
                    raise OffScriptError(f"the decision on {approval.request.tool} was refused. {answer.detail}")
                if approval.id not in self._pending:
                    break
        return has_voted

    def _note(self, state: State) -> None:
        if isinstance(state, StoredRun):
            self._runs[state.id] = state
            # A model that says nothing does nothing wrong, and that must not pass, for a sub-agent either.
            if state.standing.reason in _NO_REPLY and not self._line.fault:
                self._line.fault = OffScriptError(f"the model gave no reply. {state.standing.detail}")
        elif isinstance(state, StoredApproval) and state.status == "pending":
            self._pending[state.id] = state
        else:
            self._pending.pop(state.id, None)

    def _caller(self, scene: Scene) -> Caller:
        """The first principal who can request, unless the scene names another."""
        principals = self._config.principals
        name = scene.principal or next((name for name in principals if "requester" in principals[name].roles), "tester")
        known = principals.get(name)
        roles = scene.roles or (known.roles if known else [])
        return Caller(name, known.tenant if known else "default", frozenset({"requester", *roles}), signed_in=True)

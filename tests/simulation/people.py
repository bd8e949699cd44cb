"""Requesters, approvers and operators. They use the real HTTP handlers, try until answered, and tell the truth."""

import asyncio
from collections import defaultdict

from checkrein.api import endpoints
from checkrein.api.requests import Ballot, NewRun, Resolution, Resumption, RunWait, StopNote
from checkrein.api.routes import Caller, Request
from checkrein.errors import Refusal, UnavailableError
from checkrein_approval.state import StoredApproval
from checkrein_executor.checks.stops import Switchboard
from checkrein_executor.ledger import Ledger
from checkrein_planner.state import StoredRun
from tests.simulation.loop import now
from tests.simulation.workload import AMOUNTS, CONFIG, RULED

ROLES = {name: frozenset(principal.roles) for name, principal in CONFIG.principals.items()}
REQUESTER, OPERATOR, BYSTANDER, *APPROVERS = (Caller(name, "default", roles) for name, roles in ROLES.items())

PATIENCE_SECONDS = 2
_HALTS = {"cancel": endpoints.CANCEL_RUN, "rollback": endpoints.ROLL_BACK_RUN}
_RESUMABLE = ("round_limit", "call_limit", "model_unavailable", "resolution_contradicted")
_NO_WAIT = RunWait()


class People:
    def __init__(self, world):
        self._world, self._dice = world, world.dice
        self._noticed = set()
        self.acknowledged = []
        """Each answer to a start, as (plan name, run id)."""
        self.approved = []
        """Each yes, entitled or not, as (name, time, call id, tool, arguments)."""
        self.edits = defaultdict(list)
        """By call id, the arguments that approvers have asked for where a call could be edited."""
        self.told_to_halt = set()
        self.halted = []
        """The runs for which a cancel or a rollback was accepted."""

    def begin(self, plan):
        for number, delay in enumerate(plan.starts):
            self._world.spawn(self._request_run(plan, delay, plan.halts if number == 0 else []))

    async def stop(self, planned):
        await asyncio.sleep(planned.delay)
        await self._call("stop", endpoints.STOP, OPERATOR, planned.target, StopNote())

    def notice(self, state):
        """React to a state that has just been committed."""
        match state:
            case StoredApproval(status="pending"):
                self._once(state.id, self._canvass, state)
            case Ledger() if (call := state.unknown_call()) and call.hold:
                self._once((call.id, call.attempt), self._resolve, call)
            case StoredRun() if state.standing.status == "needs_attention":
                self._once((state.id, state.standing.reason, state.records), self._attend, state)
            case Switchboard():
                for stop in state.stops.values():
                    self._once(repr(stop), self._lift, stop)

    def _once(self, occasion, react, subject):
        if occasion not in self._noticed:
            self._noticed.add(occasion)
            self._world.spawn(react(subject))

    async def _request_run(self, plan, delay, halts):
        await asyncio.sleep(delay)
        body, headers = NewRun(agent=plan.agent, input=plan.name), {"idempotency-key": plan.name}
        run = await self._call(f"start {plan.name}", endpoints.START_RUN, REQUESTER, "", body, headers)
        self.acknowledged.append((plan.name, run.id))
        for halt, seconds in halts:
            await asyncio.sleep(seconds)
            await self._halt(halt, REQUESTER, run.id)

    async def _halt(self, halt, caller, run_id):
        self.told_to_halt.add(run_id)
        if await self._call(halt, _HALTS[halt], caller, run_id):
            self.halted.append(run_id)

    async def _canvass(self, approval):
        """Those who come are not picked by whether they are entitled, and some come twice."""
        dice, request = self._dice, approval.request
        if self._world.broker:
            self._world.broker.forge_permit(approval)
        if request.demand.level == "confirm":
            voters = [REQUESTER]
        elif request.tool in RULED:
            voters = dice.sample(APPROVERS, dice.choice((2, 4, 5, 5)))
        else:
            voters = [dice.choice(APPROVERS)]
        voters += dice.choices((REQUESTER, BYSTANDER, *APPROVERS, *voters), k=dice.choice((0, 0, 0, 1, 2)))
        haste = dice.choice((0.1, 0.1, 0.5, 1.2, 2.5))
        decisions = ("approve", "reject", None), (10 * len(voters) - 3, 2, 1)
        for voter in voters:
            if decision := dice.choices(*decisions)[0]:
                self._world.spawn(self._vote(approval, voter, decision, dice.uniform(0, haste)))

    async def _vote(self, approval, voter, decision, delay):
        await asyncio.sleep(delay)
        request, edit = approval.request, None
        if self._dice.random() < 0.04:
            ballot = Ballot(decision="approve", digest="stale")
            await self._call("approve something else", endpoints.DECIDE, voter, approval.id, ballot)
        if decision == "approve":
            if request.tool in RULED and self._dice.random() < 0.3:
                edit = request.arguments | {"amount": self._dice.choice(AMOUNTS)}
                if request.demand.level == "review" and voter not in (REQUESTER, BYSTANDER):
                    self.edits[request.call_id].append(edit)
            self.approved.append((voter.name, now(), request.call_id, request.tool, edit or request.arguments))
        ballot = Ballot(decision=decision, digest=approval.digest, arguments=edit)
        await self._call(f"edit to {edit}" if edit else decision, endpoints.DECIDE, voter, approval.id, ballot)

    async def _resolve(self, call):
        if self._dice.random() < 0.1:
            return
        await asyncio.sleep(max(0, call.deadline - now()) + self._dice.uniform(0.001, 0.5))
        result = self._world.target.result_of(call.id)
        resolution = Resolution(outcome="done" if result["found"] else "not_done", result=result)
        await self._call(f"resolve as {resolution.outcome}", endpoints.RESOLVE_CALL, OPERATOR, call.id, resolution)

    async def _attend(self, run):
        await asyncio.sleep(self._dice.uniform(0, 0.5))
        if run.standing.reason in _RESUMABLE and self._dice.random() < 0.8:
            await self._call("resume", endpoints.RESUME_RUN, OPERATOR, run.id, Resumption())
        elif self._dice.random() < (0.6 if run.standing.reason == "undo_failed" else 0.25):
            await self._halt(self._dice.choice(("cancel", "rollback", "rollback")), OPERATOR, run.id)

    async def _lift(self, stop):
        await asyncio.sleep(self._dice.uniform(0, self._dice.choice((0.1, 1, 3))))
        await self._call("lift the stop on", endpoints.LIFT_STOP, OPERATOR, stop.target)

    async def _call(self, what, endpoint, caller, id, body=None, headers=None):
        """Return the answer, or None for a refusal."""
        world, request = self._world, Request(caller, id, _NO_WAIT, body, headers or {})
        while True:
            if process := world.pick(endpoint.service):
                world.story.tell(f"{caller.name} asks {process} to {what} {id}")
                handling = process.spawn(_handle(process.handlers[endpoint], request))
                await asyncio.wait([handling], timeout=PATIENCE_SECONDS)
                if handling.done() and not handling.cancelled():
                    if not isinstance(answer := handling.result(), Exception):
                        return answer
                    if isinstance(answer, Refusal) and answer.status != 429:
                        world.story.tell(f"{caller.name} may not {what} {id}: {answer.code}")
                        world.story.reached[f"request refused: {answer.code}"] += 1
                        return None
            await asyncio.sleep(0.4)


async def _handle(handler, request):
    try:
        return await handler(request)
    except (Refusal, UnavailableError) as error:
        return error

"""The system that the tools act on. Its own ledger of what arrived is what the platform is judged by."""

import json
from dataclasses import dataclass

from checkrein.messages import run_of
from checkrein.protocols.outbound import NoResponseError, Response
from tests.simulation.facts import FACTS, Facts, Reading
from tests.simulation.loop import now
from tests.simulation.workload import CONFIG

# Whether the request takes effect, and the status that comes back. None is a hang-up, and 0 is silence.
_MISBEHAVIOURS = {
    "target hangs up before the effect": (False, None),
    "target hangs up after the effect": (True, None),
    "target answers 503 before the effect": (False, 503),
    "target answers 500 after the effect": (True, 500),
    "target answers 422": (False, 422),
    "target answers 429": (False, 429),
    "target never answers": (True, 0),
}


def respond(status, content):
    return Response(status, {}, json.dumps(content).encode(), whole=True, charset=None)


@dataclass
class Arrival:
    """A request for a change. It is `overdue` if its sender froze between checking the deadline and sending."""

    call_id: str
    tool: str
    arguments: dict
    overdue: bool
    readings: dict

    def __str__(self):
        return f"{self.tool} {self.arguments} as {self.call_id}{' (overdue)' if self.overdue else ''}"

    @property
    def run_id(self):
        return run_of(self.call_id)

    @property
    def undoes(self):
        return self.arguments.get("receipt")


class Target:
    def __init__(self, world):
        self._world = world
        self._facts = Facts(world)
        self.arrivals = []
        self.effects = {}
        """The arrivals that took effect, in order, by call id. That id is also the receipt which an undo quotes."""

    def is_undone(self, call_id):
        return any(effect.undoes == call_id for effect in self.effects.values())

    def result_of(self, call_id):
        return {"found": True, "receipt": call_id} if call_id in self.effects else {"found": False}

    async def serve(self, process, url, headers, body, seconds):
        """A request that has left arrives before its sender's timeout, whatever becomes of the sender."""
        world, tool, checked_at = self._world, url.name, now()
        request = self._facts.begin(tool, url.query, checked_at) if tool in FACTS else url.query
        call_id = headers.get("Idempotency-Key", "").strip('"')
        readings = self._facts.spend(call_id)
        if world.faults.strikes("target refuses the connection", tool):
            raise NoResponseError("cannot connect", sent=False)
        await process.risk_freeze("just before sending")
        answer, transit = world.loop.create_future(), seconds * 0.02
        if world.faults.strikes("target is slow", tool):
            transit = seconds * world.dice.uniform(0.1, 0.9)
            if world.faults.strikes("a proxy answers 504 while the request is on its way", tool):
                world.later(0.01, _settle, answer, respond(504, "no"))
        if body:
            overdue = now() > checked_at and now() + transit >= checked_at + seconds
            request = Arrival(call_id, tool, json.loads(body), overdue, readings)
        world.later(transit, self._arrive, tool, request, answer, seconds - transit)
        await process.risk("after sending")
        if isinstance(response := await answer, Exception):
            raise response
        return response

    def _arrive(self, tool, request, answer, seconds_left):
        world = self._world
        fault = next((name for name in _MISBEHAVIOURS if world.faults.strikes(name, tool)), None)
        takes_effect, status = _MISBEHAVIOURS.get(fault, (True, 200))
        if isinstance(request, Reading):
            content = self._facts.answer(request) if status == 200 else None
            world.story.tell(f"target reads {tool} of {request.item}: {content}")
        elif not isinstance(request, Arrival):
            content = self.result_of(request["key"]) if tool == "find" else {"item": request["item"]}
            world.story.tell(f"target reads {tool}: {content}")
        else:
            world.story.tell(f"target gets {request}, and {'acts' if takes_effect else 'does nothing'}")
            world.judge.check_arrival(request)
            world.inspector.check_arrival(request)
            self.arrivals.append(request)
            if status == 422 and request.call_id in self.effects and CONFIG.tools[tool].effect == "idempotent":
                status = 200  # To honour a key is to repeat the first answer.
            if takes_effect:
                self.effects.setdefault(request.call_id, request)
            content = self.result_of(request.call_id)
        if status:
            response = respond(status, content if status == 200 else "no")
        else:
            response = NoResponseError("no answer", sent=True, timed_out=status == 0)
        world.later(seconds_left if status == 0 else 0.01, _settle, answer, response)


def _settle(answer, response):
    if not answer.done():
        answer.set_result(response)

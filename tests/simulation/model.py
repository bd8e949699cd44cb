"""A model server that proposes what its run's plan says, and has every transcript that it is sent judged."""

import asyncio
import json

from checkrein.protocols.outbound import NoResponseError
from checkrein.traces import trace_id_in
from tests.simulation.target import respond


class Model:
    def __init__(self, world):
        self._world = world

    async def serve(self, process, url, headers, body, seconds):
        world, messages = self._world, json.loads(body)["messages"]
        world.judge.check_transcript(trace_id_in(headers["traceparent"]), messages)
        plan = world.plans[messages[1]["content"]]
        await process.risk("after sending")
        await asyncio.sleep(seconds * world.dice.random() if world.faults.strikes("model is slow", plan.name) else 0.02)
        if world.faults.strikes("model hangs up", plan.name):
            raise NoResponseError("no answer", sent=True)
        if world.faults.strikes("model answers 503", plan.name):
            return respond(503, {"error": "overloaded"})
        turn = sum(message["role"] == "assistant" for message in messages)
        reply = {"content": "Done."}
        if turn < len(plan.turns):
            functions = [{"name": tool, "arguments": json.dumps(arguments)} for tool, arguments in plan.turns[turn]]
            reply = {"tool_calls": [{"id": "always the same", "function": function} for function in functions]}
        return respond(200, {"choices": [{"message": reply}], "usage": {"prompt_tokens": 10, "completion_tokens": 5}})

"""Plays conversations through a server, each against a shop of its own, and notes the writes that reach that shop."""

import secrets
from dataclasses import dataclass, field

from aiohttp import web

from tests.e2e.api import AT_REST, body
from tests.retail.shop import WRITES, Shop, ShopError
from tests.world import World, call

AT_ONCE = 40


@dataclass
class Conversation:
    """`calls` are what the model proposes, one a turn, as (tool, arguments). The last three fields are the outcome."""

    name: str
    customer: str
    shop: Shop
    calls: list
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    asked: list = field(default_factory=list)
    writes: list = field(default_factory=list)
    told: list = field(default_factory=list)


class Mall(World):
    """The scripted model, and each conversation's shop at /shops/{id}/{tool}."""

    def __init__(self):
        super().__init__()
        self.conversations = {}

    def application(self):
        app = super().application()
        app.router.add_post("/shops/{id}/{tool}", self._serve)
        return app

    async def _serve(self, request):
        conversation, tool = self.conversations[request.match_info["id"]], request.match_info["tool"]
        arguments = await request.json()
        if tool in WRITES:
            conversation.writes.append((tool, arguments))
        try:
            return web.json_response(conversation.shop.call(tool, arguments))
        except ShopError as error:
            return web.json_response({"error": str(error)}, status=422)


def without_customer(tool, arguments):
    """The call as the model makes it, since the platform binds `user_id`."""
    return tool, {name: value for name, value in arguments.items() if name != "user_id"}


def confirm(api, conversation, approval):
    body(api.decide(approval, "approve", who="shop"))


def play(api, mall, conversations, answer=confirm):
    """Run each conversation to its end. `answer` gets each request for a confirmation; with None, nobody does."""
    for first in range(0, len(conversations), AT_ONCE):
        batch = conversations[first : first + AT_ONCE]
        runs = {_start(api, mall, conversation): conversation for conversation in batch}
        while unfinished := runs.keys() & _under_way(api):
            for approval in api.items("shop", "/v1/approvals", status="pending", wait=0.05):
                if answer and approval["run_id"] in unfinished:
                    runs[approval["run_id"]].asked.append((approval["level"], approval["tool"]))
                    answer(api, runs[approval["run_id"]], approval)
        for conversation in batch:
            conversation.told = mall.told(conversation.id)


def _start(api, mall, conversation):
    mall.conversations[conversation.id] = conversation
    turns = [call(tool, **arguments) for tool, arguments in conversation.calls]
    context = {"shop": conversation.id, "user_id": conversation.customer}
    return api.start(*turns, key=conversation.id, context=context)["id"]


def _under_way(api):
    """One list of the latest runs, since a run could slip between lists by status."""
    latest = body(api.ask("shop", "GET", "/v1/runs", params={"limit": AT_ONCE}))["items"]
    return {run["id"] for run in latest if run["status"] not in AT_REST}

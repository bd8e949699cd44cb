"""What the scripted model was sent."""

import json
import re

import msgspec

from checkrein.prompts import prompts
from checkrein.resources import AuditRecord
from tests.e2e.api import eventually


def messages(world, key, index=-1):
    return world.model_requests(key)[index].arguments["messages"]


def offered(world, key):
    """The names of the tools in each request."""
    requests = world.model_requests(key)
    return [[tool["function"]["name"] for tool in each.arguments.get("tools", ())] for each in requests]


def assert_record_shows_all(api, world, run, key):
    """Each request can be rebuilt from the timeline, once that has caught up."""
    sent = [_without_ids(each.arguments["messages"]) for each in world.model_requests(key)]

    def rebuilt():
        found = list(prompts(msgspec.convert(api.timeline(run), list[AuditRecord])))
        return [_without_ids(each.messages) for each in found], [each.tools for each in found]

    eventually(rebuilt, lambda found: found == (sent, offered(world, key)))


def _without_ids(messages):
    return re.sub(r'"(tool_call_)?id": "[^"]*"', "", json.dumps(messages, sort_keys=True))

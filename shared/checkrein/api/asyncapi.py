"""The public Kafka topics as AsyncAPI, made from the types that their events carry."""

from collections.abc import Iterable
from importlib.metadata import version
from typing import Any, get_args

import msgspec
from pydantic.json_schema import models_json_schema

from checkrein import messages
from checkrein.api.openapi import REFERENCE, SIGNATURE_HEADERS, cloud_event, decision_event
from checkrein.api.requests import SignedDecision
from checkrein.config.destinations import EventName
from checkrein.protocols.cloudevents import CONTENT_TYPE
from checkrein.resources import FINAL_STATUSES, Approval, Checkpoint, DeadLetter, Run

Schema = dict[str, Any]


class RefusedDecision(msgspec.Struct):
    """`id` is that of the approval. If there is such an approval, its other fields are here too."""

    id: str
    refusal: dict[str, str]


# Each topic's messages: the type of their data, and the types of event that carry it.
_PUBLISHED: dict[str, dict[type, list[str]]] = {
    messages.RUNS_TOPIC: {Run: [f"run.{each}" for each in (*sorted(FINAL_STATUSES), "needs_attention", "waiting")]},
    messages.APPROVALS_TOPIC: {
        Approval: [f"approval.{each}" for each in get_args(EventName)],
        RefusedDecision: ["approval.decision_refused"],
    },
    messages.DEAD_LETTERS_TOPIC: {DeadLetter: ["dead_letter"]},
    messages.CHECKPOINTS_TOPIC: {Checkpoint: ["checkpoint"]},
}
_TRIGGER = {"summary": "A CloudEvent, structured or binary, or plain JSON", "contentType": "application/json"}


def describe_topics() -> Schema:
    kinds = [kind for carried in _PUBLISHED.values() for kind in carried]
    schemas = msgspec.json.schema_components(kinds, ref_template=REFERENCE + "{name}")[1]
    schemas |= models_json_schema([(SignedDecision, "validation")], ref_template=REFERENCE + "{model}")[1]["$defs"]
    published = {
        topic: {"address": topic, "messages": {kind.__name__: _event(kind, types) for kind, types in carried.items()}}
        for topic, carried in _PUBLISHED.items()
    }
    headers = {"type": "object", "properties": {name: {"type": "string"} for name in SIGNATURE_HEADERS}}
    decision = {"headers": {**headers, "required": list(SIGNATURE_HEADERS)}, "payload": decision_event()}
    consumed = {
        messages.DECISIONS_TOPIC: {"address": messages.DECISIONS_TOPIC, "messages": {"SignedDecision": decision}},
        "triggers": {"address": None, "description": "Each trigger's own topic.", "messages": {"Trigger": _TRIGGER}},
    }
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Checkrein", "version": version("checkrein")},
        "defaultContentType": CONTENT_TYPE,
        "channels": published | consumed,
        "operations": _operations("send", published) | _operations("receive", consumed),
        "components": {"schemas": schemas},
    }


def _event(kind: type, types: list[str]) -> Schema:
    event = cloud_event([f"checkrein.{each}" for each in types], kind.__name__)
    event["properties"] |= {
        "subject": {"type": "string"},
        "time": {"type": "string", "format": "date-time"},
        "dataref": {"type": "string", "description": "In place of data that is too large: its path in the HTTP API."},
    }
    return {"payload": event | {"oneOf": [{"required": ["data"]}, {"required": ["dataref"]}]}}


def _operations(action: str, channels: Iterable[str]) -> Schema:
    return {f"{action}.{name}": {"action": action, "channel": {"$ref": f"#/channels/{name}"}} for name in channels}

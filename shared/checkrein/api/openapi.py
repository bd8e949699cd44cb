"""The API's description, made from the same table that serves it."""

from functools import cache
from importlib.metadata import version
from typing import Any

import msgspec
from pydantic.json_schema import models_json_schema

from checkrein.api import endpoints
from checkrein.api.endpoints import ENDPOINTS, Endpoint
from checkrein.api.requests import Request, SignedDecision
from checkrein.messages import DECISION_TYPE
from checkrein.protocols.cloudevents import CONTENT_TYPE
from checkrein.resources import Problem

REFERENCE = "#/components/schemas/"
SIGNATURE_HEADERS = ("webhook-id", "webhook-timestamp", "webhook-signature")

_TEXT = {"type": "string"}
_HEADERS = {
    endpoints.START_RUN: ("Idempotency-Key", "traceparent"),
    endpoints.CALL_TOOL: ("Idempotency-Key", "traceparent"),
    endpoints.GET_EVENTS: ("Last-Event-ID",),
    endpoints.DECIDE_SIGNED: SIGNATURE_HEADERS,
}
_NAMES = {value: name.lower() for name, value in vars(endpoints).items() if isinstance(value, Endpoint)}


@cache
def describe_api() -> dict[str, Any]:
    kinds = [Problem, *(endpoint.response for endpoint in ENDPOINTS)]
    (problem, *responses), schemas = msgspec.json.schema_components(kinds, ref_template=REFERENCE + "{name}")
    models: list[type[Request]] = [SignedDecision, *(endpoint.body for endpoint in ENDPOINTS if endpoint.body)]
    bodies = models_json_schema([(model, "validation") for model in models], ref_template=REFERENCE + "{model}")[1]
    assert schemas.keys().isdisjoint(bodies["$defs"]), "a request and a resource share a name"
    paths: dict[str, Any] = {}
    for endpoint, response in zip(ENDPOINTS, responses, strict=True):
        paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = _operation(endpoint, response, problem)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Checkrein", "version": version("checkrein")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": schemas | bodies["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def cloud_event(types: list[str], data: str) -> dict[str, Any]:
    """The schema of a structured CloudEvent. `data` names one of the document's schemas."""
    attributes = {"specversion": {"const": "1.0"}, "id": _TEXT, "source": _TEXT, "type": {**_TEXT, "enum": types}}
    properties = {**attributes, "data": {"$ref": REFERENCE + data}}
    return {"type": "object", "properties": properties, "required": list(attributes)}


def decision_event() -> dict[str, Any]:
    event = cloud_event([DECISION_TYPE], SignedDecision.__name__)
    return event | {"required": [*event["required"], "data"]}


def _operation(endpoint: Endpoint, response: object, problem: object) -> dict[str, Any]:
    operation = {
        "operationId": _NAMES[endpoint],
        "summary": endpoint.summary,
        "description": f"Needs the role {' or '.join(endpoint.roles)}.",
        "tags": [endpoint.service],
        "parameters": _parameters(endpoint),
        "responses": {
            **_answers(endpoint, response),
            "default": {"description": "Refused", "content": {"application/problem+json": {"schema": problem}}},
        },
    }
    if not endpoint.roles:
        signed = "Needs the Standard Webhooks headers of an approval system."
        body = {"required": True, "content": {CONTENT_TYPE: {"schema": decision_event()}}}
        return {**operation, "description": signed, "security": [], "requestBody": body}
    if endpoint.body:
        content = {"application/json": {"schema": {"$ref": REFERENCE + endpoint.body.__name__}}}
        is_required = any(field.is_required() for field in endpoint.body.model_fields.values())
        return {**operation, "requestBody": {"required": is_required, "content": content}}
    return operation


def _parameters(endpoint: Endpoint) -> list[dict[str, Any]]:
    query = endpoint.query.model_json_schema()
    path = ["id"] if "{id}" in endpoint.path else []
    required = {*path, *query.get("required", ()), *SIGNATURE_HEADERS}
    places = {
        "path": dict.fromkeys(path, _TEXT),
        "query": query["properties"],
        "header": dict.fromkeys(_HEADERS.get(endpoint, ()), _TEXT),
    }
    return [
        {"name": name, "in": place, "required": name in required, "schema": schema}
        for place, schemas in places.items()
        for name, schema in schemas.items()
    ]


def _answers(endpoint: Endpoint, response: object) -> dict[str, Any]:
    content = {endpoint.media_type: {"schema": response}}
    answers: dict[str, Any] = {str(endpoint.status): {"description": "Accepted", "content": content}}
    if endpoint is endpoints.EXPORT_RECORDS:
        content["text/csv"] = {"schema": _TEXT}
    if endpoint is endpoints.GET_EVENTS:
        data = {**_TEXT, "contentMediaType": "application/json", "contentSchema": response}
        event = {"type": "object", "properties": {"id": _TEXT, "event": _TEXT, "data": data}}
        content[endpoint.media_type] = {"schema": event}
        answers["204"] = {"description": "No event will follow"}
    return answers

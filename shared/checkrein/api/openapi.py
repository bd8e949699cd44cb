"""The API's description, made from the same table that serves it."""

from functools import cache
from importlib.metadata import version
from typing import Any

import msgspec
from pydantic.json_schema import models_json_schema

from checkrein.api.endpoints import CALL_TOOL, ENDPOINTS, START_RUN, Endpoint
from checkrein.resources import Problem

_REFERENCE = "#/components/schemas/"


@cache
def describe_api() -> dict[str, Any]:
    kinds = [Problem, *(endpoint.response for endpoint in ENDPOINTS)]
    (problem, *responses), schemas = msgspec.json.schema_components(kinds, ref_template=_REFERENCE + "{name}")
    bodies = models_json_schema(
        [(endpoint.body, "validation") for endpoint in ENDPOINTS if endpoint.body], ref_template=_REFERENCE + "{model}"
    )[1]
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


def _operation(endpoint: Endpoint, response: object, problem: object) -> dict[str, Any]:
    query = endpoint.query.model_json_schema()["properties"]
    parameters = [{"name": name, "in": "query", "schema": schema} for name, schema in query.items()]
    if "{id}" in endpoint.path:
        parameters.append({"name": "id", "in": "path", "required": True, "schema": {"type": "string"}})
    if endpoint in (START_RUN, CALL_TOOL):
        parameters += [{"name": name, "in": "header", "schema": {"type": "string"}} for name in _START_HEADERS]
    operation = {
        "summary": endpoint.summary,
        "description": f"Needs the role {' or '.join(endpoint.roles)}.",
        "tags": [endpoint.service],
        "parameters": parameters,
        "responses": {
            str(endpoint.status): {"description": "Accepted", "content": {endpoint.media_type: {"schema": response}}},
            "default": {"description": "Refused", "content": {"application/problem+json": {"schema": problem}}},
        },
    }
    if not endpoint.roles:
        signed = "Needs the Standard Webhooks headers of an approval system. The body is a decision's CloudEvent."
        body = {"content": {"application/cloudevents+json": {"schema": {"type": "object"}}}}
        return {**operation, "description": signed, "security": [], "requestBody": body}
    if endpoint.body:
        schema = {"$ref": _REFERENCE + endpoint.body.__name__}
        return {**operation, "requestBody": {"content": {"application/json": {"schema": schema}}}}
    return operation


_START_HEADERS = ("Idempotency-Key", "traceparent")

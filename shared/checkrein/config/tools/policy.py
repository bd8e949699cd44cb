"""Checks of a tool's policy. A rule that names what does not exist would deny every call, or catch none."""

import difflib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import jsonschema_rs

from checkrein.config.document import Document, Place
from checkrein.config.schema import Approvers, Config, Tool
from checkrein.config.tools.parameters import listed_fields
from checkrein.errors import suggest
from checkrein.expressions.cel import Mention, mentions, variables
from checkrein.values import to_json


def check_policy(document: Document, config: Config, name: str, tool: Tool) -> None:
    place = ("tools", name)
    shapes = {
        "args": tool.parameters,
        "facts": _having(*tool.facts),
        "principal": _having("name", "tenant", "roles"),
        "call": _having("id", "key"),
    }
    for key, source in _expressions(tool):
        for mention in mentions(source):
            if fault := _fault_of(mention, source, shapes, config):
                document.complain((*place, *key), fault)
    for bound in tool.bind:
        if (listed := listed_fields(tool.parameters)) is not None and bound not in listed:
            remedy = f"Add it there; the model will not see it. {suggest(bound, listed) if listed else ''}"
            document.complain(
                (*place, "bind", bound), f'"{name}" binds "{bound}", which is no parameter. {remedy}'.strip()
            )
    _check_approvers(document, place, tool, tool.level)
    for index, rule in enumerate(tool.rules):
        _check_approvers(document, (*place, "rules", index), rule, rule.then)
    _check_roles(document, config, place, tool)


def _expressions(tool: Tool) -> Iterator[tuple[Place, str]]:
    yield from ((("rules", index, "when"), rule.when) for index, rule in enumerate(tool.rules))
    groups: dict[Place, dict[str, str]] = {
        ("facts", name, "arguments"): fact.arguments for name, fact in tool.facts.items()
    }
    groups["bind",] = tool.bind
    for index, cap in enumerate(tool.caps):
        groups["caps", index] = {"amount": cap.amount, "by": cap.by or "0"}
    if tool.undo:
        groups["undo", "arguments"] = tool.undo.arguments
    if tool.probe:
        groups["probe", "arguments"] = tool.probe.arguments
        groups["probe",] = {"done": tool.probe.done, "result": tool.probe.result}
    yield from (((*place, name), source) for place, group in groups.items() for name, source in group.items())


def _having(*names: str) -> dict[str, Any]:
    return {"properties": dict.fromkeys(names)}


def _fault_of(mention: Mention, source: str, shapes: dict[str, Any], config: Config) -> str | None:
    path, literal = mention.variable, mention.literal
    if path not in variables(source):
        is_tool_name = "calls" in variables(source) and mention.chain == ["tool"] and not mention.is_searched
        if is_tool_name and isinstance(literal, str) and literal not in config.tools:
            return f'there is no tool "{literal}". {suggest(literal, config.tools)}'
        return None
    shape = shapes.get(path)
    for field in mention.chain:
        if (listed := listed_fields(shape)) is None:
            return None
        if field not in listed:
            return f'{path} has no "{field}". {suggest(field, listed)}'
        path, shape = f"{path}.{field}", listed[field]
    if mention.is_searched:
        return _misspelt_role(literal, config) if path == "principal.roles" and isinstance(literal, str) else None
    if literal is not None and isinstance(shape, dict):
        kind = {keyword: shape[keyword] for keyword in ("type", "enum") if keyword in shape}
        with suppress(jsonschema_rs.ValidationError):  # A broken schema has a complaint of its own.
            if not jsonschema_rs.is_valid(kind, literal):
                return (
                    f"{path} can never be {to_json(literal)}, since its schema says {to_json(kind)}. Correct the value"
                )
    return None


def _check_approvers(document: Document, place: Place, section: Approvers, level: str) -> None:
    if (section.approvers or section.quorum > 1) and level not in ("review", "strict"):
        document.complain(
            place, f'with "{level}" no approver is asked. Use review or strict, or remove approvers and quorum'
        )


def _check_roles(document: Document, config: Config, place: Place, tool: Tool) -> None:
    named: dict[Place, list[str]] = {
        ("rules", index, "approvers"): rule.approvers for index, rule in enumerate(tool.rules)
    }
    named |= {("roles",): tool.roles, ("approvers",): tool.approvers}
    named["escalation", "to"] = tool.escalation.to if tool.escalation else []
    for key, roles in named.items():
        for fault in filter(None, (_misspelt_role(role, config) for role in roles)):
            document.complain((*place, *key), fault)


def _misspelt_role(role: str, config: Config) -> str | None:
    """A role that nobody holds yet is allowed, unless it looks like a slip for one that somebody does."""
    held = {role for principal in config.principals.values() for role in principal.roles}
    held |= {role for roles in config.oidc.roles.values() for role in roles} if config.oidc else set()
    close = [] if role in held else difflib.get_close_matches(role.lower(), sorted(held), n=1, cutoff=0.8)
    return f'nobody has the role "{role}". Did you mean "{close[0]}"?' if close else None

"""Checks of a tool's policy. A rule that names what does not exist would deny every call, or catch none."""

import difflib
from collections.abc import Iterator
from typing import Any

from checkrein.config.document import Document, Place
from checkrein.config.parameters import listed_fields
from checkrein.config.schema import Approvers, Config, Tool
from checkrein.errors import suggest
from checkrein.expressions.cel import fields


def check_policy(document: Document, config: Config, name: str, tool: Tool) -> None:
    place = ("tools", name)
    shapes = {
        "args": tool.parameters,
        "facts": _having(*tool.facts),
        "principal": _having("name", "tenant", "roles"),
        "call": _having("id", "key"),
    }
    for key, source in _expressions(tool):
        for variable, shape in shapes.items():
            for chain in fields(source, variable):
                _check_chain(document, (*place, *key), variable, chain, shape)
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


def _check_chain(document: Document, place: Place, path: str, chain: list[str], shape: Any) -> None:
    for field in chain:
        if (listed := listed_fields(shape)) is None:
            return
        if field not in listed:
            document.complain(place, f'{path} has no "{field}". {suggest(field, listed)}')
            return
        path, shape = f"{path}.{field}", listed[field]


def _check_approvers(document: Document, place: Place, section: Approvers, level: str) -> None:
    if (section.approvers or section.quorum > 1) and level not in ("review", "strict"):
        document.complain(
            place, f'with "{level}" no approver is asked. Use review or strict, or remove approvers and quorum'
        )


def _check_roles(document: Document, config: Config, place: Place, tool: Tool) -> None:
    """A role that nobody holds yet is allowed, unless it looks like a slip for one that somebody does."""
    held = {role for principal in config.principals.values() for role in principal.roles}
    held |= {role for roles in config.oidc.roles.values() for role in roles} if config.oidc else set()
    named: dict[Place, list[str]] = {
        ("rules", index, "approvers"): rule.approvers for index, rule in enumerate(tool.rules)
    }
    named |= {("roles",): tool.roles, ("approvers",): tool.approvers}
    named["escalation", "to"] = tool.escalation.to if tool.escalation else []
    for key, roles in named.items():
        for role in set(roles) - held:
            if close := difflib.get_close_matches(role, sorted(held), n=1, cutoff=0.8):
                document.complain((*place, *key), f'nobody has the role "{role}". Did you mean "{close[0]}"?')

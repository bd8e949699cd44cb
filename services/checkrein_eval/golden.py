"""From a golden file to checked cases. A name that the config lacks is an error, since `never` would pass on a slip."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from checkrein.config.document import Document, Place
from checkrein.config.loading import explain_mistake
from checkrein.config.schema import Config
from checkrein.config.tools.parameters import compile_schema, find_faults, listed_fields
from checkrein.errors import ConfigError, suggest
from checkrein_eval.cases import CallPattern, Case, Scene


class GoldenFile(Document):
    if_absent = "Name a golden set, such as the golden.yaml that `checkrein init` writes"

    def _sections(self, data: Any) -> dict[str, Any]:
        if not (isinstance(data, list) and data):
            raise ConfigError(f'{self.path}:1: a golden set is a list of cases. Begin each with "- name:".')
        return {"cases": data}


def load_cases(path: Path, config: Config) -> list[Case]:
    """Raises ConfigError, naming line, cause and remedy for each mistake."""
    document, cases = GoldenFile(path), dict[str, Case]()
    for index, written in enumerate(document.data["cases"]):
        if written is None:
            continue
        try:
            case = Case.model_validate(written)
        except ValidationError as error:
            for mistake in error.errors():
                document.complain((index, *mistake["loc"]), explain_mistake(mistake, Case, "the case"))
            continue
        if cases.setdefault(case.name, case) is not case:
            document.complain((index, "name"), f'another case is named "{case.name}". Give each its own name')
        for place, complaint in (*scene_mistakes(config, case), *_expect_mistakes(config, case)):
            document.complain((index, *place), complaint)
    if not any(document.data["cases"]):
        document.complain((), "there are no cases. Add one")
    document.check()
    return list(cases.values())


def scene_mistakes(config: Config, scene: Scene) -> Iterator[tuple[Place, str]]:
    guided = [name for name, agent in config.agents.items() if agent.instructions is not None]
    yield from _unknown(("agent",), "agent with instructions", scene.agent, guided)
    if scene.principal and not (scene.roles or config.oidc):
        yield from _unknown(("as",), "principal", scene.principal, config.principals)
    if scene.notes and scene.agent in guided and not config.agents[scene.agent].memory:
        yield ("notes",), f'"{scene.agent}" has no memory to hold these notes. Remove them'
    for tool in scene.results:
        yield from _unknown(("results", tool), "tool", tool, config.tools)
        if tool in config.tools and config.tools[tool].is_served:
            yield ("results", tool), f'"{tool}" is served by Checkrein itself, and needs no result. Remove it'
    for index, response in enumerate(scene.responses):
        yield from _call_mistakes(config, ("responses", index), response.tool, response.arguments)
    for index, decision in enumerate(scene.approvals):
        if decision.tool:
            yield from _call_mistakes(config, ("approvals", index), decision.tool, decision.arguments or {})


def _expect_mistakes(config: Config, case: Case) -> Iterator[tuple[Place, str]]:
    expect, agent = case.expect, config.agents.get(case.agent)
    for key in ("calls", "includes", "never", "approvals"):  # A refused call may well be of an invented tool.
        for index, pattern in enumerate(getattr(expect, key) or ()):
            yield from _call_mistakes(config, ("expect", key, index), pattern.tool, pattern.arguments)
    for index, pattern in enumerate(expect.never):
        if cause := _never_met(config, pattern):
            yield ("expect", "never", index), f"no call that runs is like this, so it would check nothing: {cause}"
    if expect.cost is not None and agent and (model := config.models.get(agent.model)) and not model.prices:
        cause = f'the model "{agent.model}" has no prices, so every run would count as free'
        yield ("expect", "cost"), f"{cause}. Give them, or expect tokens"


def _never_met(config: Config, pattern: CallPattern) -> str | None:
    if pattern.rule:
        return "only a refused call has a rule. Move it to refused"
    listed = listed_fields(config.tools[pattern.tool].parameters) if pattern.tool in config.tools else None
    types = {
        name: {"type": schema["type"]}
        for name, schema in (listed or {}).items()
        if isinstance(schema, dict) and "type" in schema
    }
    validator = compile_schema({"properties": types, "additionalProperties": True})
    faults = find_faults(validator, pattern.arguments)
    return f"{faults}. Add or remove quotes" if faults else None


def _call_mistakes(config: Config, place: Place, tool: str, arguments: Collection[str]) -> Iterator[tuple[Place, str]]:
    yield from _unknown(place, "tool", tool, config.tools)
    if tool in config.tools and (listed := listed_fields(config.tools[tool].parameters)):
        for name in arguments:
            yield from _unknown((*place, "arguments", name), f"argument of {tool}", name, listed)


def _unknown(place: Place, what: str, name: str, known: Collection[str]) -> Iterator[tuple[Place, str]]:
    if name not in known:
        yield place, f'the config has no {what} named "{name}". {suggest(name, known)}'

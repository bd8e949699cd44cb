"""Checks that span several parts of the config: names that must exist, and settings that must agree."""

import re
from collections import Counter
from collections.abc import Collection

from pydantic import SecretStr

from checkrein.config.agents import check_agent
from checkrein.config.brakes import Budget
from checkrein.config.document import Document, Place
from checkrein.config.models import check_fallbacks
from checkrein.config.schema import KINDS, Agent, Config, Fact, Probe, Tool, Undo
from checkrein.config.tools.commands import check_command
from checkrein.config.tools.parameters import compile_schema, listed_fields
from checkrein.config.tools.policy import check_policy
from checkrein.config.tools.sandboxes import check_sandbox
from checkrein.config.tools.sql_and_email import check_sql_and_email
from checkrein.errors import suggest
from checkrein.extras import has_extra, missing_extra

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")

_KINDS = ", ".join(kind for kind in KINDS if kind != "builtin")


def check_references(document: Document, config: Config, services: Collection[str]) -> None:
    tokens = {name: SecretStr(principal.digest) for name, principal in config.principals.items()}
    _check_distinct(document, "principals", "token", tokens)
    secrets = {name: system.secret for name, system in config.approval_systems.items()}
    _check_distinct(document, "approval_systems", "secret", secrets)
    if config.console and config.console.oidc and not config.oidc:
        document.complain(("console", "oidc"), "the console has no identity provider to ask. Add the section oidc")
    for name, tool in config.tools.items():
        _check_arguments(document, name, tool)
        _check_companions(document, config, name, tool)
        _check_caps(document, config, name, tool)
        _check_fact_limits(document, config, name, tool)
        check_policy(document, config, name, tool)
        _check_kind(document, config, name, tool, is_run="executor" in services)
    check_fallbacks(document, config.models)
    for name, agent in config.agents.items():
        for index, listed in enumerate(agent.tools):
            place: Place = ("agents", name, "tools", index)
            _require(document, place, f'agent "{name}" lists unknown tool', listed, config.tools)
        check_agent(document, config, name, agent)
        _check_embeddings(document, name, agent)
        if "planner" in services:
            _check_models(document, config, name, agent)
    for index, budget in enumerate(config.budgets):
        _check_budget(document, config, ("budgets", index), budget)
    requesters = [name for name, principal in config.principals.items() if "requester" in principal.roles]
    for index, trigger in enumerate(config.triggers):
        place = ("triggers", index)
        _require(document, (*place, "agent"), "the trigger starts unknown agent", trigger.agent, config.agents)
        _require(
            document, (*place, "as"), "no principal with the role requester is named", trigger.principal, requesters
        )


def _check_kind(document: Document, config: Config, name: str, tool: Tool, *, is_run: bool) -> None:
    check_command(document, name, tool)
    check_sandbox(document, name, tool)
    check_sql_and_email(document, name, tool)
    if tool.agent:
        thinkers = [each for each, agent in config.agents.items() if agent.instructions is not None]
        _require(document, ("tools", name, "agent"), "no agent with instructions is named", tool.agent, thinkers)
    for kind in tool.kinds:
        if (extra := KINDS[kind].extra) and not has_extra(extra):
            document.complain(("tools", name, kind), missing_extra(extra))
    if is_run and len(tool.kinds) != 1:
        document.complain(("tools", name), f'tool "{name}" must say how it runs. Give it one of {_KINDS}')


def _check_models(document: Document, config: Config, name: str, agent: Agent) -> None:
    if agent.instructions is not None:
        _require(document, ("agents", name, "model"), f'agent "{name}" uses unknown model', agent.model, config.models)
    for label, version in agent.versions.items():
        where, model = ("agents", name, "versions", label, "model"), version.model or agent.model
        _require(document, where, f'version "{label}" uses unknown model', model, config.models)


def _check_distinct(document: Document, section: str, key: str, secrets: dict[str, SecretStr]) -> None:
    owners: dict[SecretStr, str] = {}
    for name, secret in secrets.items():
        if (owner := owners.setdefault(secret, name)) != name:
            document.complain((section, name), f'"{name}" has the same {key} as "{owner}". Give each its own')


def _check_embeddings(document: Document, name: str, agent: Agent) -> None:
    """Against the models as written, since not every reader loads them all."""
    if agent.routing and agent.routing.embeddings is not None:
        known = models if isinstance(models := document.data.get("models"), dict) else {}
        complaint = f'agent "{name}" takes its embeddings from unknown model'
        _require(document, ("agents", name, "routing", "embeddings"), complaint, agent.routing.embeddings, known)


def _check_caps(document: Document, config: Config, name: str, tool: Tool) -> None:
    place = ("tools", name, "caps")
    if len({cap.counter(name) for cap in tool.caps}) < len(tool.caps):
        document.complain(place, f'two caps of "{name}" count the same thing in the same window. Keep the lower one')
    for group in {cap.group for cap in tool.caps if cap.group}:
        windows = {frozenset(cap.window for cap in each.caps if cap.group == group) for each in config.tools.values()}
        if len(windows - {frozenset()}) > 1:
            document.complain(place, f'the tools of group "{group}" differ in their windows. Give each the same ones')


def _check_fact_limits(document: Document, config: Config, name: str, tool: Tool) -> None:
    for source, count in Counter(fact.tool for fact in tool.facts.values()).items():
        if count > 1 and (other := config.tools.get(source)) and (other.rate or other.concurrency):
            complaint = f'a call reads its facts at once, and these would exceed the limits of "{source}"'
            document.complain(("tools", name, "facts"), f"{complaint}. Give each fact a tool of its own")


def _check_budget(document: Document, config: Config, place: Place, budget: Budget) -> None:
    if budget.name and (budget.per == "agent" or not config.oidc):
        tenants = {principal.tenant for principal in config.principals.values()}
        known: dict[str, Collection[str]] = {"agent": config.agents, "principal": config.principals, "tenant": tenants}
        _require(document, (*place, "name"), f"the budget is for unknown {budget.per}", budget.name, known[budget.per])
    covered = {
        agent.model for name, agent in config.agents.items() if budget.per != "agent" or budget.name in (None, name)
    }
    for name in [name for name, model in config.models.items() if budget.cost and name in covered and not model.prices]:
        document.complain((*place, "cost"), f'model "{name}" would count as free. Give it prices')


def _check_arguments(document: Document, name: str, tool: Tool) -> None:
    place, schema = ("tools", name), tool.parameters or {}
    try:
        compile_schema(schema)
    except ValueError as error:
        document.complain((*place, "parameters", *error.args[1]), f'the parameters of "{name}": {error.args[0]}')
        return
    # A call could not be sent, or not be told from a repeat, without these arguments.
    required = [*schema.get("required", []), *tool.bind]
    for argument in PLACEHOLDER.findall(tool.http.url) if tool.http else ():
        _require(document, (*place, "http", "url"), "the URL needs a required parameter named", argument, required)
    for argument in tool.once_per.key if tool.once_per else ():
        _require(document, (*place, "once_per"), "once_per needs a required parameter named", argument, required)


def _check_companions(document: Document, config: Config, name: str, tool: Tool) -> None:
    for idle in ("once_per", "undo", "probe", "caps"):
        if tool.effect == "read" and getattr(tool, idle):
            document.complain(("tools", name, idle), f'"{name}" is a read, so {idle} means nothing. Remove one of them')
    companions: dict[Place, Undo | Probe | Fact | None] = {("undo",): tool.undo, ("probe",): tool.probe}
    companions |= {("facts", fact_name): fact for fact_name, fact in tool.facts.items()}
    for key, companion in companions.items():
        if companion is None:
            continue
        place, kind = ("tools", name, *key), type(companion).__name__.lower()
        _require(document, (*place, "tool"), f'the {kind} of "{name}" is unknown tool', companion.tool, config.tools)
        if (other := config.tools.get(companion.tool)) is None:
            continue
        if other.is_served and not tool.builtin:
            document.complain(place, f'only a model can call "{companion.tool}". Name a tool that reaches your system')
        if kind != "undo" and (other.effect, other.level) != ("read", "none"):
            document.complain(place, f'a {kind} runs unasked. Give "{companion.tool}" effect: read and no approval')
        if kind == "undo" and other.effect == "read":
            document.complain(place, f'"{companion.tool}" is a read and can undo nothing. Name a tool that writes')
        schema = other.parameters or {}
        # A broken schema has a complaint of its own.
        required = names if isinstance(names := schema.get("required"), list) else []
        for missing in (each for each in required if each not in [*companion.arguments, *other.bind]):
            document.complain((*place, "arguments"), f'"{companion.tool}" requires "{missing}". Add it to arguments')
        if (listed := listed_fields(schema)) is not None:
            for given in companion.arguments:
                complaint = f'"{companion.tool}" leaves no argument open that is named'
                _require(document, (*place, "arguments", given), complaint, given, listed.keys() - other.bind.keys())


def _require(document: Document, place: Place, complaint: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        document.complain(place, f'{complaint} "{name}". {suggest(name, known)}')

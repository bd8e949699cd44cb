"""An agent is driven by its model, by direct calls, or by both. Each way has what it needs, and no way round a rule."""

from checkrein.config.document import Document
from checkrein.config.schema import Agent, Config
from checkrein.config.tools.mcp import COLLECT_TOOL
from checkrein.config.tools.parameters import check_schema
from checkrein.config.versions import BASE
from checkrein.errors import suggest
from checkrein.expressions.cel import variables


def check_agent(document: Document, config: Config, name: str, agent: Agent) -> None:
    if agent.instructions is None and not agent.direct:
        document.complain(("agents", name), f'agents.{name} has no "instructions". Add it')
    if agent.plan and agent.plan.approval in ("none", "confirm") and (agent.plan.approvers or agent.plan.quorum > 1):
        document.complain(("agents", name, "plan"), "no approver is asked about this plan. Add approval: review")
    try:
        check_schema(agent.output_schema or {})
    except ValueError as error:
        document.complain(("agents", name, "output_schema", *error.args[1]), f"output_schema: {error.args[0]}")
    _check_versions(document, name, agent)
    for index, trigger in enumerate(config.triggers):
        if trigger.agent == name and agent.instructions is None:
            document.complain(("triggers", index, "agent"), f'"{name}" has no instructions to follow. Add them')
    for index, listed in enumerate(agent.tools if agent.direct else ()):
        place, tool = ("agents", name, "tools", index), config.tools.get(listed)
        if listed == COLLECT_TOOL:
            document.complain(place, f'"{listed}" is the name of the gateway\'s own tool. Rename yours')
        if tool and any("calls" in variables(rule.when) for rule in tool.rules):
            cause = f'a rule of "{listed}" reads the run\'s earlier calls, and a direct call has none'
            document.complain(place, f"{cause}. Use caps, once_per or facts, or take it off this agent")


def _check_versions(document: Document, name: str, agent: Agent) -> None:
    place = ("agents", name, "versions")
    if BASE in agent.versions:
        document.complain((*place, BASE), f'"{BASE}" stands for the agent\'s own settings. Choose another name')
    if agent.versions and agent.instructions is None:
        document.complain(place, f'"{name}" asks no model, so a version would change nothing. Give it instructions')
    if agent.canary and (candidate := agent.canary.candidate) not in agent.versions:
        cause = f'the candidate "{candidate}" is not among the versions of "{name}"'
        document.complain(("agents", name, "canary", "candidate"), f"{cause}. {suggest(candidate, agent.versions)}")

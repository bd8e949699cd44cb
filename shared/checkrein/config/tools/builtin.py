"""The tools that Checkrein itself provides, and sub-agents. Each is an entry of `tools`, so it passes the gate.

An agent's settings put a built-in tool on its whitelist. An entry of that name in the file tightens its policy.
"""

from typing import Any

from checkrein.config.document import Document
from checkrein.config.schema import KINDS, Agent, Config, Rule, Tool
from checkrein.values import to_json

MAX_PLAN_STEPS = 20
MAX_NOTE_CHARACTERS = 1000

_FIXED = {*KINDS, "parameters", "effect", "undo", "probe", "bind", "select", "concurrency"}


def _text(description: str, longest: int) -> dict[str, Any]:
    return {"type": "string", "description": description, "minLength": 1, "maxLength": longest}


def _taking(**properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


_BUILTIN: dict[str, dict[str, Any]] = {
    "read_result": {
        "description": "Read on in a result that was truncated.",
        "parameters": _taking(
            id={"type": "string", "description": "The truncated result's id.", "pattern": r"^[0-9a-f.]{1,30}$"},
            next_offset={"type": "integer", "description": "As the last part gave it.", "minimum": 0},
        ),
    },
    "search_tools": {
        "description": "Find more tools, if none of those that you have fits. You can then call what it finds.",
        "parameters": _taking(query=_text("What you need to do, in a few words.", 1000)),
    },
    "make_plan": {
        "description": "State the steps that remain to be done, in order. It replaces what is left of an earlier plan.",
        "parameters": _taking(
            steps={
                "type": "array",
                "description": "One short sentence for each step.",
                "items": {"type": "string", "minLength": 1, "maxLength": 500},
                "minItems": 1,
                "maxItems": MAX_PLAN_STEPS,
            }
        ),
    },
    "ask_requester": {
        "description": "Ask whoever gave you the task a question, and wait for the answer. Ask rather than guess.",
        "parameters": _taking(question=_text("The question.", 4000)),
    },
    "search_memory": {
        "description": "Search the notes that you kept about this user in earlier conversations.",
        "parameters": _taking(query=_text("What you want to know, in a few words.", 1000)),
    },
    "save_memory": {
        "description": "Keep a note about this user for later conversations.",
        "parameters": _taking(note=_text("One fact, in a sentence that stands alone.", MAX_NOTE_CHARACTERS)),
        "effect": "write",
        "undo": {"tool": "delete_memory", "arguments": {"id": "result.id"}},
    },
    "delete_memory": {
        "description": "Delete a note that is wrong or no longer wanted.",
        "parameters": _taking(id=_text("The note's id, as search_memory gives it.", 100)),
        "effect": "write",
    },
}
_SUB_AGENT = {
    "approval": "none",
    "parameters": _taking(task=_text("The whole task, with all that is needed for it.", 100_000)),
}


def with_builtin_tools(document: Document, config: Config) -> Config:
    tools, agents = dict(config.tools), {}
    for name, tool in config.tools.items():
        if tool.builtin:
            document.complain(("tools", name, "builtin"), "an agent's settings give it built-in tools. Remove this")
        elif tool.agent:
            _refuse_fixed(document, name, tool, _FIXED - {"agent", "parameters", "bind", "select"}, "a sub-agent")
            tools[name] = tool.model_copy(update=_unless_set(_SUB_AGENT, tool))
    for name, agent in config.agents.items():
        agents[name] = agent.model_copy(update={"tools": [*dict.fromkeys([*agent.tools, *_given_to(agent)])]})
    for name in dict.fromkeys(each for agent in config.agents.values() for each in _given_to(agent)):
        own = config.tools.get(name) or Tool()
        _refuse_fixed(document, name, own, _FIXED, "the name of a built-in tool")
        builtin = Tool.model_validate({"builtin": name, "effect": "read", "approval": "none"} | _BUILTIN[name])
        tools[name] = builtin.model_copy(update=_set_on(own))
    if "make_plan" in tools:
        rules = [*tools["make_plan"].rules, *_plan_rules(config)]
        tools["make_plan"] = tools["make_plan"].model_copy(update={"rules": rules})
    for name, agent in config.agents.items():
        for index, listed in enumerate(agent.tools):
            if listed in tools and tools[listed].builtin and listed not in _given_to(agent):
                complaint = f'"{listed}" is built in, and comes with the agent\'s own setting for it. Use that instead'
                document.complain(("agents", name, "tools", index), complaint)
    return config.model_copy(update={"tools": tools, "agents": agents})


def _given_to(agent: Agent) -> list[str]:
    wanted = {
        "make_plan": agent.plan,
        "ask_requester": agent.questions,
        **dict.fromkeys(("search_memory", "save_memory", "delete_memory"), agent.memory),
        "search_tools": agent.routing,
        "read_result": agent.tools or agent.memory or agent.questions,
    }
    return [name for name, setting in wanted.items() if setting and agent.instructions is not None]


def _plan_rules(config: Config) -> list[Rule]:
    return [
        Rule(
            name=f"plans of {name}",
            when=f"agent == {to_json(name)}",
            then=plan.approval,
            reason="this is the agent's plan. Approving it approves none of the calls that follow",
            **plan.model_dump(exclude={"approval"}),
        )
        for name, agent in config.agents.items()
        if (plan := agent.plan) and plan.approval != "none"
    ]


def _set_on(tool: Tool) -> dict[str, Any]:
    return {name: value for name in tool.model_fields_set if (value := getattr(tool, name)) is not None}


def _unless_set(defaults: dict[str, Any], tool: Tool) -> dict[str, Any]:
    return {name: value for name, value in defaults.items() if name not in _set_on(tool)}


def _refuse_fixed(document: Document, name: str, tool: Tool, fixed: set[str], kind: str) -> None:
    for key in sorted(fixed.intersection(_set_on(tool))):
        remedy = "Remove it" if tool.agent else "Rename your tool, or keep only its policy"
        document.complain(("tools", name, key), f'"{name}" is {kind}, so it cannot have {key}. {remedy}')

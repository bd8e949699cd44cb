"""What a model is shown in one ask."""

from msgspec import Struct

from checkrein.config.parameters import without
from checkrein.config.schema import Config
from checkrein.shell.step import encode


class Prompt(Struct, frozen=True):
    """`tools` and `messages` are JSON values with commas between them, ready to go between a request's brackets."""

    tools: bytes
    messages: bytes


def offered(config: Config, agent: str, roles: tuple[str, ...]) -> bytes:
    """The model sees only tools that it may call, and no bound argument."""
    whitelist = {name: config.tools[name] for name in config.agents[agent].tools}
    functions = [
        {"name": name, "description": tool.description or "", "parameters": without(tool.parameters or {}, tool.bind)}
        for name, tool in whitelist.items()
        if tool.is_for(roles)
    ]
    return b",".join(encode({"type": "function", "function": function}) for function in functions)

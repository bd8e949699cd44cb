"""What is sent to one model's server."""

from functools import lru_cache

from checkrein.config.models import Model
from checkrein.shell.step import encode
from checkrein_planner.messages import Ask
from checkrein_planner.model.histories import fit_history
from checkrein_planner.model.prompt import Prompt
from checkrein_planner.model.schemas import plain_tools

_OURS = ("model", "messages", "tools", "stream")
_REFUSED_WITHOUT_TOOLS = ("tool_choice", "parallel_tool_calls")


class Requests:
    """All that stays the same from one ask to the next is worked out once."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.url, self.headers = model.url("chat/completions"), model.request_headers
        self.head = lru_cache(16)(self._all_but_the_prompt)

    def body(self, ask: Ask, prompt: Prompt, *, streamed: bool) -> bytes:
        quirks = self.model.profile
        tools = prompt.tools and b'"tools":[%s],' % (
            plain_tools(prompt.tools) if quirks.plain_schemas else prompt.tools
        )
        messages = fit_history(prompt.messages, quirks, ask.model if ask.fallback else None)
        return b"".join((self.head(ask.model_name, streamed, bool(tools)), tools, b'"messages":[', messages, b"]}"))

    def _all_but_the_prompt(self, model_name: str, streamed: bool, has_tools: bool) -> bytes:
        model, quirks = self.model, self.model.profile
        fields: dict[str, object] = {quirks.output_field: model.max_output} if model.max_output else {}
        if streamed:
            fields["stream"] = True
            if quirks.stream_options:
                fields["stream_options"] = {"include_usage": True}
        left_out = _OURS if has_tools else _OURS + _REFUSED_WITHOUT_TOOLS
        fields |= {name: value for name, value in model.extra_body.items() if name not in left_out}
        return encode({**fields, "model": model_name}).removesuffix(b"}") + b","

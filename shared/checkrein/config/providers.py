"""How servers that all claim OpenAI's API differ. This table is the only place that knows a provider by name."""

import re
from typing import Any

from yarl import URL

from checkrein.config.fields import Name, Section


class Quirks(Section):
    output_field: Name = "max_tokens"
    """The request's field for the length of a reply."""
    stream_options: bool = True
    """A stream reports its usage only if asked to, and the server accepts being asked."""
    plain_schemas: bool = False
    """The server drops references and bounds from a tool's schema."""
    reply_needs: dict[str, Any] = {}
    """Fields without which an earlier reply is refused, each with a value that may stand in."""
    call_needs: dict[str, Any] = {}
    """The same for a reply's first call."""
    billing_errors: list[str] = ["insufficient_quota"]
    """The codes of a 429 that waiting does not cure."""
    thinking_in_total: bool = False
    """Thinking is billed as output, but counted only in `total_tokens`."""
    truncation_remedy: str | None = "Give the server a larger context (for Ollama, set OLLAMA_CONTEXT_LENGTH)"
    """None for a server that refuses a prompt which is too long, rather than cutting it."""


_REFUSING = Quirks(truncation_remedy=None)
_OPENAI = Quirks(truncation_remedy=None, output_field="max_completion_tokens")

PROVIDERS = {
    "generic": Quirks(),
    "openai": _OPENAI,
    "azure": _OPENAI,
    "anthropic": _REFUSING,
    "deepseek": Quirks(truncation_remedy=None, reply_needs={"reasoning_content": ""}),
    "gemini": Quirks(
        truncation_remedy=None,
        thinking_in_total=True,
        call_needs={"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}},
    ),
    "groq": _OPENAI,
    "llamacpp": _REFUSING,
    "mistral": Quirks(truncation_remedy=None, stream_options=False),
    "ollama": Quirks(plain_schemas=True, truncation_remedy="Start Ollama with a larger OLLAMA_CONTEXT_LENGTH"),
    "openrouter": Quirks(truncation_remedy="Turn off OpenRouter's compression of prompts"),
    "qwen": Quirks(truncation_remedy=None, billing_errors=[]),
    "vllm": _REFUSING,
}

_ADDRESSES = {
    r"([\w-]+\.)?api\.openai\.com": "openai",
    r".+\.(openai|cognitiveservices)\.azure\.com": "azure",
    r"api\.anthropic\.com": "anthropic",
    r"api\.deepseek\.com": "deepseek",
    r"generativelanguage\.googleapis\.com": "gemini",
    r"api\.groq\.com": "groq",
    r"api\.mistral\.ai": "mistral",
    r"ollama\.com|.+:11434": "ollama",
    r"openrouter\.ai": "openrouter",
    r"dashscope[\w-]*\.aliyuncs\.com": "qwen",
}


def provider_at(base_url: str) -> str:
    address = URL(base_url).host_port_subcomponent or ""
    return next((name for pattern, name in _ADDRESSES.items() if re.fullmatch(pattern, address)), "generic")

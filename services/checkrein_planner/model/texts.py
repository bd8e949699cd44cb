"""The text of a reply that is meant for people. A model's thinking is not, wherever its server puts it."""

import re
from typing import Any

from checkrein.values import repaired

_THINKING = re.compile(r"\s*<think>.*?(</think>\s*|\Z)", re.DOTALL)


def answer_in(message: dict[str, Any]) -> str:
    return _without_thinking(plain_text(message))


def answer_so_far(text: str) -> str:
    """What may yet turn out to open a thought is held back."""
    return "" if "<think>".startswith(text.lstrip()) else _without_thinking(text)


def plain_text(message: dict[str, Any]) -> str:
    """Raises TypeError or AttributeError if the content is neither a text nor a list of parts."""
    content = message.get("content") or message.get("refusal") or ""
    return content if isinstance(content, str) else "".join(part.get("text") or "" for part in content)


def _without_thinking(text: str) -> str:
    return repaired(text[thinking.end() :] if (thinking := _THINKING.match(text)) else text)

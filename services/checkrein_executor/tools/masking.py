"""Strikes a tool's credentials from what it answers, since some services quote the key that they were sent."""

import re
from collections.abc import Iterable
from functools import lru_cache

from checkrein.config.fields import MIN_TOKEN_CHARACTERS


def masked(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        if len(secret) >= MIN_TOKEN_CHARACTERS:
            text = _spellings(secret).sub("***", text)
    return text


@lru_cache(1024)
def _spellings(secret: str) -> re.Pattern[str]:
    """Each character as it is, or as JSON or a URL may escape it."""
    escapes = (rf"(?:\\?{re.escape(each)}|(?i:\\u{ord(each):04x}|%{ord(each):02x}))" for each in secret)
    return re.compile("".join(escapes))

"""Strikes a tool's credentials from what it answers, since some services quote the key that they were sent."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import re2

from checkrein.config.fields import MIN_TOKEN_CHARACTERS
from checkrein.values import repaired

SOUGHT_CHARACTERS = 32


def masked(text: str, secrets: Iterable[str]) -> str:
    """Few answers hold a secret, and RE2 rules that out many times faster than `re` could."""
    for secret in dict.fromkeys(secrets):
        if len(secret) >= MIN_TOKEN_CHARACTERS and _ending(secret).search(text.encode(errors="replace")):
            text = re.sub(_spellings(secret), "***", text)
    return text


@lru_cache(1024)
def _ending(secret: str) -> Any:
    return re2.compile(_spellings(repaired(secret[-SOUGHT_CHARACTERS:])).encode())


def _spellings(secret: str) -> str:
    """Each character as it is, or as JSON or a URL may escape it."""
    return "".join(rf"(?:\\?{re.escape(each)}|(?i:\\u{ord(each):04x}|%{ord(each):02x}))" for each in secret)

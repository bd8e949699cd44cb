"""Strikes a tool's credentials from what it answers, since some services quote the key that they were sent."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from checkrein.config.fields import MIN_TOKEN_CHARACTERS

_CREDENTIAL = re.compile("auth|key|token|secret|password|cookie|signature", re.IGNORECASE)


def secrets_among(named: Mapping[str, str]) -> list[str]:
    """Those values of headers or variables that are named like credentials, whole and word by word."""
    credentials = [value for name, value in named.items() if _CREDENTIAL.search(name)]
    return [part for value in credentials for part in (value, *value.split(), *re.split(r"[\s;=]+", value))]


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

"""Strikes a tool's credentials from what it answers, since some services quote the key that they were sent."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import quote

from checkrein.config.fields import MIN_TOKEN_CHARACTERS

_CREDENTIAL = re.compile("auth|key|token|secret|password|cookie|signature", re.IGNORECASE)


def secrets_among(named: Mapping[str, str]) -> list[str]:
    """Those values of headers or variables that are named like credentials, whole and word by word."""
    return [part for name, value in named.items() if _CREDENTIAL.search(name) for part in (value, *value.split())]


def masked(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        for spelling in _spellings(secret) if len(secret) >= MIN_TOKEN_CHARACTERS else ():
            text = text.replace(spelling, "***")
    return text


def _spellings(secret: str) -> Iterator[str]:
    in_json = json.dumps(secret)[1:-1]
    yield from dict.fromkeys((in_json.replace("/", r"\/"), in_json, quote(secret, safe=""), secret))

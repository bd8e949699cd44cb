"""The kinds of value that the config is made of, each with the remedy for getting it wrong."""

import hashlib
import re
from datetime import timedelta
from ipaddress import ip_address
from typing import Annotated, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
)
from yarl import URL

from checkrein.expressions.cel import check_expression
from checkrein.values import repaired, to_json

MIN_TOKEN_CHARACTERS = 8

_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION_PART = re.compile(r"(\d+(?:\.\d+)?) *(ms|s|m|h|d)(?:econd|ec|inute|in|our|r|ay)?s? *", re.IGNORECASE)


def seconds(value: object) -> object:
    if not isinstance(value, str) or re.fullmatch(r"[\d.]+", value):
        return value
    if _DURATION_PART.sub("", value):
        raise ValueError(f'"{repaired(value)}" is not a duration. Write it like 500ms, 30s, 10m, 24h or 7d')
    return sum(float(amount) * _UNIT_SECONDS[unit.casefold()] for amount, unit in _DURATION_PART.findall(value))


def matching(pattern: str, remedy: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(remedy)
        return value

    return AfterValidator(check)


def expression(*known: str) -> BeforeValidator:
    """A bare number or true in the file is the expression that is written so."""

    def check(value: object) -> object:
        source = to_json(value) if isinstance(value, int | float) else value
        return check_expression(source, known) if isinstance(source, str) else source

    return BeforeValidator(check)


def _web_address(value: str) -> str:
    url = URL(value)
    if url.scheme not in ("http", "https") or not url.raw_host:
        raise ValueError("this is not a web address. Start it with http:// or https:// and a host")
    if url.user or url.password:
        raise ValueError("keep credentials out of the address. Put them in a header, such as Authorization: Basic ...")
    if "{" in url.raw_host:
        raise ValueError("an argument cannot choose the host. Put placeholders in the path or the query")
    return value


def _secret_address(value: SecretStr) -> SecretStr:
    try:
        (URL(_web_address(value.get_secret_value())).raw_host or "").encode("idna")
    except ValueError:  # Its text may quote the address.
        raise ValueError("this is not a web address. Give http:// or https:// and a host, with no user@") from None
    return value


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _protected(value: str) -> str:
    if (url := URL(value)).scheme == "http" and not is_loopback(url.host or ""):
        raise ValueError("over plain http, anyone on the way could swap the keys. Use https")
    return value


def token_digest(token: str) -> str:
    """What may stand in a config for a token, so that a service can check it without holding it."""
    return f"sha256:{hashlib.sha256(token.encode()).hexdigest()}"


def _token(value: SecretStr) -> SecretStr:
    if not re.fullmatch(f"[!-~]{{{MIN_TOKEN_CHARACTERS},}}", value.get_secret_value()):
        raise ValueError(
            f"the token is empty, has spaces or is under {MIN_TOKEN_CHARACTERS} characters. "
            "Make one with: openssl rand -hex 24"
        )
    return value


def _header_value(value: SecretStr) -> SecretStr:
    if not value.get_secret_value().isprintable():
        raise ValueError("a header cannot hold a line break or another control character. Remove it")
    return value


Word = TypeVar("Word")
AnyCase = Annotated[Word, BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)]
Seconds = Annotated[float, Field(gt=0, le=timedelta(days=3650).total_seconds()), BeforeValidator(seconds)]
Count = Annotated[int, Field(gt=0, le=10**15)]
Name = Annotated[str, matching(r"[\w.-]{1,64}", "a name is 1 to 64 letters, digits, dots, dashes or underscores")]
ToolName = Annotated[str, matching(r"[A-Za-z0-9_-]{1,64}", "models accept tool names of 1 to 64 of A-Z a-z 0-9 _ -")]
VariableName = Annotated[str, matching(r"\w+", "a variable's name is letters, digits and underscores")]
WebAddress = Annotated[str, AfterValidator(_web_address)]
ProtectedAddress = Annotated[WebAddress, AfterValidator(_protected)]
SecretAddress = Annotated[SecretStr, AfterValidator(_secret_address)]
Host = Annotated[str, matching(r"(?a)([\w-]{1,63}(\.|$))+|([\da-f]*:){2,7}[\da-f]+", "give a host's name alone")]
Mailbox = Annotated[str, matching(r"(?a)([\w+'-]+\.)*[\w+'-]+@([\w-]+\.)*[\w-]+", "write it as name@example.com")]
HeaderName = Annotated[
    str,
    matching(r"[A-Za-z0-9_-]+", "a header's name is letters, digits and dashes"),
    matching(r"(?i)(?!idempotency-key$).*", "each call sends a key of its own. Remove this header"),
]
HeaderValue = Annotated[SecretStr, AfterValidator(_header_value)]
Token = Annotated[SecretStr, AfterValidator(_token)]
Amount = Annotated[float, Field(gt=0, le=10**15)]
Role = AnyCase[Name]
AboutEvent = Annotated[str, expression("event")]
AboutRun = Annotated[str, expression("call", "context", "principal")]
AboutCall = Annotated[str, expression("args", "call", "context", "principal")]
AboutResult = Annotated[str, expression("args", "call", "context", "principal", "result")]
AboutResponse = Annotated[str, expression("response")]
Condition = Annotated[str, expression("args", "facts", "calls", "context", "principal", "now", "untrusted", "agent")]
EffectKind = Literal["read", "idempotent", "write"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True)

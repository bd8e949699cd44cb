"""The redactor that a config asks for. It knows the secrets that this process has been given, and no others."""

import os
import re
from collections.abc import Iterator

from pydantic import BaseModel, SecretStr

from checkrein.config.privacy import marked_in
from checkrein.config.schema import Config
from checkrein.redaction.credentials import secrets_among
from checkrein.redaction.redactor import Redactor

_SECRET_VARIABLE = re.compile(r"(?<!PUBLIC_)(?:KEY|TOKEN|SECRET|PASSWORD)\Z")


def redactor_for(config: Config, key: bytes | None = None) -> Redactor:
    variables = (value for name, value in os.environ.items() if _SECRET_VARIABLE.search(name))
    marked = (name for tool in config.tools.values() for name in (*tool.sensitive, *marked_in(tool.parameters)))
    return Redactor(
        key,
        values=[*_secrets_in(config), *variables],
        fields={*config.privacy.sensitive, *marked},
        patterns=config.privacy.patterns,
    )


def _secrets_in(value: object) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, BaseModel):
        yield from _secrets_in([part for _, part in value])
    elif isinstance(value, list):
        for item in value:
            yield from _secrets_in(item)
    elif isinstance(value, dict):  # Among headers and variables, "application/json" is no secret.
        yield from secrets_among(
            {name: each.get_secret_value() for name, each in value.items() if isinstance(each, SecretStr)}
        )
        yield from _secrets_in([each for each in value.values() if not isinstance(each, SecretStr)])

"""What is masked beyond the usual, and how long the working data of a run is kept after its end."""

from collections.abc import Iterator
from typing import Annotated, Any

import re2
from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

from checkrein.config.fields import MIN_TOKEN_CHARACTERS, Seconds, Section, matching


def _pattern(pattern: str) -> str:
    options = re2.Options()
    options.log_errors = False
    try:
        compiled = re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise ValueError(f"{cause}. Write it in RE2's syntax, which has no lookaround or backreferences") from None
    if compiled.search(""):
        raise ValueError("this pattern matches empty text. Make it need at least one character")
    return pattern


FieldName = Annotated[str, matching(r"(?=.*[^\W_])[\w -]{1,64}", "give a field's own name, with no path before it")]
FieldNames = Annotated[list[FieldName], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)]
Kind = Annotated[str, matching(r"[a-z][a-z0-9_]{0,31}", "a pattern's name is up to 32 of a-z, 0-9 and _")]


class Privacy(Section):
    keep_runs: Seconds = 30 * 86400
    sensitive: FieldNames = []
    patterns: dict[Kind, Annotated[str, AfterValidator(_pattern)]] = {}
    secrets: list[Annotated[SecretStr, Field(min_length=MIN_TOKEN_CHARACTERS)]] = []


def marked_in(schema: object) -> Iterator[str]:
    """The properties of a JSON Schema, at any depth, that say `sensitive: true`."""
    if isinstance(schema, dict | list):
        for name, part in schema.items() if isinstance(schema, dict) else enumerate(schema):
            if isinstance(part, dict) and part.get("sensitive") is True and isinstance(name, str):
                yield name
            yield from marked_in(part)


def with_marks_of(tools: object, privacy: Any) -> Any:
    """The `privacy` section for a service that reads no tools, and must know their marks all the same."""
    if not (isinstance(tools, dict) and isinstance(privacy, dict)):
        return privacy
    settings = [tool for tool in tools.values() if isinstance(tool, dict)]
    given = [section.get("sensitive") or [] for section in (privacy, *settings)]
    names = [name for each in given for name in (each if isinstance(each, list) else [each])]
    return privacy | {"sensitive": [*names, *marked_in([tool.get("parameters") for tool in settings])]}

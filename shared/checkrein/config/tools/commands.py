"""A command's words. An argument stays within its word, and is never the program, an option or a script."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from checkrein.config.document import Document
from checkrein.config.schema import Tool
from checkrein.errors import InvalidInputError, suggest
from checkrein.values import as_text

MAX_COMMAND_BYTES = 100_000

_PLACEHOLDER = re.compile(r"\{(\{[\w-]+\})\}|\{([\w-]+)\}")  # {{name}} is the text {name}.
_INTERPRETER = re.compile(r"(ba|da|z|k|fi)?sh|python[\d.]*|perl|ruby|node")


def placeholders(*words: str) -> list[str]:
    return [name for word in words for _, name in _PLACEHOLDER.findall(word) if name]


def fill(words: Sequence[str], arguments: Mapping[str, Any]) -> list[str]:
    """Put the arguments in their places. Raises InvalidInputError."""
    texts = {name: as_text(arguments[name]) for name in placeholders(*words)}
    for name, text in texts.items():
        if "\0" in text:
            raise InvalidInputError(f"{name} is part of a command, and cannot hold a NUL character")
    filled = [_PLACEHOLDER.sub(lambda match: match[1] or texts[match[2]], word) for word in words]
    for word, result in zip(_before_operands(words), filled, strict=False):
        if not (names := placeholders(word)):
            continue
        if result.startswith("-") and not word.startswith("-"):
            raise InvalidInputError(f"{names[0]} cannot start with a dash, which would make it an option")
        if word.startswith("-") and len(result) == 2:  # A bare -o would take the next word as its value.
            raise InvalidInputError(f"{names[0]} is the value of an option, and cannot be empty")
    if sum(len(word.encode()) for word in filled) > MAX_COMMAND_BYTES:
        raise InvalidInputError(f"they make a command of over {MAX_COMMAND_BYTES:,} bytes")
    return filled


def check_command(document: Document, name: str, tool: Tool) -> None:
    required = [*(tool.parameters or {}).get("required", []), *tool.bind] if tool.command else []
    words = tool.command or []
    for index, word in enumerate(words):
        place = ("tools", name, "command", index)
        if fault := _fault(words[:index], word):
            document.complain(place, fault)
        for missing in (argument for argument in placeholders(word) if argument not in required):
            document.complain(
                place, f'the command needs a required parameter named "{missing}". {suggest(missing, required)}'
            )


def _fault(earlier: Sequence[str], word: str) -> str | None:
    if "\0" in word:
        return "a command cannot hold a NUL character. Remove it"
    if not placeholders(word):
        return None
    if not earlier:
        return "an argument cannot choose the program. Name the program, and put placeholders in the words after it"
    if "--" not in earlier and re.match(r"-\{|--[^=]*\{", word):
        return "an argument cannot name an option. Write it like --option={name}"
    is_script = re.fullmatch(r"-[a-zA-Z]*[ce]", earlier[-1])
    if is_script and any(_INTERPRETER.fullmatch(PurePath(each).name) for each in earlier):
        return "an argument cannot be part of a script. Give it to the script as a word of its own, after it"
    return None


def _before_operands(words: Sequence[str]) -> Sequence[str]:
    return words[: words.index("--")] if "--" in words else words

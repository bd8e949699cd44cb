"""The config file as plain data that remembers its lines, so that every mistake can be given a place."""

import io
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import RoundTripConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.scanner import Scanner

from checkrein.errors import ConfigError
from checkrein.values import count_values

MAX_FILE_BYTES = 5_000_000
MAX_VALUES = 1_000_000
MAX_SECRET_BYTES = 100_000

Place = tuple[str | int, ...]

VARIABLE = re.compile(r"(\$\$\{)|\$\{(\w+|file:[^}]+?)(?::-([^}]*))?\}")


def verbatim(text: str) -> str:
    """Write someone else's text so that, in a config, it reads no variable and no file."""
    return text.replace("${", "$${")


class _Constructor(RoundTripConstructor):
    """Leaves dates as the text that was written, since the config and JSON Schema have no use for others."""


_Constructor.add_constructor("tag:yaml.org,2002:timestamp", _Constructor.construct_scalar)


class Document:
    """Collects mistakes until `check` is called, so that one attempt shows many of them."""

    if_absent = "Pass --config, or run `checkrein init`"

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[Place, int] = {(): 1}
        self._mistakes: list[tuple[int, str]] = []
        try:
            if count_values(parsed := self._parse(), {}) > MAX_VALUES:
                raise ConfigError(f"{path}:1: its aliases expand to over {MAX_VALUES:,} values. Use fewer.")
            data = self._plain(parsed, ())
        except RecursionError:
            raise ConfigError(f"{path}:1: the file is nested too deeply, or an alias refers to itself.") from None
        self.data = self._sections(data)
        names = (name for text in _texts(data) for escaped, name, _ in VARIABLE.findall(text) if not escaped)
        self.secret_files = tuple(self._file(name) for name in names if name.startswith("file:") and "\0" not in name)

    def substitute(self, value: Any, variables: Mapping[str, str], place: Place = ()) -> Any:
        """Fill in `${NAME}`, `${NAME:-default}` and `${file:PATH}`. `$${NAME}` stands for that very text."""

        def look_up(match: re.Match[str]) -> str:
            escaped, name, default = match.groups()
            if escaped:
                return "${"
            if name.startswith("file:"):
                return self._read_secret(name, default, place)
            if default is None and name not in variables:
                self.complain(place, f"the variable {name} is not set. Export it, or put it in .env beside this file")
            return variables.get(name) or default or ""

        if isinstance(value, dict):
            return {key: self.substitute(item, variables, (*place, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self.substitute(item, variables, (*place, index)) for index, item in enumerate(value)]
        return VARIABLE.sub(look_up, value) if isinstance(value, str) else value

    def complain(self, place: Place, message: str) -> None:
        while place not in self._lines:
            place = place[:-1]
        self._mistakes.append((self._lines[place], message if message.endswith((".", "?")) else message + "."))

    def check(self) -> None:
        """Raise ConfigError with every mistake found so far."""
        if self._mistakes:
            raise ConfigError("\n".join(f"{self.path}:{line}: {text}" for line, text in sorted(set(self._mistakes))))

    def _sections(self, data: Any) -> dict[str, Any]:
        if isinstance(data, dict):
            return data
        raise ConfigError(f"{self.path}:1: the file has no sections, such as models. `checkrein init` writes a start.")

    def _file(self, name: str) -> Path:
        return self.path.absolute().parent / name.removeprefix("file:")

    def _read_secret(self, name: str, default: str | None, place: Place) -> str:
        try:
            with self._file(name).open("rb") as file:
                content = file.read(MAX_SECRET_BYTES + 1)
            if len(content) <= MAX_SECRET_BYTES:
                return content.decode("utf-8-sig").rstrip("\r\n") or default or ""
            cause = f"it is over {MAX_SECRET_BYTES:,} bytes"
        except OSError as error:
            if default is not None and isinstance(error, FileNotFoundError):
                return default
            cause = str(error.strerror)
        except ValueError:
            cause = "it is not UTF-8 text"
        self.complain(place, f"cannot read ${{{name}}}: {cause}. Name a text file, from this file's folder")
        return ""

    def _parse(self) -> Any:
        yaml = YAML()
        yaml.Constructor = _Constructor
        yaml.Scanner = Scanner  # The usual one takes a quarter longer, to keep the comments.
        try:
            with self.path.open("rb") as file:
                content = file.read(MAX_FILE_BYTES + 1)
            if len(content) > MAX_FILE_BYTES:
                raise ConfigError(f"{self.path}:1: the file is over {MAX_FILE_BYTES:,} bytes. Is it the right one?")
            return yaml.load(io.BytesIO(content))
        except OSError as error:
            raise ConfigError(f"{self.path}: {error.strerror}. {self.if_absent}.") from None
        except MarkedYAMLError as error:
            # The library's text goes on to quote values, and they may be secrets.
            cause = str(error.problem).partition(" with value")[0]
            line = error.problem_mark.line
            raise ConfigError(f"{self.path}:{line + 1}: {cause}. {_remedy(cause, content, line)}.") from None
        except (ValueError, LookupError, AttributeError, TypeError, AssertionError) as error:
            raise ConfigError(
                f"{self.path}:1: a number or a tagged value is malformed ({type(error).__name__}). Quote it."
            ) from None
        except YAMLError:
            raise ConfigError(f"{self.path}:1: the file is not plain UTF-8 text. Save it as UTF-8.") from None

    def _plain(self, node: Any, place: Place) -> Any:
        if not isinstance(node, dict | list | int | float | str | None):
            raise ConfigError(
                f"{self.path}:{self._lines[place]}: YAML tags are not read. For a variable, write ${{NAME}}."
            )
        if isinstance(node, str):
            return self._text(node, self._lines[place])
        if not isinstance(node, dict | list):
            return next((kind(node) for kind in (bool, int, float) if isinstance(node, kind)), node)
        marks = getattr(node, "lc").data or {}  # noqa: B009 - The library's maps and lists have it; mypy's do not.
        children = {}
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            line = marks[key][0] + 1 if key in marks else self._lines[place]
            name = self._text(str(key), line) if isinstance(node, dict) else key
            self._lines[*place, name] = line
            children[name] = self._plain(child, (*place, name))
        return children if isinstance(node, dict) else list(children.values())

    def _text(self, text: str, line: int) -> str:
        """JSON writes an emoji as two escapes, and the library leaves them apart."""
        try:
            return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le")
        except UnicodeDecodeError:
            raise ConfigError(f"{self.path}:{line}: a \\u escape is half of a character. Remove it.") from None


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif isinstance(value, str):
        yield value


def _remedy(cause: str, content: bytes, line: int) -> str:
    if "duplicate" in cause:
        return "Keep one of them"
    nearby = b"".join(content.splitlines()[max(0, line - 1) : line + 1])
    if "\N{NO-BREAK SPACE}".encode() in nearby:
        return "Replace the no-break spaces here with plain ones"
    if "'`'" in cause:
        return "Remove the Markdown fence"
    return "Indent with spaces, and quote text that has : # { or *"

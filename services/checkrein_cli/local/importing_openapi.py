"""`checkrein import openapi`: entries to review. Whatever the document says stays text in them."""

import json
import re
from argparse import Namespace
from collections.abc import Collection, Iterator
from pathlib import Path

from checkrein.config.document import verbatim
from checkrein.errors import InvalidInputError
from checkrein.openapi.operations import Operation, read_operation
from checkrein.openapi.spec import Node, Spec, well_formed
from checkrein_cli.exits import Exit
from checkrein_cli.output.terminal import say, warn

MAX_COMMENT_CHARACTERS = 110
MAX_HEADER_CHARACTERS = 80


def print_entries(options: Namespace) -> Exit:
    try:
        spec = Spec(options.file)
    except InvalidInputError as error:
        raise InvalidInputError(f"Cannot read {options.file}: {error}.") from None
    prefix = _variable(options.prefix)
    entries: dict[str, list[str]] = {}
    wanted = list(dict.fromkeys(options.operations or spec.endpoints))
    for name in wanted:
        try:
            with well_formed():
                entry = list(_entry(spec, options.file, name, prefix))
        except InvalidInputError as error:
            warn(f"Left out {name}: {str(error).removesuffix('.')}{'' if str(error).endswith('?') else '.'}")
        else:
            entries[_tool_name(name, entries)] = entry
    if entries:
        say("tools:")
    for name, entry in entries.items():
        say(f"  {name}:", *(f"    {line}" for line in entry))
    warn(f"Printed {len(entries)} of {len(wanted)} operations. Review them, then list those that an agent may use.")
    return Exit.OK if entries and (len(entries) == len(wanted) or not options.operations) else Exit.FAILED


def _entry(spec: Spec, file: Path, name: str, prefix: str) -> Iterator[str]:
    operation = read_operation(spec, name)
    required = operation.parameters["required"]
    arguments = ", ".join(each if each in required else f"{each}?" for each in operation.slots)
    yield f"# {operation.method} {operation.path}: {operation.description}"[:MAX_COMMENT_CHARACTERS]
    yield f"# arguments: {arguments or 'none'}"
    yield "openapi:"
    yield f"  spec: {_literal(str(file))}"
    yield f"  operation: {_literal(name)}"
    yield f'  base_url: "${{{prefix}_URL}}"'
    yield from (f"  {line}" for line in _credentials(_schemes(spec, name), operation, prefix))
    yield f"effect: {'read' if operation.is_read else 'write'}"
    yield f"approval: {'none' if operation.is_read else 'review'}"


def _schemes(spec: Spec, name: str) -> list[Node]:
    """Those of the first way to sign in that the operation accepts."""
    ways = spec.endpoint(name).node.get("security", spec.root.get("security")) or [{}]
    known = spec.root.get("components", {}).get("securitySchemes", {})
    return [spec.follow(known.get(scheme, {})) for scheme in ways[0]]


def _credentials(schemes: list[Node], operation: Operation, prefix: str) -> Iterator[str]:
    def variables(**names: str) -> str:
        return "{" + ", ".join(f'{key}: "${{{prefix}_{name}}}"' for key, name in names.items()) + "}"

    headers = {name: f"${{{prefix}_{_variable(name)}}}" for name in operation.headers}
    for scheme in schemes:
        match scheme:
            case {"type": "apiKey", "in": "header", "name": header}:
                headers[header] = f"${{{prefix}_{_variable(header)}}}"
            case {"type": "apiKey", "in": "cookie"}:
                headers["Cookie"] = f"${{{prefix}_COOKIE}}"
            case {"type": "apiKey"}:
                yield "# It takes a key in the query, which cannot be given here. Use an http tool."
            case {"type": "http", "scheme": "basic" | "Basic"}:
                yield f"basic: {variables(username='USERNAME', password='PASSWORD')}"
            case {"type": "oauth2", "flows": {"clientCredentials": _}}:
                yield f"oauth: {variables(token_url='TOKEN_URL', client_id='CLIENT_ID', client_secret='CLIENT_SECRET')}"
            case _:
                headers["Authorization"] = f"Bearer ${{{prefix}_TOKEN}}"
    if any(len(header) > MAX_HEADER_CHARACTERS for header in headers):  # YAML cannot hold a long key.
        raise InvalidInputError(f"a header's name is over {MAX_HEADER_CHARACTERS} characters. Correct the document")
    if headers:
        yield f"headers: {json.dumps(headers)}"


def _tool_name(operation: str, taken: Collection[str]) -> str:
    stem = re.sub(r"(?a)[^\w-]+", "_", operation).strip("_-")[:58]
    if not re.match("[A-Za-z]", stem) or stem.lower() in ("true", "false", "null"):  # YAML would not read it as text.
        stem = f"op_{stem}"[:58]
    names = (stem, *(f"{stem}_{number}" for number in range(2, len(taken) + 2)))
    return next(name for name in names if name not in taken)


def _variable(name: str) -> str:
    return re.sub(r"(?a)\W", "_", name).upper()


def _literal(text: str) -> str:
    return json.dumps(verbatim(text), ensure_ascii=False)

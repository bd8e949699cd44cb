"""Descriptions of Checkrein for other programs: editors, code generators and shells. Each is made on demand."""

import json
import pkgutil
from argparse import ArgumentParser, Namespace, _SubParsersAction
from pathlib import Path

from checkrein_cli.grammar import build_parser

_SCHEMAS = {
    "config": "checkrein.config.json_schema:describe_config",
    "openapi": "checkrein.api.openapi:describe_api",
    "asyncapi": "checkrein.api.asyncapi:describe_topics",
}


def schema_text(name: str) -> str:
    return json.dumps(pkgutil.resolve_name(_SCHEMAS[name])(), indent=2) + "\n"


def print_schema(options: Namespace) -> None:
    print(schema_text(options.name), end="", flush=True)


def print_completion(options: Namespace) -> None:
    import shtab

    parser = build_parser()
    _offer_files(parser, shtab.FILE)
    print(shtab.complete(parser, options.shell), flush=True)


def _offer_files(parser: ArgumentParser, files: object) -> None:
    for action in parser._actions:
        if action.type is Path:
            vars(action)["complete"] = files
        elif isinstance(action, _SubParsersAction):
            for command in action.choices.values():
                _offer_files(command, files)

"""Which server a command talks to, and as whom: its options first, then the environment, then ./.env."""

import os
import re
import shlex
from argparse import Namespace
from pathlib import Path

from checkrein.client import Client
from checkrein.errors import ConfigError
from checkrein.settings import read_variables


def connect(options: Namespace) -> Client:
    variables = read_variables(Path(".env")) | {name: value for name, value in os.environ.items() if value}
    principal = "checkrein" if options.principal is None else options.principal
    variable = re.sub(r"\W", "_", principal).upper() + "_TOKEN"
    if not (token := variables.get(variable)):
        raise ConfigError(f"{variable} is not set. Export it, put it in ./.env, or choose another token with --as.")
    return Client(options.url or variables.get("CHECKREIN_URL"), token)


def command_line(options: Namespace, *words: str) -> str:
    """A command to suggest, aimed at the same server and safe to paste into a shell."""
    return shlex.join(["checkrein", *words, *(["--url", options.url] if options.url else [])])

"""What commands have in common. A handler is named, not imported, so that parsing loads nothing heavy."""

from argparse import ArgumentParser, _SubParsersAction
from pathlib import Path
from typing import NoReturn

from checkrein.text.visible import inert
from checkrein_cli.exits import Exit
from checkrein_cli.grammar.values import count, json_value

type Commands = _SubParsersAction[Parser]


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(Exit.USAGE, f"{self.prog}: {inert(message)}. See `{self.prog} --help`.\n")


def local_command(commands: Commands, name: str, handler: str, summary: str) -> ArgumentParser:
    """`handler` is MODULE:FUNCTION, in `checkrein_cli.local`."""
    return _subcommand(commands, name, f"local.{handler}", summary)


def remote_command(commands: Commands, name: str, handler: str, summary: str) -> ArgumentParser:
    """`handler` is MODULE:FUNCTION, in `checkrein_cli.remote`."""
    command = _subcommand(commands, name, f"remote.{handler}", summary)
    server = command.add_argument_group("server")
    server.add_argument("--url", help="default: CHECKREIN_URL, else http://127.0.0.1:8080")
    server.add_argument("--as", dest="principal", metavar="NAME", help="use NAME_TOKEN in place of CHECKREIN_TOKEN")
    json_option(command)
    return command


def json_option(command: ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", help="print JSON")


def config_option(command: ArgumentParser) -> None:
    command.add_argument("--config", metavar="FILE", type=Path, default="checkrein.yaml", help="default: %(default)s")


def paging_options(command: ArgumentParser) -> None:
    command.add_argument("--limit", metavar="N", type=count, default=50, help="up to 1000; default: %(default)s")
    command.add_argument("--after", metavar="NEXT", help="go on where an earlier list ended")


def limit_options(command: ArgumentParser) -> None:
    for limit in ("rounds", "tokens", "calls"):
        command.add_argument(f"--{limit}", metavar="N", type=count, help=f"a new limit on a run's {limit}")
    command.add_argument("--time", metavar="DURATION", help="a new limit on its working time, such as 30m")
    command.add_argument("--cost", metavar="AMOUNT", type=json_value, help="a new limit on its cost")


def _subcommand(commands: Commands, name: str, handler: str, summary: str) -> ArgumentParser:
    command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
    command.set_defaults(handler=handler, usage_error=command.error)
    return command

"""Every command and option, in the order in which `--help` lists them."""

from argparse import Action, ArgumentParser, RawDescriptionHelpFormatter
from typing import Any, NoReturn

from checkrein_cli.grammar import local, remote
from checkrein_cli.grammar.options import Parser
from checkrein_cli.output.terminal import say

_EPILOG = """\
Start with `checkrein init`. Each command explains itself with --help.

exit codes: 0 done, 1 refused or failed, 2 wrong usage, 3 server unavailable,
4 the run needs attention, 130 interrupted"""


class _ShowVersion(Action):
    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> NoReturn:
        from importlib.metadata import version

        say(f"checkrein {version('checkrein')}")
        parser.exit()


def build_parser() -> ArgumentParser:
    parser = Parser(
        prog="checkrein",
        description="Let LLM agents act: every tool call checked, approved, run at most once and recorded.",
        epilog=_EPILOG,
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    local.add_project(commands)
    local.add_evaluation(commands)
    remote.add_cases(commands)
    local.add_operations(commands)
    local.add_imports(commands)
    remote.add_runs(commands)
    remote.add_memories(commands)
    remote.add_erasures(commands)
    remote.add_approvals(commands)
    remote.add_recovery(commands)
    remote.add_brakes(commands)
    remote.add_rollouts(commands)
    remote.add_audit(commands)
    local.add_descriptions(commands)
    return parser

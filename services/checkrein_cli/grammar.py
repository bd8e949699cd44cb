"""Every command and option. A handler is named, not imported, so that parsing loads nothing heavy."""

from argparse import Action, ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter, _SubParsersAction
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

from checkrein.errors import InvalidInputError
from checkrein.text.visible import inert
from checkrein_cli.exits import Exit
from checkrein_cli.output.terminal import say

Commands: TypeAlias = "_SubParsersAction[_Parser]"

_EPILOG = """\
Start with `checkrein init`. Each command explains itself with --help.

exit codes: 0 done, 1 refused or failed, 2 wrong usage, 3 server unavailable,
4 the run needs attention, 130 interrupted"""


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(Exit.USAGE, f"{self.prog}: {inert(message)}. See `{self.prog} --help`.\n")


class _ShowVersion(Action):
    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> NoReturn:
        from importlib.metadata import version

        say(f"checkrein {version('checkrein')}")
        parser.exit()


def build_parser() -> ArgumentParser:
    parser = _Parser(
        prog="checkrein",
        description="Let LLM agents act: every tool call checked, approved, run at most once and recorded.",
        epilog=_EPILOG,
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    _add_project(commands)
    _add_evaluation(commands)
    _add_operations(commands)
    _add_imports(commands)
    _add_runs(commands)
    _add_memories(commands)
    _add_erasures(commands)
    _add_approvals(commands)
    _add_recovery(commands)
    _add_brakes(commands)
    _add_rollouts(commands)
    _add_audit(commands)
    _add_descriptions(commands)
    return parser


def _add_project(commands: Commands) -> None:
    init = _command(commands, "init", "local.scaffold:init", "write a starter project")
    init.add_argument("folder", metavar="DIR", type=Path, nargs="?", default=Path(), help="default: this folder")
    _json_option(init)

    check = _command(commands, "check", "local.project:check", "find the mistakes in a config file")
    _config_option(check)
    _json_option(check)

    tools = _command(commands, "tools", "local.tools:list_tools", "list the tools, and who may use each")
    _config_option(tools)
    _json_option(tools)

    explain = _command(
        commands, "explain", "local.explaining:explain_call", "show the verdict on a call without making it"
    )
    explain.add_argument("tool", metavar="TOOL")
    explain.add_argument("arguments", metavar="JSON", nargs="?", default="{}", help="the call's arguments")
    explain.add_argument("--agent", help="default: the first that has the tool")
    explain.add_argument("--as", dest="principal", metavar="NAME", help="the requester; default: the first")
    explain.add_argument(
        "--roles", metavar="A,B", type=lambda text: text.split(","), help="in place of the requester's own"
    )
    explain.add_argument("--context", metavar="JSON", type=_json_object, default={}, help="the run's context")
    explain.add_argument("--facts", metavar="JSON", type=_json_object, default={}, help="by name; the rest are read")
    explain.add_argument("--calls", metavar="JSON", type=_json_list, default=[], help="earlier calls: [{tool, args}]")
    explain.add_argument("--untrusted", action="store_true", help="as if the run had read untrusted content")
    _config_option(explain)
    _json_option(explain)

    route = _command(commands, "route", "local.routing:route", "show the tools offered for each line of standard input")
    route.add_argument("--agent", metavar="NAME", required=True)
    route.add_argument("--roles", metavar="A,B", help="the requester's roles; default: only requester")
    _config_option(route)

    serve = _command(commands, "serve", "local.project:serve", "run the services")
    serve.add_argument("services", metavar="SERVICE", type=_service, nargs="*", help="default: all, in this process")
    _config_option(serve)
    serve.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
    serve.add_argument("--port", type=_port, default=8080, help="default: %(default)s")

    keys = _command(commands, "keys", "local.project:keys", "make the keys that split services need")
    keys.add_argument("--rotate", action="store_true", help="replace the checkpoint key, and keep its public half")
    formats = keys.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print the keys as JSON")
    formats.add_argument("--env", action="store_true", help="print the keys as NAME=value lines")


def _add_evaluation(commands: Commands) -> None:
    command = _command(commands, "eval", "local.evaluating:evaluate", "run a golden set, with no real tool or approver")
    command.add_argument("golden", metavar="GOLDEN", type=Path, nargs="?", help="a YAML list of cases")
    _config_option(command)
    model = command.add_mutually_exclusive_group()
    for name, verb in (("--record", "keep the model's replies in"), ("--replay", "take the model's replies from")):
        summary = f"{verb} FILE; default: golden.recording.json for golden.yaml"
        model.add_argument(name, metavar="FILE", type=Path, nargs="?", const=True, help=summary)
    model.add_argument("--adversarial", action="store_true", help="in place of GOLDEN, play a hostile model")
    command.add_argument(
        "--allow", metavar="TOOL", action="append", default=[], help="with --adversarial: it may take any amount"
    )
    command.add_argument("--agent-version", metavar="NAME", default="base", help="of each agent that has it")
    command.add_argument("--only", metavar="TEXT", help="run only the cases with this in their name")
    command.add_argument("--repeat", metavar="N", type=_count, default=1, help="run each case N times")
    command.add_argument(
        "--pass-rate", metavar="PERCENT", type=_percent, default=100, help="of a case's runs; default: %(default)s"
    )
    command.add_argument("--jobs", metavar="N", type=_count, help="runs at once; default: 4")
    command.add_argument("--baseline", metavar="FILE", type=Path, help="compare with an earlier --json")
    command.add_argument("--junit", metavar="FILE", type=Path, help="write JUnit XML")
    command.add_argument("--html", metavar="FILE", type=Path, help="write a report")
    _json_option(command)

    case = _client_command(commands, "case", "remote.runs:print_case", "print a run as a case for a golden set")
    case.add_argument("run", metavar="RUN")


def _add_operations(commands: Commands) -> None:
    doctor = _command(commands, "doctor", "local.doctor:examine", "check the model, broker, database, keys and sandbox")
    doctor.add_argument("services", metavar="SERVICE", type=_service, nargs="*", help="default: all")
    _config_option(doctor)
    _json_option(doctor)

    backup = _command(commands, "backup", "local.backups:back_up", "copy the embedded database, while it runs or not")
    backup.add_argument("file", metavar="FILE", type=Path)

    restore = _command(
        commands, "restore", "local.backups:restore", "put a backup in place, or declare that one has been"
    )
    restore.add_argument("file", metavar="FILE", type=Path, nargs="?", help="from `checkrein backup`")


def _add_imports(commands: Commands) -> None:
    command = commands.add_parser("import", help="print tool entries to review, from a system's own description")
    sources = command.add_subparsers(title="sources", metavar="SOURCE", required=True)

    openapi = _command(
        sources, "openapi", "local.importing_openapi:print_entries", "print a tool for each operation of a document"
    )
    openapi.add_argument("file", metavar="FILE", type=Path, help="OpenAPI 3.0 or 3.1, as YAML or JSON")
    openapi.add_argument("operations", metavar="OPERATION", nargs="*", default=[], help="default: all")
    openapi.add_argument("--prefix", default="API", help="of the variables, as in API_URL; default: %(default)s")

    mcp = _command(sources, "mcp", "local.importing_mcp:import_mcp", "print an entry for each tool of an MCP server")
    mcp.add_argument("command", metavar="WORD", nargs="*", help="after --, the command that starts a stdio server")
    mcp.add_argument("--env", metavar="VARIABLE", action="append", default=[], help="grant the command this variable")
    mcp.add_argument("--url", help="the address of a streamable HTTP server")
    mcp.add_argument("--header", metavar="NAME=VARIABLE", action="append", default=[], help="send a variable's value")


def _add_runs(commands: Commands) -> None:
    run = _client_command(commands, "run", "remote.runs:start", "give an agent a task and follow it")
    run.add_argument("agent", metavar="AGENT")
    run.add_argument("input", metavar="INPUT", help="the task, or - to read it from standard input")
    run.add_argument("--context", metavar="JSON", type=_json_object, help="what you vouch for, such as the customer")
    run.add_argument("--continues", metavar="RUN", help="go on with the conversation of this run")
    run.add_argument("--key", help="an idempotency key: the same key again gives the same run")
    run.add_argument("--no-follow", action="store_true", help="print the run's id and return")
    run.add_argument("--stream", action="store_true", help="show the steps, and the answer as it is written")

    watch = _client_command(commands, "watch", "remote.runs:watch", "show a run's steps and text as they come")
    watch.add_argument("run", metavar="RUN")

    runs = _client_command(commands, "runs", "remote.runs:list_runs", "list runs, newest first")
    runs.add_argument("--status", help="such as waiting, needs_attention or completed")
    runs.add_argument("--reason", help="such as approval or unknown_outcome")
    runs.add_argument("--agent")
    runs.add_argument("--cause-id", metavar="ID", help="the id of the event that started the run")
    _paging_options(runs)

    show = _client_command(commands, "show", "remote.runs:show", "show a run, its effects and its timeline")
    cancel = _client_command(commands, "cancel", "remote.runs:cancel", "stop a run")
    rollback = _client_command(commands, "rollback", "remote.runs:rollback", "undo a run's effects, last first")
    resume = _client_command(commands, "resume", "remote.runs:resume", "let a run that needs attention go on")
    answer = _client_command(commands, "answer", "remote.runs:answer", "answer the question that a run waits on")
    for command in (show, cancel, rollback, resume, answer):
        command.add_argument("run", metavar="RUN")
    answer.add_argument("text", metavar="TEXT", help="the answer, or - to read it from standard input")
    _limit_options(resume)


def _add_memories(commands: Commands) -> None:
    memories = _client_command(commands, "memories", "remote.memories:list_notes", "list what agents remember")
    memories.add_argument("--agent")
    memories.add_argument("--user", help="the end user, as the agent's memory.user gives it")
    _paging_options(memories)

    forget = _client_command(commands, "forget", "remote.memories:forget", "delete one of an agent's notes")
    forget.add_argument("note", metavar="NOTE")


def _add_erasures(commands: Commands) -> None:
    erase = _client_command(commands, "erase", "remote.erasures:erase", "erase one subject everywhere, after a preview")
    erase.add_argument("values", metavar="VALUE", nargs="+", help="such as their email address and their customer id")
    erase.add_argument("--yes", action="store_true", help="do it; without this, only show what would go")
    erase.add_argument("--max-runs", metavar="N", type=_count, help="erase nothing if more match; default: 1000")
    _paging_options(
        _client_command(commands, "erasures", "remote.erasures:list_erasures", "list erasures, newest first")
    )


def _add_approvals(commands: Commands) -> None:
    approvals = _client_command(
        commands, "approvals", "remote.approvals:list_approvals", "list approvals, oldest first"
    )
    approvals.add_argument("--status", default="pending", help="such as approved, rejected or all; default: pending")
    approvals.add_argument("--run", help="only those of this run")
    _paging_options(approvals)

    for decision, summary in (("approve", "approve or confirm a held call"), ("reject", "refuse a held call")):
        command = _client_command(commands, decision, "remote.approvals:decide", summary)
        command.set_defaults(decision=decision, edit=None)
        command.add_argument("approval", metavar="ID")
        command.add_argument("--comment", help="why, for the record")
        command.add_argument("--digest", help="decide only if the approval has this digest")
        if decision == "approve":
            command.add_argument("--edit", metavar="JSON", type=_json_object, help='change these: {"amount": 40}')


def _add_recovery(commands: Commands) -> None:
    _paging_options(
        _client_command(commands, "calls", "remote.recovery:list_calls", "list calls whose outcome is unknown")
    )

    resolve = _client_command(commands, "resolve", "remote.recovery:resolve", "say whether such a call took effect")
    resolve.add_argument("call", metavar="CALL")
    resolve.add_argument("outcome", choices=["done", "not_done"])
    resolve.add_argument("--result", metavar="JSON", type=_json, help="what the tool would have answered")

    letters = _client_command(commands, "dead-letters", "remote.recovery:dead_letters", "handle refused Kafka records")
    letters.add_argument("action", choices=["list", "show", "redrive"], nargs="?", default="list")
    letters.add_argument("letter", metavar="ID", nargs="?", help="the one to show or redrive")
    letters.add_argument("--status", default="dead", help="which to list: dead, redriven or all")
    _paging_options(letters)


def _add_brakes(commands: Commands) -> None:
    stop = _client_command(commands, "stop", "remote.brakes:stop", "hold calls until the stop is lifted")
    lift = _client_command(commands, "lift", "remote.brakes:lift", "let the calls that a stop holds go on")
    for command in (stop, lift):
        command.add_argument("target", metavar="TARGET", help="all, tool:NAME or agent:NAME")
    stop.add_argument("--comment", help="why")
    _client_command(commands, "stops", "remote.brakes:list_stops", "list the stops that are on")

    bulk = _client_command(
        commands, "bulk", "remote.brakes:bulk", "cancel or resume the runs that match, after a preview"
    )
    bulk.add_argument("action", choices=["cancel", "resume"])
    for name in ("status", "reason", "agent", "requester"):
        bulk.add_argument(f"--{name}")
    bulk.add_argument("--yes", action="store_true", help="do it; without this, only show what matches")
    bulk.add_argument("--through", metavar="RUN", help="leave out runs that are newer than this one")
    _limit_options(bulk)

    usage = _client_command(commands, "usage", "remote.brakes:usage", "add up what runs have spent")
    usage.add_argument("--by", choices=["agent", "principal", "tenant"], default="agent")
    usage.add_argument("--since", metavar="DURATION", default="24h", help="default: %(default)s")


def _add_rollouts(commands: Commands) -> None:
    replay = _client_command(
        commands, "replay", "remote.replaying:replay_policy", "list past calls that a config would judge otherwise"
    )
    replay.add_argument("export", metavar="FILE", type=Path, nargs="?", help="an audit export; default: the server's")
    _config_option(replay)

    _client_command(
        commands, "canaries", "remote.canaries:list_canaries", "compare each agent's candidate with its incumbent"
    )
    for action, runs in (("promote", "every new run"), ("withdraw", "no new run")):
        command = _client_command(commands, action, "remote.canaries:rule", f"give an agent's candidate {runs}")
        command.set_defaults(action=action)
        command.add_argument("agent", metavar="AGENT")
        command.add_argument("candidate", metavar="VERSION", nargs="?", help="act only if this is the candidate")
        command.add_argument("--comment", help="why, for the record")


def _add_audit(commands: Commands) -> None:
    command = commands.add_parser("audit", help="search, export and verify the audit record")
    actions = command.add_subparsers(title="actions", metavar="ACTION", required=True)

    search = _client_command(actions, "search", "remote.auditing:search", "list the records that match, newest first")
    export = _client_command(actions, "export", "remote.auditing:export", "write the record to standard output")
    for each in (search, export):
        each.add_argument("--trace", dest="trace_id", metavar="ID")
        each.add_argument("--run", dest="run_id", metavar="ID")
        each.add_argument("--principal", dest="actor", metavar="NAME", help="who acted, or else who asked for the run")
        each.add_argument("--tool")
        each.add_argument("--verdict", choices=["allowed", "held", "denied", "approved", "rejected"])
        each.add_argument("--type", help="such as call.succeeded")
        each.add_argument("--value", help="one that is masked in the record, such as an email address")
        each.add_argument("--since", metavar="TIME", help="such as 2027-01-04 or 2027-01-04T09:00+08:00; default: UTC")
        each.add_argument("--until", metavar="TIME", help="up to, and not including")
    _paging_options(search)
    export.add_argument("--format", choices=["jsonl", "csv"], default="jsonl", help="default: %(default)s")
    _client_command(actions, "checkpoint", "remote.auditing:checkpoint", "print a signed checkpoint, to keep elsewhere")

    verify = _command(actions, "verify", "remote.auditing:verify", "check an export, with no server")
    verify.add_argument("file", metavar="FILE", type=Path, help="a whole export, or - for standard input")
    verify.add_argument(
        "--key",
        action="append",
        default=[],
        help="a public key to trust, or a file of them; default: the data folder's",
    )
    verify.add_argument(
        "--checkpoint",
        metavar="FILE",
        type=Path,
        action="append",
        default=[],
        help="kept checkpoints, or an older export",
    )
    _json_option(verify)


def _add_descriptions(commands: Commands) -> None:
    schema = _command(commands, "schema", "local.describing:print_schema", "describe the config, the API or the topics")
    schema.add_argument("name", choices=["config", "openapi", "asyncapi"], help="which to print, as JSON")

    completion = _command(
        commands, "completion", "local.describing:print_completion", "print a shell's completion script"
    )
    completion.add_argument("shell", choices=["bash", "zsh", "fish"])


def _limit_options(command: ArgumentParser) -> None:
    for limit in ("rounds", "tokens", "calls"):
        command.add_argument(f"--{limit}", metavar="N", type=_count, help=f"a new limit on a run's {limit}")
    command.add_argument("--time", metavar="DURATION", help="a new limit on its working time, such as 30m")
    command.add_argument("--cost", metavar="AMOUNT", type=_json, help="a new limit on its cost")


def _command(commands: Commands, name: str, handler: str, summary: str) -> ArgumentParser:
    command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
    command.set_defaults(handler=handler, usage_error=command.error)
    return command


def _client_command(commands: Commands, name: str, handler: str, summary: str) -> ArgumentParser:
    command = _command(commands, name, handler, summary)
    server = command.add_argument_group("server")
    server.add_argument("--url", help="default: CHECKREIN_URL, else http://127.0.0.1:8080")
    server.add_argument("--as", dest="principal", metavar="NAME", help="use NAME_TOKEN in place of CHECKREIN_TOKEN")
    _json_option(command)
    return command


def _json_option(command: ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", help="print JSON")


def _config_option(command: ArgumentParser) -> None:
    command.add_argument("--config", metavar="FILE", type=Path, default="checkrein.yaml", help="default: %(default)s")


def _paging_options(command: ArgumentParser) -> None:
    command.add_argument("--limit", metavar="N", type=_count, default=50, help="up to 1000; default: %(default)s")
    command.add_argument("--after", metavar="NEXT", help="go on where an earlier list ended")


def _service(text: str) -> str:
    from checkrein.settings import SERVICES

    if text not in SERVICES:
        raise ArgumentTypeError(f'"{text}" is not one of {", ".join(SERVICES)}')
    return text


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f'"{text}" is not a whole number above 0')
    return int(text)


def _percent(text: str) -> int:
    if not (number := text.removesuffix("%")).isdecimal() or not 1 <= int(number) <= 100:
        raise ArgumentTypeError(f'"{text}" is not a percentage from 1 to 100')
    return int(number)


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise ArgumentTypeError(f'"{text}" is not a port from 0 to 65535')
    return int(text)


def _json(text: str) -> object:
    from checkrein.values import parse_exact

    try:
        return parse_exact(text)
    except InvalidInputError as error:
        raise ArgumentTypeError(str(error)) from None


def _json_list(text: str) -> object:
    if not isinstance(value := _json(text), list):
        raise ArgumentTypeError('it must be a list, such as [{"tool": "get_order", "args": {}}]')
    return value


def _json_object(text: str) -> object:
    if not isinstance(value := _json(text), dict):
        raise ArgumentTypeError('it must be an object, such as {"customer": "C1"}')
    return value

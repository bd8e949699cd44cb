"""The commands that need no server."""

from pathlib import Path

from checkrein_cli.grammar.options import Commands, config_option, json_option, local_command
from checkrein_cli.grammar.values import count, json_list, json_object, percent, port, role_names, service_name


def add_project(commands: Commands) -> None:
    init = local_command(commands, "init", "scaffold:init", "write a starter project")
    init.add_argument("folder", metavar="DIR", type=Path, nargs="?", default=Path(), help="default: this folder")
    json_option(init)

    check = local_command(commands, "check", "project:check", "find the mistakes in a config file")
    config_option(check)
    json_option(check)

    tools = local_command(commands, "tools", "tools:list_tools", "list the tools, and who may use each")
    config_option(tools)
    json_option(tools)

    explain = local_command(
        commands, "explain", "explaining:explain_call", "show the verdict on a call without making it"
    )
    explain.add_argument("tool", metavar="TOOL")
    explain.add_argument("arguments", metavar="JSON", nargs="?", default="{}", help="the call's arguments")
    explain.add_argument("--agent", help="default: the first that has the tool")
    explain.add_argument("--as", dest="principal", metavar="NAME", help="the requester; default: the first")
    explain.add_argument("--roles", metavar="A,B", type=role_names, help="in place of the requester's own")
    explain.add_argument("--context", metavar="JSON", type=json_object, default={}, help="the run's context")
    explain.add_argument("--facts", metavar="JSON", type=json_object, default={}, help="by name; the rest are read")
    explain.add_argument("--calls", metavar="JSON", type=json_list, default=[], help="earlier calls: [{tool, args}]")
    explain.add_argument("--untrusted", action="store_true", help="as if the run had read untrusted content")
    config_option(explain)
    json_option(explain)

    route = local_command(commands, "route", "routing:route", "show the tools offered for each line of standard input")
    route.add_argument("--agent", metavar="NAME", required=True)
    route.add_argument("--roles", metavar="A,B", type=role_names, help="the requester's roles; default: only requester")
    config_option(route)

    serve = local_command(commands, "serve", "project:serve", "run the services")
    serve.add_argument(
        "services", metavar="SERVICE", type=service_name, nargs="*", help="default: all, in this process"
    )
    config_option(serve)
    serve.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
    serve.add_argument("--port", type=port, default=8080, help="default: %(default)s")

    keys = local_command(commands, "keys", "project:keys", "make the keys that split services need")
    keys.add_argument("--rotate", action="store_true", help="replace the checkpoint key, and keep its public half")
    formats = keys.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print the keys as JSON")
    formats.add_argument("--env", action="store_true", help="print the keys as NAME=value lines")


def add_evaluation(commands: Commands) -> None:
    command = local_command(commands, "eval", "evaluating:evaluate", "run a golden set, with no real tool or approver")
    command.add_argument("golden", metavar="GOLDEN", type=Path, nargs="?", help="a YAML list of cases")
    config_option(command)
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
    command.add_argument("--repeat", metavar="N", type=count, default=1, help="run each case N times")
    command.add_argument(
        "--pass-rate", metavar="PERCENT", type=percent, default=100, help="of a case's runs; default: %(default)s"
    )
    command.add_argument("--jobs", metavar="N", type=count, help="runs at once; default: 4")
    command.add_argument("--baseline", metavar="FILE", type=Path, help="compare with an earlier --json")
    command.add_argument("--junit", metavar="FILE", type=Path, help="write JUnit XML")
    command.add_argument("--html", metavar="FILE", type=Path, help="write a report")
    json_option(command)


def add_operations(commands: Commands) -> None:
    doctor = local_command(commands, "doctor", "doctor:examine", "check the model, broker, database, keys and sandbox")
    doctor.add_argument("services", metavar="SERVICE", type=service_name, nargs="*", help="default: all")
    config_option(doctor)
    json_option(doctor)

    backup = local_command(commands, "backup", "backups:back_up", "copy the embedded database, while it runs or not")
    backup.add_argument("file", metavar="FILE", type=Path)

    restore = local_command(
        commands, "restore", "backups:restore", "put a backup in place, or declare that one has been"
    )
    restore.add_argument("file", metavar="FILE", type=Path, nargs="?", help="from `checkrein backup`")


def add_imports(commands: Commands) -> None:
    command = commands.add_parser("import", help="print tool entries to review, from a system's own description")
    sources = command.add_subparsers(title="sources", metavar="SOURCE", required=True)

    openapi = local_command(
        sources, "openapi", "importing_openapi:print_entries", "print a tool for each operation of a document"
    )
    openapi.add_argument("file", metavar="FILE", type=Path, help="OpenAPI 3.0 or 3.1, as YAML or JSON")
    openapi.add_argument("operations", metavar="OPERATION", nargs="*", default=[], help="default: all")
    openapi.add_argument("--prefix", default="API", help="of the variables, as in API_URL; default: %(default)s")

    mcp = local_command(sources, "mcp", "importing_mcp:import_mcp", "print an entry for each tool of an MCP server")
    mcp.add_argument("command", metavar="WORD", nargs="*", help="after --, the command that starts a stdio server")
    mcp.add_argument("--env", metavar="VARIABLE", action="append", default=[], help="grant the command this variable")
    mcp.add_argument("--url", help="the address of a streamable HTTP server")
    mcp.add_argument("--header", metavar="NAME=VARIABLE", action="append", default=[], help="send a variable's value")


def add_verify(actions: Commands) -> None:
    verify = local_command(actions, "verify", "verifying:verify", "check an export, with no server")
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
    json_option(verify)


def add_descriptions(commands: Commands) -> None:
    schema = local_command(commands, "schema", "describing:print_schema", "describe the config, the API or the topics")
    schema.add_argument("name", choices=["config", "openapi", "asyncapi"], help="which to print, as JSON")

    completion = local_command(
        commands, "completion", "describing:print_completion", "print a shell's completion script"
    )
    completion.add_argument("shell", choices=["bash", "zsh", "fish"])

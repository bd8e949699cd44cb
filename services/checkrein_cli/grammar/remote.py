"""The commands that talk to a server."""

from pathlib import Path

from checkrein_cli.grammar.local import add_verify
from checkrein_cli.grammar.options import Commands, config_option, limit_options, paging_options, remote_command
from checkrein_cli.grammar.values import count, json_object, json_value


def add_runs(commands: Commands) -> None:
    run = remote_command(commands, "run", "runs:start", "give an agent a task and follow it")
    run.add_argument("agent", metavar="AGENT")
    run.add_argument("input", metavar="INPUT", help="the task, or - to read it from standard input")
    run.add_argument("--context", metavar="JSON", type=json_object, help="what you vouch for, such as the customer")
    run.add_argument("--continues", metavar="RUN", help="go on with the conversation of this run")
    run.add_argument("--key", help="an idempotency key: the same key again gives the same run")
    run.add_argument("--no-follow", action="store_true", help="print the run's id and return")
    run.add_argument("--stream", action="store_true", help="show the steps, and the answer as it is written")

    watch = remote_command(commands, "watch", "runs:watch", "show a run's steps and text as they come")
    watch.add_argument("run", metavar="RUN")

    runs = remote_command(commands, "runs", "runs:list_runs", "list runs, newest first")
    runs.add_argument("--status", help="such as waiting, needs_attention or completed")
    runs.add_argument("--reason", help="such as approval or unknown_outcome")
    runs.add_argument("--agent")
    runs.add_argument("--cause-id", metavar="ID", help="the id of the event that started the run")
    paging_options(runs)

    show = remote_command(commands, "show", "runs:show", "show a run, its effects and its timeline")
    cancel = remote_command(commands, "cancel", "runs:cancel", "stop a run")
    rollback = remote_command(commands, "rollback", "runs:rollback", "undo a run's effects, last first")
    resume = remote_command(commands, "resume", "runs:resume", "let a run that needs attention go on")
    answer = remote_command(commands, "answer", "runs:answer", "answer the question that a run waits on")
    for command in (show, cancel, rollback, resume, answer):
        command.add_argument("run", metavar="RUN")
    answer.add_argument("text", metavar="TEXT", help="the answer, or - to read it from standard input")
    limit_options(resume)


def add_cases(commands: Commands) -> None:
    case = remote_command(commands, "case", "runs:print_case", "print a run as a case for a golden set")
    case.add_argument("run", metavar="RUN")


def add_memories(commands: Commands) -> None:
    memories = remote_command(commands, "memories", "memories:list_notes", "list what agents remember")
    memories.add_argument("--agent")
    memories.add_argument("--user", help="the end user, as the agent's memory.user gives it")
    paging_options(memories)

    forget = remote_command(commands, "forget", "memories:forget", "delete one of an agent's notes")
    forget.add_argument("note", metavar="NOTE")


def add_erasures(commands: Commands) -> None:
    erase = remote_command(commands, "erase", "erasures:erase", "erase one subject everywhere, after a preview")
    erase.add_argument("values", metavar="VALUE", nargs="+", help="such as their email address and their customer id")
    erase.add_argument("--yes", action="store_true", help="do it; without this, only show what would go")
    erase.add_argument("--max-runs", metavar="N", type=count, help="erase nothing if more match; default: 1000")
    paging_options(remote_command(commands, "erasures", "erasures:list_erasures", "list erasures, newest first"))


def add_approvals(commands: Commands) -> None:
    approvals = remote_command(commands, "approvals", "approvals:list_approvals", "list approvals, oldest first")
    approvals.add_argument("--status", default="pending", help="such as approved, rejected or all; default: pending")
    approvals.add_argument("--run", help="only those of this run")
    paging_options(approvals)

    for decision, summary in (("approve", "approve or confirm a held call"), ("reject", "refuse a held call")):
        command = remote_command(commands, decision, "approvals:decide", summary)
        command.set_defaults(decision=decision, edit=None)
        command.add_argument("approval", metavar="ID")
        command.add_argument("--comment", help="why, for the record")
        command.add_argument("--digest", help="decide only if the approval has this digest")
        if decision == "approve":
            command.add_argument("--edit", metavar="JSON", type=json_object, help='change these: {"amount": 40}')


def add_recovery(commands: Commands) -> None:
    paging_options(remote_command(commands, "calls", "recovery:list_calls", "list calls whose outcome is unknown"))

    resolve = remote_command(commands, "resolve", "recovery:resolve", "say whether such a call took effect")
    resolve.add_argument("call", metavar="CALL")
    resolve.add_argument("outcome", choices=["done", "not_done"])
    resolve.add_argument("--result", metavar="JSON", type=json_value, help="what the tool would have answered")

    letters = remote_command(commands, "dead-letters", "recovery:dead_letters", "handle refused Kafka records")
    letters.add_argument("action", choices=["list", "show", "redrive"], nargs="?", default="list")
    letters.add_argument("letter", metavar="ID", nargs="?", help="the one to show or redrive")
    letters.add_argument("--status", default="dead", help="which to list: dead, redriven or all")
    paging_options(letters)


def add_brakes(commands: Commands) -> None:
    stop = remote_command(commands, "stop", "brakes:stop", "hold calls until the stop is lifted")
    lift = remote_command(commands, "lift", "brakes:lift", "let the calls that a stop holds go on")
    for command in (stop, lift):
        command.add_argument("target", metavar="TARGET", help="all, tool:NAME or agent:NAME")
    stop.add_argument("--comment", help="why")
    remote_command(commands, "stops", "brakes:list_stops", "list the stops that are on")

    bulk = remote_command(commands, "bulk", "brakes:bulk", "cancel or resume the runs that match, after a preview")
    bulk.add_argument("action", choices=["cancel", "resume"])
    for name in ("status", "reason", "agent", "requester"):
        bulk.add_argument(f"--{name}")
    bulk.add_argument("--yes", action="store_true", help="do it; without this, only show what matches")
    bulk.add_argument("--through", metavar="RUN", help="leave out runs that are newer than this one")
    limit_options(bulk)

    usage = remote_command(commands, "usage", "brakes:usage", "add up what runs have spent")
    usage.add_argument("--by", choices=["agent", "principal", "tenant"], default="agent")
    usage.add_argument("--since", metavar="DURATION", default="24h", help="default: %(default)s")


def add_rollouts(commands: Commands) -> None:
    replay = remote_command(
        commands, "replay", "replaying:replay_policy", "list past calls that a config would judge otherwise"
    )
    replay.add_argument("export", metavar="FILE", type=Path, nargs="?", help="an audit export; default: the server's")
    config_option(replay)

    remote_command(commands, "canaries", "canaries:list_canaries", "compare each agent's candidate with its incumbent")
    for action, runs in (("promote", "every new run"), ("withdraw", "no new run")):
        command = remote_command(commands, action, "canaries:rule", f"give an agent's candidate {runs}")
        command.set_defaults(action=action)
        command.add_argument("agent", metavar="AGENT")
        command.add_argument("candidate", metavar="VERSION", nargs="?", help="act only if this is the candidate")
        command.add_argument("--comment", help="why, for the record")


def add_audit(commands: Commands) -> None:
    command = commands.add_parser("audit", help="search, export and verify the audit record")
    actions = command.add_subparsers(title="actions", metavar="ACTION", required=True)

    search = remote_command(actions, "search", "auditing:search", "list the records that match, newest first")
    export = remote_command(actions, "export", "auditing:export", "write the record to standard output")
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
    paging_options(search)
    export.add_argument("--format", choices=["jsonl", "csv"], default="jsonl", help="default: %(default)s")
    remote_command(actions, "checkpoint", "auditing:checkpoint", "print a signed checkpoint, to keep elsewhere")

    add_verify(actions)

"""Commands that start, show and steer runs."""

import sys
from argparse import Namespace
from functools import partial

from checkrein.client import Client
from checkrein.errors import InvalidInputError, UnavailableError
from checkrein.resources import AuditRecord, Effect, Run
from checkrein.values import to_json
from checkrein_cli.exits import Exit
from checkrein_cli.output.listing import local_time, report, show_page
from checkrein_cli.output.terminal import fields, say, table, warn
from checkrein_cli.output.timeline import is_news, timeline_line
from checkrein_cli.remote.connection import command_line, connect
from checkrein_cli.remote.following import follow, read_timeline
from checkrein_cli.remote.watching import print_events

_EXITS = {"completed": Exit.OK, "needs_attention": Exit.NEEDS_ATTENTION}
_LIMIT_OPTIONS = {
    "round_limit": ("--rounds", "N"),
    "token_limit": ("--tokens", "N"),
    "call_limit": ("--calls", "N"),
    "cost_limit": ("--cost", "AMOUNT"),
    "time_limit": ("--time", "DURATION"),
}
_SETTLED = ("approval.approved", "approval.rejected", "approval.expired", "approval.withdrawn")


def start(options: Namespace) -> Exit:
    with connect(options) as client:
        task = _read_input() if options.input == "-" else options.input
        run = client.start(
            options.agent,
            task,
            context=options.context,
            continues=options.continues,
            idempotency_key=options.key,
            stream=options.stream,
        )
        if options.no_follow:
            report(options, run, run.id)
            return Exit.OK
        _progress(options, f"Run {run.id}")
        if options.stream:
            return _watch(options, client, run.id)
        try:
            run = follow(client, run, partial(_show_news, options, run.id))
        except KeyboardInterrupt, UnavailableError:
            warn(f"The run is not cancelled. To see it: {command_line(options, 'show', run.id)}")
            raise
    report(options, run, "", *fields(_outcome(options, run)))
    return _EXITS.get(run.status, Exit.FAILED)


def watch(options: Namespace) -> Exit:
    with connect(options) as client:
        return _watch(options, client, options.run)


def list_runs(options: Namespace) -> None:
    with connect(options) as client:
        page = client.list_runs(
            status=options.status,
            reason=options.reason,
            agent=options.agent,
            cause_id=options.cause_id,
            limit=options.limit,
            after=options.after,
        )
    show_page(options, page, _tabulate, "No runs.")


def show(options: Namespace) -> None:
    with connect(options) as client:
        run = client.get_run(options.run)
        records = read_timeline(client, run)
    lines = [
        *fields(_origin(run) | _outcome(options, run)),
        "",
        *(timeline_line(each) for each in records if is_news(each)),
    ]
    report(options, {"run": run, "timeline": records}, *lines)


def answer(options: Namespace) -> None:
    with connect(options) as client:
        _report_steered(options, client.answer(options.run, _read_input() if options.text == "-" else options.text))


def print_case(options: Namespace) -> None:
    from checkrein.cases import case_as_yaml, case_from, runs_behind  # Lists must start quickly, without YAML.

    with connect(options) as client:
        runs = [client.get_run(options.run)]
        for run in runs:
            runs += map(client.get_run, runs_behind(run))
        case = case_from(runs[0], [record for run in runs for record in read_timeline(client, run)])
    # The file that this is appended to may not end its last line.
    report(options, case, "", *case_as_yaml(case).removesuffix("\n").split("\n"))


def cancel(options: Namespace) -> None:
    with connect(options) as client:
        _report_steered(options, client.cancel(options.run))


def rollback(options: Namespace) -> None:
    with connect(options) as client:
        _report_steered(options, client.rollback(options.run))


def resume(options: Namespace) -> None:
    with connect(options) as client:
        run = client.resume(
            options.run,
            rounds=options.rounds,
            tokens=options.tokens,
            calls=options.calls,
            time=options.time,
            cost=options.cost,
        )
    _report_steered(options, run)


def _watch(options: Namespace, client: Client, run_id: str) -> Exit:
    try:
        run = print_events(client.events(run_id), partial(_waiting, options), as_json=options.json)
        run = run or client.get_run(run_id)
    except KeyboardInterrupt, UnavailableError:
        warn(f"The run is not cancelled. To see it: {command_line(options, 'watch', run_id)}")
        raise
    if not options.json:
        say("", *fields(_outcome(options, run) | {"output": None}))
    return _EXITS.get(run.status, Exit.FAILED)


def _waiting(options: Namespace, run: Run) -> list[str]:
    question = run.question.text if run.question else None
    return fields({"waiting": run.detail, "question": question, "next": _next_command(options, run)})


def _read_input() -> str:
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig").removesuffix("\n")
    except UnicodeError:
        raise InvalidInputError("standard input is not UTF-8 text. Convert it first.") from None


def _report_steered(options: Namespace, run: Run) -> None:
    report(options, run, f"Accepted. Run {run.id} is {_status(run)}.")


def _progress(options: Namespace, *lines: str) -> None:
    """With --json, standard output holds the one document and nothing else."""
    (warn if options.json else say)(*lines)


def _show_news(options: Namespace, run_id: str, records: list[AuditRecord]) -> None:
    """A sub-agent's lines are indented."""
    settled = {record.data["approval_id"] for record in records if record.type in _SETTLED}
    for record in filter(is_news, records):
        _progress(options, ("" if record.run_id == run_id else "  ") + timeline_line(record))
        if record.type == "run.waiting" and record.run_id == run_id:
            asked = {"question": record.data.get("question"), "next": command_line(options, "answer", run_id, "TEXT")}
            _progress(options, *fields(asked))
        if record.type == "approval.requested" and (approval_id := record.data["approval_id"]) not in settled:
            approve = command_line(options, "approve", approval_id, "--as", "APPROVER")
            _progress(options, f"Waiting for someone else to approve or reject: {approve}")


def _tabulate(runs: list[Run]) -> list[str]:
    rows = [(run.id, local_time(run.created_at), run.agent, run.requester, _status(run)) for run in runs]
    return table([("RUN", "STARTED", "AGENT", "REQUESTER", "STATUS"), *rows])


def _origin(run: Run) -> dict[str, str | None]:
    usage = run.usage
    return {
        "run": run.id,
        "agent": run.agent,
        "version": run.version,
        "started": f"{local_time(run.created_at)} by {run.requester}",
        "event": f"{run.cause.id} from {run.cause.source}" if run.cause else None,
        "context": to_json(run.context) if run.context else None,
        "continues": run.continues,
        "parent": run.parent,
        "sub-agents": "\n".join(run.children) or None,
        "trace": run.trace_id,
        "usage": f"rounds {usage.rounds}, calls {usage.calls}, tokens {usage.tokens:,}, seconds {usage.seconds:.1f}"
        + (f", cost {usage.cost:.4f}" if usage.cost else ""),
    }


def _outcome(options: Namespace, run: Run) -> dict[str, str | None]:
    return {
        "status": _status(run),
        "detail": run.detail,
        "plan": "\n".join(table((each.status, each.text) for each in run.plan.steps)) if run.plan else None,
        "question": run.question.text if run.question else None,
        "effects": "\n".join(table(map(_effect, run.effects))) or "none",
        "output": run.output,
        "next": _next_command(options, run),
    }


def _status(run: Run) -> str:
    return f"{run.status} ({run.reason})" if run.reason else run.status


def _effect(effect: Effect) -> tuple[str, str, str]:
    return effect.tool, f"{effect.outcome} ({effect.code})" if effect.code else effect.outcome, effect.call_id


def _next_command(options: Namespace, run: Run) -> str | None:
    match run.reason:
        case "approval" if run.children:  # It may be a sub-agent's, however far down.
            return command_line(options, "approvals", "--as", "APPROVER")
        case "approval":
            return command_line(options, "approvals", "--run", run.id, "--as", "APPROVER")
        case "question":
            return command_line(options, "answer", run.id, "TEXT")
        case "unknown_outcome":
            return command_line(options, "calls", "--as", "OPERATOR")
        case "stopped":
            return command_line(options, "stops", "--as", "OPERATOR")
        case "model_unavailable" | "budget" | "repeating" | "tool_failing":
            return command_line(options, "resume", run.id, "--as", "OPERATOR")
        case str(reason) if reason in _LIMIT_OPTIONS:
            return command_line(options, "resume", run.id, "--as", "OPERATOR", *_LIMIT_OPTIONS[reason])
        case _:
            return None

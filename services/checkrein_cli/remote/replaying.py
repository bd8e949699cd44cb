"""`checkrein replay`: which past calls a config would judge differently. It runs no tool, and needs no credential."""

import gc
from argparse import Namespace
from collections import Counter
from tempfile import TemporaryFile

from checkrein.errors import InvalidInputError
from checkrein.text.visible import who_decides
from checkrein.values import to_json
from checkrein_cli.output.listing import local_time, separated
from checkrein_cli.output.terminal import fields, say, say_json, table
from checkrein_cli.remote.connection import connect
from checkrein_eval.project import load_policy
from checkrein_executor.replay.past import PastRun, read_runs
from checkrein_executor.replay.replaying import Change, Report, replay
from checkrein_executor.replay.verdicts import Verdict

MAX_SHOWN_CHARACTERS = 300


def replay_policy(options: Namespace) -> None:
    config = load_policy(options.config)
    runs = _runs(options)
    gc.freeze()  # They live until the end, and the collector would go over them again and again.
    report = replay(config, runs)
    if options.json:
        say_json(report)
    else:
        say(*separated(filter(None, [*map(_described, report.changed), _blanks(report), [_summary(report)]])))


def _runs(options: Namespace) -> dict[str, PastRun]:
    if options.export is None:
        with connect(options) as client, TemporaryFile() as file:
            client.export_records(file)
            file.seek(0)
            return read_runs(file, "the server's export")
    try:
        with options.export.open("rb") as lines:
            return read_runs(lines, str(options.export))
    except OSError as error:
        raise InvalidInputError(
            f"{options.export}: {error.strerror}. Name a file of `checkrein audit export`."
        ) from None


def _described(change: Change) -> list[str]:
    arguments = to_json(change.arguments)
    cut = "..." if len(arguments) > MAX_SHOWN_CHARACTERS else ""
    return fields(
        {
            "call": f"{change.call_id} at {local_time(change.time)}",
            "tool": f"{change.tool} {arguments[:MAX_SHOWN_CHARACTERS]}{cut}",
            "verdict": f"{_named(change.before)} -> {_named(change.after)}",
            "because": change.reason,
        }
    )


def _named(verdict: Verdict) -> str:
    if verdict.kind in ("review", "strict"):
        panels = sorted(verdict.approvers, key=lambda panel: (panel.roles, panel.quorum))
        return f"{verdict.kind} by {who_decides(verdict.kind, panels)}"
    return verdict.kind


def _blanks(report: Report) -> list[str]:
    counts = Counter((change.tool, change.reason) for change in report.cannot_tell)
    return table((f"cannot tell for {count:,}", tool, reason) for (tool, reason), count in counts.most_common())


def _summary(report: Report) -> str:
    unknown = f" Cannot tell for {len(report.cannot_tell):,}, which --json lists." if report.cannot_tell else ""
    return f"{len(report.changed):,} of {report.calls:,} calls would get another verdict.{unknown}"

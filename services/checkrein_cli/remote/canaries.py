"""Commands that compare an agent's candidate with the version before it, and promote or withdraw it."""

from argparse import Namespace

from checkrein.resources import Canary, VersionFigures
from checkrein_cli.output.listing import local_time, report, separated, show_page
from checkrein_cli.output.terminal import table
from checkrein_cli.remote.connection import connect


def list_canaries(options: Namespace) -> None:
    with connect(options) as client:
        page = client.canaries()
    show_page(options, page, lambda canaries: separated(map(_described, canaries)), "No agent has a candidate.")


def rule(options: Namespace) -> None:
    with connect(options) as client:
        act = client.promote if options.action == "promote" else client.withdraw
        canary = act(options.agent, version=options.candidate, comment=options.comment)
    report(options, canary, *_described(canary))


def _described(canary: Canary) -> list[str]:
    both, most = (canary.incumbent, canary.candidate), canary.withdraw_above
    rows = [
        ("", *(each.version for each in both), "withdrawn above"),
        ("runs", *(f"{each.runs:,}" for each in both), f"(from {canary.min_runs:,} runs)" if canary.min_runs else ""),
        *(
            (name, *(_share(each, name) for each in both), f"{most[name] * 100:g}%" if name in most else "")
            for name in ("failures", "refusals", "rejections")
        ),
    ]
    for label, name, unit in (
        ("mean cost", "cost", ""),
        ("median latency", "median_latency", " s"),
        ("p95 latency", "latency", " s"),
    ):
        values = (f"{getattr(each, name):,.4g}{unit}" if each.runs else "-" for each in both)
        rows.append((label, *values, f"{most[name]:g}{unit}" if name in most else ""))
    return [f"{canary.agent}: {canary.candidate.version} {_standing(canary)}", *table(("", *row) for row in rows)]


def _standing(canary: Canary) -> str:
    if canary.decided_at is None:
        return f"is being tried on {canary.share * 100:g}% of new runs"
    who = f"by {canary.decided_by}" if canary.decided_by else "automatically"
    return (
        f"was {canary.status} {who} at {local_time(canary.decided_at)}{f': {canary.reason}' if canary.reason else ''}"
    )


def _share(figures: VersionFigures, name: str) -> str:
    count = getattr(figures, name)
    return f"{count / figures.runs:.1%} ({count:,})" if figures.runs else "-"

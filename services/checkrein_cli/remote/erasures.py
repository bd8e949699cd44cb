"""Commands that erase one subject, and list erasures."""

from argparse import Namespace

from checkrein.resources import SubjectErasure
from checkrein_cli.exits import Exit
from checkrein_cli.output.listing import local_time, report, show_page
from checkrein_cli.output.terminal import fields, table
from checkrein_cli.remote.connection import connect

WAIT_SECONDS = 30

_OUTCOMES = {
    "done": "The subject is erased.",
    "previewed": "Nothing is erased yet. Add --yes to erase all of this. That cannot be undone.",
    "too_many_runs": "Nothing is erased, since too many runs match. Give a more exact value, or raise --max-runs.",
    "erasing": "The unfinished runs are erased when they end. Cancel them, or wait and see `checkrein erasures`.",
}


def erase(options: Namespace) -> Exit:
    with connect(options) as client:
        erasure = client.erase(*options.values, preview=not options.yes, max_runs=options.max_runs)
        while erasure.is_busy:
            erasure = client.get_erasure(erasure.id, wait=WAIT_SECONDS)
    report(options, erasure, *_describe(erasure), _OUTCOMES[erasure.status])
    return {"too_many_runs": Exit.FAILED, "erasing": Exit.NEEDS_ATTENTION}.get(erasure.status, Exit.OK)


def list_erasures(options: Namespace) -> None:
    with connect(options) as client:
        page = client.list_erasures(limit=options.limit, after=options.after)
    show_page(options, page, _tabulate, "No erasures.")


def _describe(erasure: SubjectErasure) -> list[str]:
    newest = ", ".join(erasure.runs[:-4:-1]) + (", ..." if len(erasure.runs) > 3 else "")
    return fields(
        {
            "erasure": erasure.id,
            "runs": f"{len(erasure.runs)} ({newest})" if erasure.runs else "0",
            "unfinished": ", ".join(erasure.unfinished) or None,
            "notes": str(erasure.notes),
            "dead letters": str(erasure.dead_letters),
            "records emptied": str(erasure.records) if erasure.records else None,
        }
    )


def _tabulate(erasures: list[SubjectErasure]) -> list[str]:
    rows = [
        (each.id, each.status, local_time(each.created_at), each.by, str(len(each.runs)), str(each.remaining))
        for each in erasures
    ]
    return table([("ERASURE", "STATUS", "ASKED", "BY", "RUNS", "REMAINING"), *rows])

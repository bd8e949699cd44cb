"""Commands that list and delete what agents remember."""

from argparse import Namespace

from checkrein.resources import Note
from checkrein_cli.output.listing import local_time, report, show_page
from checkrein_cli.output.terminal import table
from checkrein_cli.remote.connection import connect


def list_notes(options: Namespace) -> None:
    with connect(options) as client:
        page = client.list_memories(agent=options.agent, user=options.user, limit=options.limit, after=options.after)
    show_page(options, page, _tabulate, "No notes.")


def forget(options: Namespace) -> None:
    with connect(options) as client:
        note = client.forget(options.note)
    report(options, note, f"Deleted {note.id}.")


def _tabulate(notes: list[Note]) -> list[str]:
    rows = [
        (note.id, note.agent, note.user, local_time(note.expires_at), ", ".join(note.untrusted) or "-", note.text)
        for note in notes
    ]
    return table([("NOTE", "AGENT", "USER", "EXPIRES", "UNTRUSTED", "TEXT"), *rows])

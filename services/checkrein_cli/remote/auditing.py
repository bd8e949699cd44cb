"""`checkrein audit`: search and export the record, and fetch a checkpoint."""

import sys
from argparse import Namespace
from typing import Any

from checkrein.client import Client
from checkrein.errors import InvalidInputError
from checkrein.resources import AuditRecord
from checkrein_cli.output.listing import local_time, show_page
from checkrein_cli.output.terminal import say_json, table
from checkrein_cli.output.timeline import what_happened
from checkrein_cli.remote.connection import connect

_FILTERS = ("trace_id", "run_id", "tool", "verdict", "type", "since", "until")


def search(options: Namespace) -> None:
    with connect(options) as client:
        page = client.list_records(**_filters(client, options), limit=options.limit, after=options.after)
    show_page(options, page, _tabulate, "No record matches." if page.next is None else "No match so far.")


def export(options: Namespace) -> None:
    if sys.stdout.isatty():
        options.usage_error("an export is for a file. Add: > audit.jsonl")
    with connect(options) as client:
        try:
            client.export_records(sys.stdout.buffer, format=options.format, **_filters(client, options))
            sys.stdout.buffer.flush()
        except BrokenPipeError:
            raise
        except OSError as error:
            raise InvalidInputError(f"the export cannot be written: {error.strerror}. Send it elsewhere.") from None


def checkpoint(options: Namespace) -> None:
    with connect(options) as client:
        say_json(client.checkpoint())


def _filters(client: Client, options: Namespace) -> dict[str, Any]:
    pseudonym = None if options.value is None else client.pseudonym_of(options.value)
    return {"principal": options.actor, "pseudonym": pseudonym, **{name: getattr(options, name) for name in _FILTERS}}


def _tabulate(records: list[AuditRecord]) -> list[str]:
    rows = [
        (local_time(each.time), each.run_id or "", each.principal, each.type, what_happened(each)) for each in records
    ]
    return table([("TIME", "RUN", "PRINCIPAL", "TYPE", ""), *rows])

"""`checkrein audit`: search and export the record, and verify an export with no server."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from checkrein.errors import ConfigError, InvalidInputError
from checkrein.resources import AuditRecord, moment
from checkrein_cli.exits import Exit
from checkrein_cli.output.listing import local_time, show_page
from checkrein_cli.output.terminal import say, say_json, table, warn
from checkrein_cli.output.timeline import what_happened
from checkrein_cli.remote.connection import connect

if TYPE_CHECKING:
    from checkrein.audit.signatures import Trust
    from checkrein.audit.verification import Verified
    from checkrein.client import Client

# A younger gap may only be a record that was still on its way.
SETTLED_SECONDS = 60
MAX_LINE_BYTES = 256 * 1024 * 1024
MAX_KEY_FILE_BYTES = 100_000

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


def verify(options: Namespace) -> Exit:
    from checkrein.audit import verification

    trust = _trust(options.key)
    with ExitStack() as files:
        export = files.enter_context(_lines(options.file))
        kept = [verification.read_checkpoints(files.enter_context(_lines(path))) for path in options.checkpoint]
        try:
            found = verification.verify(export, trust, (each for file in kept for each in file) if kept else None)
        except verification.VerificationError as error:
            if options.json:
                say_json({"verified": False, "line": error.line, "record": error.record, "detail": str(error)})
            else:
                warn(f"{options.file} does not verify: {error}")
            return Exit.FAILED
    if options.json:
        say_json({"verified": True, **{name: getattr(found, name) for name in found.__struct_fields__}})
    else:
        say(*_describe(options.file, found))
    settled_at = found.checkpoint.time.timestamp() - SETTLED_SECONDS
    return Exit.NEEDS_ATTENTION if any(gap.since < settled_at for gap in found.gaps) else Exit.OK


def _filters(client: "Client", options: Namespace) -> dict[str, Any]:
    pseudonym = None if options.value is None else client.pseudonym_of(options.value)
    return {"principal": options.actor, "pseudonym": pseudonym, **{name: getattr(options, name) for name in _FILTERS}}


def _trust(given: list[str]) -> "Trust":
    from checkrein.audit.signatures import Trust
    from checkrein.settings import Settings
    from checkrein.trust import keys

    if not given:
        data_dir = Settings.from_environment().data_dir
        if not (found := keys.checkpoint_public_keys(data_dir)):
            raise ConfigError(f"{data_dir} has no checkpoint key to trust. Pass --key, or set CHECKREIN_DATA_DIR.")
        return Trust(found)
    try:
        return Trust(key for each in given for key in keys.public_keys(_key_text(each)))
    except ConfigError:
        raise ConfigError("--key is neither a public key nor a file of them. Give keys/checkpoint.pub.") from None


def _key_text(given: str) -> str:
    try:
        with Path(given).open("rb") as file:
            return file.read(MAX_KEY_FILE_BYTES).decode("utf-8-sig", "replace")
    except OSError:
        return given


@contextmanager
def _lines(path: Path) -> Iterator[Iterator[bytes]]:
    def read(file: BinaryIO) -> Iterator[bytes]:
        while line := file.readline(MAX_LINE_BYTES):
            yield line

    try:
        file = sys.stdin.buffer if str(path) == "-" else path.open("rb")
    except OSError as error:
        raise InvalidInputError(f"{path}: {error.strerror}. Name a file that you may read.") from None
    with file:
        yield read(file)


def _describe(path: Path, found: "Verified") -> Iterator[str]:
    signed = found.checkpoint
    yield f"{path} verifies: {found.records:,} records of the tenant {signed.tenant}, as of {local_time(signed.time)}."
    if expired := sum(head.expired for head in signed.chains):
        yield f"Expired before these: {expired:,}."
    if found.erased:
        yield f"Erased, each under a signature: {found.erased:,}."
    if found.kept:
        yield f"Kept checkpoints that it bears out: {found.kept:,}."
    if found.outlived:
        yield f"Kept checkpoints that name expired records, and so could not be checked in full: {found.outlived:,}."
    if not found.kept + found.outlived:
        yield "To rule out that the database was set back to an earlier state, pass a kept --checkpoint."
    if found.gap_count:
        yield f"Gaps in the numbering, where records never reached the audit service: {found.gap_count:,}."
        yield from table(
            (
                "",
                gap.run_id or "no run",
                gap.stream,
                f"lacks {gap.missing} of {gap.last}",
                local_time(moment(gap.since)),
            )
            for gap in found.gaps
        )


def _tabulate(records: list[AuditRecord]) -> list[str]:
    rows = [
        (local_time(each.time), each.run_id or "", each.principal, each.type, what_happened(each)) for each in records
    ]
    return table([("TIME", "RUN", "PRINCIPAL", "TYPE", ""), *rows])

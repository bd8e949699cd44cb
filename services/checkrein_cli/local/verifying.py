"""`checkrein audit verify`: checks an export with nothing but public keys."""

import sys
from argparse import Namespace
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from checkrein.audit import verification
from checkrein.audit.signatures import Trust
from checkrein.errors import ConfigError, InvalidInputError
from checkrein.resources import moment
from checkrein.settings import Settings
from checkrein.trust import keys
from checkrein_cli.exits import Exit
from checkrein_cli.output.listing import local_time
from checkrein_cli.output.terminal import say, say_json, table, warn

# A younger gap may only be a record that was still on its way.
SETTLED_SECONDS = 60
MAX_LINE_BYTES = 256 * 1024 * 1024
MAX_KEY_FILE_BYTES = 100_000


def verify(options: Namespace) -> Exit:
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


def _trust(given: list[str]) -> Trust:
    if not given:
        data_dir = Settings.of_this_folder().data_dir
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
def _lines(path: Path) -> Generator[Iterator[bytes]]:
    def read(file: BinaryIO) -> Iterator[bytes]:
        while line := file.readline(MAX_LINE_BYTES):
            yield line

    try:
        file = sys.stdin.buffer if str(path) == "-" else path.open("rb")
    except OSError as error:
        raise InvalidInputError(f"{path}: {error.strerror}. Name a file that you may read.") from None
    with file:
        yield read(file)


def _describe(path: Path, found: verification.Verified) -> Iterator[str]:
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

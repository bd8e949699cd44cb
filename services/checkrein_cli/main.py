"""The `checkrein` command. A failure becomes its message and an exit code."""

import gc
import io
import os
import pkgutil
import sys
from collections.abc import Sequence

from checkrein.errors import CheckreinError, ConfigError, UnavailableError
from checkrein_cli.exits import Exit
from checkrein_cli.grammar import build_parser
from checkrein_cli.output.terminal import warn


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # httpx would import its own command line, and with it rich and click wherever those are installed.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]  # None makes that import fail at once.
    gc.set_threshold(100_000)  # A long config or one batch holds far more than the usual 700 objects.
    try:
        options = build_parser().parse_args(arguments)
        # Only the chosen command's module is imported, which keeps every other command quick to start.
        return pkgutil.resolve_name(f"checkrein_cli.{options.handler}")(options) or Exit.OK
    except ConfigError as error:
        warn(*str(error).split("\n"))
        return Exit.FAILED
    except CheckreinError as error:
        warn(str(error))
        return Exit.UNAVAILABLE if isinstance(error, UnavailableError) else Exit.FAILED
    except KeyboardInterrupt:
        return Exit.INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output as it exits, and would report the closed pipe then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.BROKEN_PIPE

"""What the command's exit code tells a script."""

from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    UNAVAILABLE = 3
    NEEDS_ATTENTION = 4
    INTERRUPTED = 130
    BROKEN_PIPE = 141

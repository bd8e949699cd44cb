"""Failures. Each message is one line that gives place, cause and remedy, and holds no secret."""

import difflib
from collections.abc import Iterable

from checkrein.text.cuts import start_of


class CheckreinError(Exception):
    """The base of every exception that Checkrein raises on purpose."""


class ConfigError(CheckreinError):
    """The config file or the environment is wrong. The message has one line per mistake."""


class InvalidInputError(CheckreinError):
    """Data from outside cannot be used as it stands."""


class UnavailableError(CheckreinError):
    """The database, the broker or another service cannot be reached. Trying again later may work."""


class Refusal(CheckreinError):
    """A request is turned down. A state machine returns one, and the API answers with it as a problem document."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(detail)
        self.status, self.code, self.detail = status, code, detail


class ToolError(CheckreinError):
    """Raise this from a Python tool to say that it changed nothing. The model reads the message."""

    def __init__(self, message: str, *, code: str | int = "tool_error") -> None:
        super().__init__(message)
        self.code = str(code)


def not_found(what: str) -> Refusal:
    """One answer for what is absent and what is someone else's, so that ids cannot be probed."""
    return Refusal(404, "not_found", f"There is no such {what} that you may see. Check the id and the token.")


def internal_error() -> Refusal:
    """The cause stays in the log, since it may hold what the caller must not see."""
    return Refusal(500, "internal_error", "The request could not be handled. The server's log says why.")


def summarize(error: BaseException) -> str:
    """Put someone else's exception on one line."""
    first_line = start_of(str(error).strip().partition("\n")[0], 300)
    return f"{type(error).__name__}: {first_line}" if first_line else type(error).__name__


def suggest(word: object, choices: Iterable[str]) -> str:
    """A sentence that helps with a name that is not among `choices`."""
    known = sorted(choices)
    if close := difflib.get_close_matches(str(word).lower(), known, n=1):
        return f'Did you mean "{close[0]}"?'
    return f"Choose from: {', '.join(known[:20])}." if known else "Define it first."

"""What a kind of tool must provide. Checks, retries and records are the gate's job, and the same for all."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable
from typing import Any

from checkrein_executor.messages import Attempt, Outcome

Clock = Callable[[], float]

TOO_LATE = Outcome("retry", "The call could not start before its deadline.", "timeout")


class Runtime(ABC):
    target: object
    """Where calls go. It is part of the tool's version, so it holds no credential that may be rotated."""

    starts_process: bool = False
    """Such tools share a limit on how many run at once."""

    def check(self, arguments: dict[str, Any]) -> None:  # noqa: B027 - Most kinds can carry any arguments.
        """Raise InvalidInputError for arguments that fit the schema, but could not be sent as they are."""

    async def close(self) -> None:  # noqa: B027 - Most kinds keep nothing.
        """End whatever it keeps between calls."""

    @abstractmethod
    def run(self, attempt: Attempt) -> AsyncIterator[Outcome]:
        """Act at most once, and not after the deadline. An outcome that is `still_running` is followed by another."""

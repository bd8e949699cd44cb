"""What every subject shares: pages, problems and times."""

from datetime import UTC, datetime

from msgspec import Struct


class Page[Item](Struct):
    """Part of a list. Pass `next` as `after` to get the rest."""

    items: list[Item]
    next: str | None = None


class Problem(Struct):
    """Why a request was refused (RFC 9457). `type` ends in `code`."""

    type: str
    title: str
    status: int
    code: str
    detail: str


def moment(epoch_seconds: float) -> datetime:
    return datetime.fromtimestamp(epoch_seconds, UTC)

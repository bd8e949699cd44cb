"""Watching a run live. Each record is shown once, even if it arrives after later ones."""

import time
from collections.abc import Callable

from checkrein.client import ApiError, Client
from checkrein.resources import FINAL_STATUSES, AuditRecord, Run

QUICKEST_LOOK_SECONDS = 0.1
SLOWEST_LOOK_SECONDS = 2.0
MAX_LAG_SECONDS = 5.0


def follow(client: Client, run: Run, show: Callable[[list[AuditRecord]], None]) -> Run:
    """Hand new records to `show` until the run has ended or needs attention, and return it as it is then."""
    seen: dict[str, str] = {}

    def look() -> bool:
        news = [record for record in read_timeline(client, run) if record.id not in seen]
        seen.update((record.id, record.type) for record in news)
        show(news)
        return bool(news)

    pause = QUICKEST_LOOK_SECONDS
    while run.status not in (*FINAL_STATUSES, "needs_attention"):
        pause = QUICKEST_LOOK_SECONDS if look() else min(pause * 1.5, SLOWEST_LOOK_SECONDS)
        run = client.wait(run.id, timeout=pause)
    # The record lags behind the run, and each service's part of it on its own.
    deadline = time.monotonic() + MAX_LAG_SECONDS
    while (look() or f"run.{run.status}" not in seen.values()) and time.monotonic() < deadline:
        time.sleep(QUICKEST_LOOK_SECONDS)
    return run


def read_timeline(client: Client, run: Run) -> list[AuditRecord]:
    """The records so far of a run that is known to exist, though audit may not have heard of it yet."""
    try:
        return list(client.iter_timeline(run.id, limit=1000))
    except ApiError as error:
        if error.status == 404:
            return []
        raise

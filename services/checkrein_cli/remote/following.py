"""Watching a run live. Each record is shown once, even if it arrives after later ones."""

import time
from collections.abc import Callable

from checkrein.client import ApiError, Client
from checkrein.resources import RESTING_STATUSES, AuditRecord, Run

QUICKEST_LOOK_SECONDS = 0.1
SLOWEST_LOOK_SECONDS = 2.0
LAST_LOOK_SECONDS = 0.02
MAX_LAG_SECONDS = 5.0


def follow(client: Client, run: Run, show: Callable[[list[AuditRecord]], None]) -> Run:
    """Hand `show` the new records of a run and its sub-agents, until it has ended or needs attention. Returns it."""
    seen: dict[str, tuple[str | None, str]] = {}
    run_ids = {run.id}

    def look() -> bool:
        news = [record for id in run_ids for record in _timeline(client, id) if record.id not in seen]
        seen.update((record.id, (record.run_id, record.type)) for record in news)
        run_ids.update(record.data["child"] for record in news if record.data.get("child"))
        show(sorted(news, key=lambda record: record.time))
        return bool(news)

    pause = QUICKEST_LOOK_SECONDS
    while run.status not in RESTING_STATUSES:
        pause = QUICKEST_LOOK_SECONDS if look() else min(pause * 1.5, SLOWEST_LOOK_SECONDS)
        run = client.wait(run.id, timeout=pause)
    # The record lags behind the run, and each service's part of it on its own.
    deadline = time.monotonic() + MAX_LAG_SECONDS
    while (look() or (run.id, f"run.{run.status}") not in seen.values()) and time.monotonic() < deadline:
        time.sleep(LAST_LOOK_SECONDS)
    return run


def read_timeline(client: Client, run: Run) -> list[AuditRecord]:
    """The records so far of a run that is known to exist, though audit may not have heard of it yet."""
    return _timeline(client, run.id)


def _timeline(client: Client, run_id: str) -> list[AuditRecord]:
    try:
        return list(client.iter_timeline(run_id, limit=1000))
    except ApiError as error:
        if error.status == 404:
            return []
        raise

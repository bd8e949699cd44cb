"""The planner's part in an erasure: it adds the runs and notes that mention the subject, and has them all purged."""

from collections.abc import AsyncIterator
from contextlib import suppress

from checkrein.errors import UnavailableError
from checkrein.kin import Kin
from checkrein.messages import Message, SubjectFound, SubjectSought
from checkrein.redaction.mentions import Mentions
from checkrein.shell.scans import scan
from checkrein.shell.state import Payload
from checkrein.shell.step import Orphaned, Step, decoder, encode
from checkrein.shell.store import Store
from checkrein.shell.tables import PAYLOADS
from checkrein_planner.abilities.memory import Shelf, shelf_of
from checkrein_planner.privacy import retention
from checkrein_planner.state import Search, StoredRun
from checkrein_planner.tables import RUNS, SHELVES, TRANSCRIPTS


class Searched(Message):
    id: str
    run_ids: list[str]
    note_ids: list[str]


def decide(step: Step, message: SubjectSought | Orphaned | Searched) -> None:
    search = step.get(Search, message.id)
    match message:
        case SubjectSought() if search is None:
            step.start(step.add(Search(message.id, message, step.worker)), message)
        case Orphaned(worker=worker) if search and search.worker == worker:
            search.worker = step.worker
            step.start(search, search.sought)
        case Searched() if search and search.sought and search.worker:
            _act(step, search.sought, message)
            search.worker = search.sought = None


async def look(store: Store, sought: SubjectSought) -> AsyncIterator[Searched]:
    """If the database goes away, the next sweep finds the search orphaned and starts it again."""
    with suppress(UnavailableError):
        values = await store.get(Payload, PAYLOADS, sought.id)
        assert values, "the values are kept until the planner has answered"
        mentions, tenant = Mentions(decoder(list[str]).decode(values.value), sought.pseudonyms), sought.tenant
        runs, kin = set(sought.run_ids), Kin()
        async for row in scan(store, RUNS, tenant):
            kept = decoder(StoredRun).decode(row.body)
            kin.add(
                kept.id, parent=next((each.run_id for each in kept.mandate.ancestors), None), continues=kept.continues
            )
            if len(runs) <= sought.max_runs and mentions.occur_in(row.body):
                runs.add(row.id)
        async for row in scan(store, TRANSCRIPTS, tenant):
            if len(runs) <= sought.max_runs and row.run_id not in runs and mentions.occur_in(row.body):
                run = await store.get(StoredRun, RUNS, row.run_id)
                runs |= {run.id} if run and run.subject.tenant == tenant else set()
        runs = kin.with_heirs(runs)
        notes = [
            note.id
            async for row in scan(store, SHELVES, tenant)
            for note in decoder(Shelf).decode(row.body).notes
            if note.run_id in runs or mentions.occur_in(encode([note.user, note.text]))
        ]
        yield Searched(sought.id, sorted(runs), notes)


def _act(step: Step, sought: SubjectSought, searched: Searched) -> None:
    step.prefetch(StoredRun, searched.run_ids)
    kept = {id: run for id in searched.run_ids if (run := step.get(StoredRun, id))}
    if not sought.preview and len(searched.run_ids) <= sought.max_runs:
        step.prefetch(Shelf, {shelf_of(id) for id in searched.note_ids})
        for id in searched.note_ids:
            if shelf := step.get(Shelf, shelf_of(id)):
                shelf.take(id)
        for run in kept.values():
            run.erasures.append(sought.id)
            run.purging = False  # A purge that is under way may end without hearing of this erasure.
            retention.begin_purge(step, run)
    unfinished = [run.id for run in kept.values() if not retention.has_ended(step, run)]
    gone = [id for id in searched.run_ids if id not in kept]
    step.send("audit", SubjectFound(sought.id, searched.run_ids, unfinished, gone, len(searched.note_ids)))

"""The course of an erasure. Audit searches, then the planner does, and nothing is changed before both have.

The planner then has each run purged. Its records are emptied last, when the purge gets here. Some may still be on
their way, in other partitions, so they are looked for again and again, ever more rarely.
"""

from msgspec import Raw

from checkrein.api.requests import NewErasure
from checkrein.api.routes import Caller
from checkrein.messages import Message, Purge, SubjectFound, SubjectSought
from checkrein.resources import SubjectErasure
from checkrein.shell.state import Payload
from checkrein.shell.step import Due, Orphaned, Step, encode
from checkrein.shell.tables import PAYLOADS
from checkrein_audit import dead_letters
from checkrein_audit.subjects.state import StoredErasure

FIRST_PAUSE_SECONDS = 2
LOOKED_AFTER_SECONDS = 7 * 86400


class Requested(Message):
    caller: Caller
    request: NewErasure


class Scanned(Message):
    id: str
    runs: list[str]
    loose_records: list[str]
    dead_letters: list[str]


class Emptied(Message):
    """The records of these runs, and the loose ones, have no content any more."""

    id: str
    runs: list[str]
    records: int


def begin(step: Step, message: Requested) -> SubjectErasure:
    caller, request, id = message.caller, message.request, step.new_id("erasure")
    pseudonyms = [step.redactor.pseudonym(value) for value in request.values]
    erasure = StoredErasure(id, caller.tenant, caller.name, pseudonyms, request.preview, request.max_runs, step.now)
    step.add(Payload(id, caller.tenant, id, Raw(encode(request.values))))
    _note(step, step.add(erasure), "requested", pseudonyms=pseudonyms, preview=request.preview)
    _work(step, erasure)
    return erasure.public()


def hear(step: Step, message: Scanned | SubjectFound | Emptied | Orphaned | Due) -> None:
    if (erasure := step.get(StoredErasure, message.id)) is None:
        return
    match message:
        case Orphaned(worker=worker) if worker == erasure.worker:
            _work(step, erasure)
        case Scanned() if erasure.status == "searching" and erasure.worker:
            erasure.worker, erasure.dead_letters = None, message.dead_letters
            erasure.loose_records = message.loose_records
            terms = erasure.pseudonyms, message.runs, erasure.max_runs, erasure.preview
            step.send("planner", SubjectSought(erasure.id, erasure.tenant, *terms))
        case SubjectFound() if erasure.status == "searching":
            _accept(step, erasure, message)
        case Emptied() if erasure.worker:
            erasure.erased.update(message.runs)
            erasure.purged = [id for id in erasure.purged if id not in message.runs]
            erasure.worker, erasure.loose_records = None, []
            erasure.records += message.records
            step.erases |= message.records > 0
            if not erasure.purged:
                age = max(step.now - erasure.purged_at, FIRST_PAUSE_SECONDS)
                erasure.again_at = step.now + 2 * age if age < LOOKED_AFTER_SECONDS else None
        case Due() if erasure.again_at and erasure.again_at <= step.now:
            erasure.again_at, erasure.purged = None, sorted({*erasure.erased, *erasure.purged})
    _proceed(step, erasure)


def finish_purge(step: Step, purge: Purge) -> None:
    """Payloads go last, since one may hold a record that was too large to travel and had not been read yet."""
    step.purge(PAYLOADS, purge.subject.tenant, purge.subject.run_id)
    for id in purge.erasures:
        if (erasure := step.get(StoredErasure, id)) and purge.subject.run_id not in erasure.erased:
            erasure.purged.append(purge.subject.run_id)
            erasure.purged_at = step.now
            _proceed(step, erasure)


def _accept(step: Step, erasure: StoredErasure, found: SubjectFound) -> None:
    erasure.runs, erasure.unfinished, erasure.notes = found.run_ids, found.unfinished, found.notes
    step.purge(PAYLOADS, erasure.tenant, erasure.id)
    if erasure.preview or len(erasure.runs) > erasure.max_runs:
        erasure.status = "too_many_runs" if len(erasure.runs) > erasure.max_runs else "previewed"
        _note(step, erasure, erasure.status, runs=len(erasure.runs))
        return
    erasure.status, erasure.purged_at = "erasing", step.now
    erasure.purged += found.gone
    for run_id in found.gone:
        step.purge(PAYLOADS, erasure.tenant, run_id)
    dead_letters.discard(step, erasure.dead_letters)


def _proceed(step: Step, erasure: StoredErasure) -> None:
    if erasure.status not in ("erasing", "done") or erasure.worker:
        return
    if erasure.purged or erasure.loose_records:
        _work(step, erasure)
    elif erasure.status == "erasing" and not erasure.remaining():
        erasure.status, step.erases = "done", True
        counts = {"records": erasure.records, "notes": erasure.notes, "dead_letters": len(erasure.dead_letters)}
        _note(step, erasure, "done", runs=erasure.runs, **counts)


def _work(step: Step, erasure: StoredErasure) -> None:
    erasure.worker = step.worker
    step.start(erasure, erasure)


def _note(step: Step, erasure: StoredErasure, what: str, **data: object) -> None:
    step.note(erasure.tenant, erasure.by, f"erasure.{what}", erasure_id=erasure.id, **data)

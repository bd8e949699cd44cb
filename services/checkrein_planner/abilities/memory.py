"""Notes that outlast a run. Each tenant, agent and end user has a shelf, and a run reaches no shelf but its own.

A note keeps the untrusted sources that its writer had read, and marks every run that recalls it with them.
"""

from msgspec import field

from checkrein.api.routes import Caller
from checkrein.config.abilities import Memory
from checkrein.errors import InvalidInputError, Refusal, not_found
from checkrein.expressions.cel import Scope
from checkrein.messages import Handover, Message
from checkrein.resources import Note, moment
from checkrein.shell.state import State
from checkrein.shell.step import Step
from checkrein.values import as_text, digest
from checkrein_planner.abilities.results import decline, give
from checkrein_planner.routing.lexical import Index
from checkrein_planner.state import StoredRun

MAX_NOTES = 200
RECALLED_AT_ONCE = 5


class Shelf(State):
    """It is emptied and never deleted, so that a deletion is fenced against a run that writes at the same time."""

    tenant: str
    agent: str
    written: int = 0
    notes: list[Note] = field(default_factory=list)

    def due_at(self) -> float | None:
        return min((note.expires_at.timestamp() for note in self.notes), default=None)

    def columns(self) -> tuple[str, str]:
        return self.tenant, self.agent

    def find(self, note_id: str) -> Note | None:
        return next((note for note in self.notes if note.id == note_id), None)

    def take(self, note_id: str) -> Note | None:
        note = self.find(note_id)
        self.notes = [each for each in self.notes if each is not note]
        return note

    def drop_expired(self, now: float) -> None:
        self.notes = [note for note in self.notes if note.expires_at.timestamp() > now]


class Forget(Message):
    note_id: str
    caller: Caller


def shelf_id(tenant: str, agent: str, user: str) -> str:
    return f"note_{digest(tenant, agent, user)[:24]}"


def shelf_of(note_id: str) -> str:
    return note_id.partition(".")[0]


def may_see(caller: Caller, shelf: Shelf, note: Note) -> bool:
    return shelf.tenant == caller.tenant and (note.requester == caller.name or caller.oversees())


def remember(step: Step, run: StoredRun, settings: Memory, call: Handover) -> None:
    if (user := _user(step, run, settings, call)) is None:
        return
    shelf = _shelf(step, run, user)
    if len(shelf.notes) >= MAX_NOTES:
        decline(step, run, call.call_id, "memory_full", f"This user has {MAX_NOTES} notes. Delete one first.")
        return
    shelf.written += 1
    note = Note(
        id=f"{shelf.id}.{shelf.written}",
        agent=shelf.agent,
        user=user,
        text=call.arguments["note"],
        untrusted=list(run.untrusted),
        run_id=run.id,
        requester=run.subject.requester,
        created_at=moment(step.now),
        expires_at=moment(step.now + settings.lasts),
    )
    step.add(shelf).notes.append(note)
    give(step, run, call.call_id, {"id": note.id})


def recall(step: Step, run: StoredRun, settings: Memory, call: Handover) -> None:
    """Where no note shares a word with the query, the newest are given."""
    if (user := _user(step, run, settings, call)) is None:
        return
    notes = {note.id: note for note in reversed(_shelf(step, run, user).notes)}
    best = Index({id: note.text for id, note in notes.items()}).best(call.arguments["query"], RECALLED_AT_ONCE)
    found = [notes[id] for id in best or list(notes)[:RECALLED_AT_ONCE]]
    told = [
        {"id": note.id, "note": note.text, "written": note.created_at.date(), "untrusted": bool(note.untrusted)}
        for note in found
    ]
    sources = dict.fromkeys(source for note in found for source in note.untrusted)
    give(step, run, call.call_id, told, untrusted=tuple(sources))


def forget(step: Step, run: StoredRun, settings: Memory | None, call: Handover) -> None:
    """An undo names a note that this run wrote, which may have gone since. The model may name only its user's."""
    note_id = call.arguments["id"]
    if call.undo:
        if shelf := step.get(Shelf, shelf_of(note_id)):
            shelf.take(note_id)
    elif (user := _user(step, run, settings, call)) is None:
        return
    elif _shelf(step, run, user).take(note_id) is None:
        decline(step, run, call.call_id, "not_found", "There is no such note. Use an id that search_memory has given.")
        return
    give(step, run, call.call_id, {"forgotten": True})


def delete(step: Step, message: Forget) -> Note | Refusal:
    caller, shelf = message.caller, step.get(Shelf, shelf_of(message.note_id))
    note = shelf.find(message.note_id) if shelf else None
    if not (shelf and note and may_see(caller, shelf, note)):
        return not_found("note")
    step.note(caller.tenant, caller.name, "memory.deleted", note_id=note.id)
    shelf.take(note.id)
    return note


def expire(step: Step, id: str) -> None:
    if shelf := step.get(Shelf, id):
        shelf.drop_expired(step.now)


def _shelf(step: Step, run: StoredRun, user: str) -> Shelf:
    """One that does not exist yet is stored only if it is added to the step."""
    tenant, agent = run.subject.tenant, run.subject.agent
    shelf = step.get(Shelf, id := shelf_id(tenant, agent, user)) or Shelf(id, tenant, agent)
    shelf.drop_expired(step.now)
    return shelf


def _user(step: Step, run: StoredRun, settings: Memory | None, call: Handover) -> str | None:
    """Whose notes these are. If the run does not say, the call is declined."""
    principal = {"name": run.subject.requester, "tenant": run.subject.tenant, "roles": list(run.mandate.roles)}
    try:
        user = settings and Scope({"context": run.mandate.context, "principal": principal}).value(settings.user)
    except InvalidInputError:
        user = None
    if user is None or user == "":
        decline(step, run, call.call_id, "no_user", "The run's context names no user, so it has no notes.")
        return None
    return as_text(user)

"""A run that continues another starts with a copy of what that one's model saw, so each transcript stands alone."""

from typing import Any

from checkrein.api.requests import MAX_CONTEXT_CHARACTERS
from checkrein.errors import Refusal, not_found
from checkrein.resources import FINAL_STATUSES
from checkrein.shell.store import Store
from checkrein.values import to_json
from checkrein_planner.context.transcript import Transcripts, said
from checkrein_planner.messages import Earlier, Start
from checkrein_planner.state import StoredRun
from checkrein_planner.tables import RUNS


async def take_up(store: Store, start: Start, run_id: str) -> None:
    """Give a start all that it inherits from the run which it continues. Raises Refusal."""
    last, caller = await store.get(StoredRun, RUNS, run_id), start.caller
    if last is None or last.purging or (last.subject.tenant, last.subject.requester) != (caller.tenant, caller.name):
        raise not_found("run")
    if last.mandate.direct or last.mandate.ancestors:
        raise Refusal(422, "not_continuable", "A direct call or a sub-agent's run is no conversation. Start a new one.")
    if last.subject.agent != start.agent:
        raise Refusal(422, "other_agent", f'That conversation is with "{last.subject.agent}". Name that agent.')
    if last.standing.status not in FINAL_STATUSES:
        raise Refusal(409, "run_not_ended", f"That run is {last.standing.status}. Wait for its end, or cancel it.")
    view = await Transcripts(store).read(last.id, last.start, last.entries)
    messages = [*([view.head] if view.head else []), *view.entries]
    if last.standing.status != "completed":
        messages = _closed(messages, last)
    rounds = last.earlier_rounds + last.usage.rounds
    start.context, start.untrusted = _context_after(last, start.context), last.untrusted
    start.sensitive = tuple(last.sensitive)
    conversation, model = last.conversation or last.id, last.first_model()
    start.earlier = Earlier(last.id, conversation, messages, rounds, last.found_tools, last.version, model)


def _context_after(last: StoredRun, context: dict[str, Any]) -> dict[str, Any]:
    """What was vouched for cannot change, or one customer's conversation could be shown to another."""
    for key in sorted(context.keys() & last.mandate.context.keys()):
        if context[key] != last.mandate.context[key]:
            raise Refusal(422, "context_changed", f"context.{key} differs from the earlier run's. Start a new one.")
    if len(to_json(merged := last.mandate.context | context)) > MAX_CONTEXT_CHARACTERS:
        raise Refusal(422, "invalid_request", "The conversation's context has grown too large. Start a new one.")
    return merged


def _closed(messages: list[bytes], last: StoredRun) -> list[bytes]:
    """End with a reply that says how the run ended, so that the roles alternate and no undone effect seems to stand."""
    effects = to_json(last.told_effects())
    note = f"[This run ended as {last.standing.status}. What became of its effects: {effects}]"
    if last.output is not None:
        return [*messages[:-1], said("assistant", f"{last.output}\n\n{note}")]
    return [*messages, said("assistant", note)]

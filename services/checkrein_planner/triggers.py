"""Business events become runs. However often an event comes, each agent acts on it once."""

from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from checkrein.api.requests import NewRun
from checkrein.api.routes import Caller
from checkrein.config.schema import Config, Trigger
from checkrein.errors import InvalidInputError
from checkrein.expressions.cel import Scope
from checkrein.expressions.templates import render
from checkrein.messages import Record
from checkrein.protocols.cloudevents import read_event, read_headers
from checkrein.resources import Cause
from checkrein.traces import span_id_in, trace_id_in
from checkrein.values import as_text, digest
from checkrein_planner.messages import Start


def starts(config: Config, record: Record) -> Iterator[Start]:
    """Yield a start for each trigger that matches, then raise InvalidInputError if any could not judge the event."""
    event = read_event(record)
    scope, failures = Scope({"event": event}), []
    parent = next(filter(trace_id_in, (read_headers(record).get("traceparent"), event.get("traceparent"))), None)
    for trigger in config.triggers:
        try:
            if trigger.topic == record.topic and (trigger.when is None or scope.holds(trigger.when)):
                principal = config.principals[trigger.principal]
                caller = Caller(trigger.principal, principal.tenant, frozenset(principal.roles))
                new, cause = _new_run(trigger, event, scope), _cause(trigger, record, event, scope)
                key = digest("event", caller.tenant, trigger.agent, cause.source, cause.id)
                yield Start(
                    caller,
                    new.agent,
                    new.input,
                    new.context,
                    trace_id_in(parent),
                    key,
                    cause=cause,
                    event_at=record.timestamp_ms / 1000,
                    parent_span=span_id_in(parent),
                    untrusted=(f"the topic {trigger.topic}",) if trigger.untrusted else (),
                )
        except InvalidInputError as error:
            failures.append(f'the trigger for agent "{trigger.agent}" cannot use this event: {error}')
    if failures:
        raise InvalidInputError("; ".join(failures))


def _new_run(trigger: Trigger, event: dict[str, Any], scope: Scope) -> NewRun:
    try:
        task = render(trigger.input, {"event": event})
        return NewRun(agent=trigger.agent, input=task, context=scope.values(trigger.context))
    except ValidationError as error:
        raise InvalidInputError(f"{error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}") from None


def _cause(trigger: Trigger, record: Record, event: dict[str, Any], scope: Scope) -> Cause:
    if "source" in event:
        subject = event.get("subject")
        return Cause(event["source"], event["id"], subject if isinstance(subject, str) else None)
    # The timestamp tells records apart when a topic has been deleted and made again.
    id = scope.value(trigger.id) if trigger.id else f"{record.partition}-{record.offset}-{record.timestamp_ms}"
    if id in (None, ""):
        raise InvalidInputError(f"`{trigger.id}` is empty, so the event could not be told from others")
    return Cause(f"kafka:{record.topic}", as_text(id))


def tenants_of(config: Config, topic: str) -> set[str]:
    return {config.principals[trigger.principal].tenant for trigger in config.triggers if trigger.topic == topic}


def tenant_of(config: Config, topic: str) -> str:
    """Who may see a topic's dead letters. Where tenants share it, a broken record cannot be told to be any one's."""
    tenants = tenants_of(config, topic)
    return tenants.pop() if len(tenants) == 1 else "default"

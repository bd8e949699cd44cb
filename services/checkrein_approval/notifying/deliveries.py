"""The life of a delivery: written with its event, tried until it is taken, stale or given up, and then deleted.

A destination gets an event at least once, and in no promised order.
"""

from dataclasses import dataclass
from typing import Any

from msgspec import Raw

from checkrein.config.destinations import Channel, Destination
from checkrein.config.schema import Config
from checkrein.messages import Message, Subject
from checkrein.protocols.cloudevents import write_event
from checkrein.resources import Approval
from checkrein.shell.step import Due, Event, Step
from checkrein_approval.state import Delivery, StoredApproval

CALLS_TO_DECIDE = frozenset({"requested", "reminded", "escalated"})
MAX_PAUSE_SECONDS = 900
NO_ROOM_PAUSE_SECONDS = 1


@dataclass(slots=True)
class Attempt:
    delivery: Delivery
    approval: Approval
    worker: str
    subject: Subject


@dataclass(slots=True)
class Abandoned:
    """The work of saying so in the log, which a step cannot do."""

    delivery: Delivery
    subject: Subject


class Attempted(Message):
    """Without an `error`, the destination has taken the event."""

    delivery_id: str
    worker: str
    error: str | None = None
    retry_after_seconds: float = 0


def post(step: Step, config: Config, approval: StoredApproval, what: str, event: Event) -> None:
    """Write a delivery for each destination that wants this event."""

    def add(destination: Destination, **address: Any) -> None:
        id, now, give_up_at = step.new_id("delivery"), step.now, step.now + destination.retry_for
        address |= {"tenant": approval.subject.tenant, "run_id": approval.subject.run_id}
        step.add(Delivery(id, approval.id, what, created_at=now, next_at=now, give_up_at=give_up_at, **address))
        # Decided in this batch but after this step, which may yet settle the approval.
        step.send("approval", Due(Delivery, id))

    for name, system in config.approval_systems.items():
        if system.webhook and system.tenant == approval.subject.tenant:
            add(system, section="approval_systems", name=name, cloud_event=_as_on_topic(step, approval, event))
    for name, channel in config.notifications.items():
        if channel.tenant == approval.subject.tenant and what in channel.events and _concerns(channel, approval):
            for recipient in dict.fromkeys(channel.email.to) if channel.email else [None]:
                add(channel, section="notifications", name=name, recipient=recipient)


def attempt(step: Step, delivery_id: str) -> None:
    delivery = step.get(Delivery, delivery_id)
    if delivery is None or delivery.worker or delivery.next_at > step.now:
        return
    approval = step.get(StoredApproval, delivery.approval_id)
    if approval is None or _is_stale(delivery, approval, step.now):
        step.delete(Delivery, delivery.id)
    elif delivery.failures and delivery.give_up_at <= step.now:
        _abandon(step, delivery, approval)
    elif step.has_room:
        delivery.worker = step.worker
        step.start(delivery, Attempt(delivery, approval.public(), step.worker, approval.subject))
    else:
        delivery.next_at = step.now + NO_ROOM_PAUSE_SECONDS


def conclude(step: Step, attempted: Attempted) -> None:
    delivery = step.get(Delivery, attempted.delivery_id)
    if delivery and attempted.error is None:
        step.delete(Delivery, delivery.id)
    elif delivery and delivery.worker == attempted.worker:
        delivery.worker, delivery.error = None, attempted.error
        delivery.failures += 1
        delivery.next_at = min(_retry_at(step, delivery, attempted.retry_after_seconds), delivery.give_up_at)


def _retry_at(step: Step, delivery: Delivery, retry_after_seconds: float) -> float:
    """Pauses keep growing with the outage, or a backlog's own retries would keep a rate limit exceeded."""
    pause_seconds = min((step.now - delivery.created_at) / 4, MAX_PAUSE_SECONDS)
    return max(step.backoff(delivery.failures), step.now + pause_seconds, step.now + retry_after_seconds)


def _as_on_topic(step: Step, approval: StoredApproval, event: Event) -> Raw:
    source, run_id = "/checkrein/approval", approval.subject.run_id
    return Raw(
        write_event(
            id=event.id, source=source, type=event.type, subject=run_id, time=step.now, data=event.data, url=event.url
        )
    )


def _concerns(channel: Channel, approval: StoredApproval) -> bool:
    demand = approval.request.demand
    if not channel.roles:
        return True
    if demand.level == "confirm":
        return "requester" in channel.roles
    roles = set(channel.roles) - {"requester"}
    return bool(roles) and any(approval.counts(roles, panel) for panel in demand.panels)


def _is_stale(delivery: Delivery, approval: StoredApproval, now: float) -> bool:
    """Nobody is called to decide what is settled, and reminders do not pile up. Systems get every other event."""
    is_over = approval.status != "pending" or approval.request.expires_at <= now
    if delivery.event == "reminded":
        return is_over or delivery.created_at + (approval.request.remind_seconds or 0) <= now
    return is_over and delivery.section == "notifications" and delivery.event in CALLS_TO_DECIDE


def _abandon(step: Step, delivery: Delivery, approval: StoredApproval) -> None:
    step.record(
        approval,
        "delivery.abandoned",
        approval_id=approval.id,
        event=delivery.event,
        destination=delivery.destination,
        recipient=delivery.recipient,
        attempts=delivery.failures,
        error=delivery.error,
    )
    step.delete(Delivery, delivery.id)
    step.start(delivery, Abandoned(delivery, approval.subject))

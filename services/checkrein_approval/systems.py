"""Decisions from approval systems, signed as Standard Webhooks.

The signature's age is not checked, since a topic may lag. A replay gains nothing: a decision names one approval and
its digest, and that approval hears it once.
"""

import hmac

from pydantic import ValidationError
from standardwebhooks import Webhook

from checkrein.api.requests import SignedDecision
from checkrein.api.routes import Caller
from checkrein.config.destinations import ApprovalSystem
from checkrein.config.schema import Config
from checkrein.errors import InvalidInputError
from checkrein.messages import DECISION_TYPE, Record
from checkrein.protocols.cloudevents import read_event, read_headers
from checkrein.resources import moment
from checkrein.values import digest
from checkrein_approval.votes import Voted, person


class UnsignedError(InvalidInputError):
    """No configured system has signed this."""


def read_decision(config: Config, record: Record) -> Voted:
    """Raises InvalidInputError unless a configured system has signed a well-formed decision."""
    name = _signer(config, record)
    event = read_event(record)
    if event.get("type") != DECISION_TYPE:
        raise InvalidInputError(f"a decision is a CloudEvent of type {DECISION_TYPE}")
    try:
        decision = SignedDecision.model_validate(event.get("data"))
    except ValidationError as error:
        mistake = error.errors()[0]
        raise InvalidInputError(f"{'.'.join(map(str, ('data', *mistake['loc'])))}: {mistake['msg']}") from None
    system = config.approval_systems[name]
    roles = _vouched_roles(config, system, decision.approver)
    voter = Caller(decision.approver, system.tenant, roles, signed_in=decision.approver not in config.principals)
    return Voted(
        decision.approval_id, voter, decision, name, digest(name, read_headers(record)["webhook-id"], record.value)[:24]
    )


def _vouched_roles(config: Config, system: ApprovalSystem, approver: str) -> frozenset[str]:
    """A principal of the config keeps at most their own roles. Anyone else exists only where OIDC does."""
    if principal := config.principals.get(approver):
        return frozenset(system.roles).intersection(principal.roles if principal.tenant == system.tenant else ())
    is_respelt = any(person(name) == person(approver) for name in config.principals)
    return frozenset(system.roles if config.oidc and not is_respelt else ())


def _signer(config: Config, record: Record) -> str:
    headers = read_headers(record)
    try:
        message_id, signed_at = headers["webhook-id"], moment(int(headers["webhook-timestamp"]))
        signatures = headers["webhook-signature"].encode().split()
    except KeyError, ValueError, OverflowError, OSError:
        raise UnsignedError("a decision needs webhook-id, webhook-timestamp and webhook-signature headers") from None
    for name, system in config.approval_systems.items():
        expected = Webhook(system.secret.get_secret_value()).sign(message_id, signed_at, record.value or b"").encode()
        if any(hmac.compare_digest(expected, signature) for signature in signatures):
            return name
    raise UnsignedError("the signature is not from any of approval_systems. Check the secret")

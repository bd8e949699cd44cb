"""Decisions from approval systems, signed as Standard Webhooks.

The signature's age is not checked, since a topic may lag. A replay gains nothing: a decision names one approval and
its digest, and an approval is settled once.
"""

import hmac

from pydantic import ValidationError
from standardwebhooks import Webhook

from checkrein.api.requests import Ballot, Id
from checkrein.api.routes import Caller
from checkrein.cloudevents import read_event, read_headers
from checkrein.config.schema import Config
from checkrein.errors import InvalidInputError
from checkrein.messages import Record
from checkrein.resources import moment
from checkrein_approval.machine import Voted

DECISION_TYPE = "checkrein.approval.decision"


class _Decision(Ballot):
    approval_id: Id
    approver: str


def read_decision(config: Config, record: Record) -> Voted:
    """Raises InvalidInputError unless a configured system has signed a well-formed decision."""
    name = _signer(config, record)
    event = read_event(record)
    if event.get("type") != DECISION_TYPE:
        raise InvalidInputError(f"a decision is a CloudEvent of type {DECISION_TYPE}")
    try:
        decision = _Decision.model_validate(event.get("data"))
    except ValidationError as error:
        mistake = error.errors()[0]
        raise InvalidInputError(f"{'.'.join(map(str, ('data', *mistake['loc'])))}: {mistake['msg']}") from None
    system, principal = config.approval_systems[name], config.principals.get(decision.approver)
    roles = set(system.roles) & set(principal.roles) if principal and principal.tenant == system.tenant else ()
    return Voted(decision.approval_id, Caller(decision.approver, system.tenant, frozenset(roles)), decision, name)


def _signer(config: Config, record: Record) -> str:
    headers = read_headers(record)
    try:
        message_id, signed_at = headers["webhook-id"], moment(int(headers["webhook-timestamp"]))
        signatures = headers["webhook-signature"].encode().split()
    except (KeyError, ValueError, OverflowError, OSError):
        raise InvalidInputError(
            "a decision needs webhook-id, webhook-timestamp and webhook-signature headers"
        ) from None
    for name, system in config.approval_systems.items():
        expected = Webhook(system.secret.get_secret_value()).sign(message_id, signed_at, record.value or b"").encode()
        if any(hmac.compare_digest(expected, signature) for signature in signatures):
            return name
    raise InvalidInputError("the signature is not from any of approval_systems. Check the secret")

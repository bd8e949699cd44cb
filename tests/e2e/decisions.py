"""Decisions as an approval system signs them. The same bytes go over HTTP or on the topic."""

import base64
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from standardwebhooks import Webhook

from tests.e2e.topics import cloud_event


@dataclass(frozen=True)
class Signed:
    value: bytes
    headers: dict

    def post(self, api):
        return api.post("/v1/decisions", content=self.value, headers=self.headers)

    def publish(self, topics):
        """All go to one partition, so they are read in the order of sending."""
        headers = [(name, text.encode()) for name, text in self.headers.items()]
        return topics.send("checkrein.decisions", self.value, headers, key=b"desk")


def new_secret():
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


def signed(secret, approval, approver, decision="approve", age=timedelta(), **fields):
    message_id, signed_at = secrets.token_hex(8), datetime.now(UTC) - age
    data = {"approval_id": approval["id"], "approver": approver, "decision": decision, "digest": approval["digest"]}
    value = cloud_event(message_id, data | fields, type="checkrein.approval.decision", source="/desk")
    headers = {
        "content-type": "application/cloudevents+json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(signed_at.timestamp())),
        "webhook-signature": Webhook(secret).sign(message_id, signed_at, value.decode()),
    }
    return Signed(value, headers)

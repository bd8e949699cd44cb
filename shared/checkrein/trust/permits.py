"""Permits: what was approved is what runs. Approval signs them, and the executor believes nothing else."""

from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from msgspec.structs import replace

from checkrein.messages import Permit, Subject
from checkrein.values import digest

# Time enough to ride out an outage between the decision and the call, and no more.
PERMIT_SECONDS = 3600


def call_digest(subject: Subject, call_id: str, tool: str, version: str, arguments: dict[str, Any]) -> str:
    """Stands for one call with everything that an approver relies on, who asked for it included."""
    return digest(subject, call_id, tool, version, arguments)


def sign_permit(permit: Permit, key: Ed25519PrivateKey) -> Permit:
    return replace(permit, signature=key.sign(_signed_part(permit)))


def is_genuine(permit: Permit, key: Ed25519PublicKey) -> bool:
    try:
        key.verify(permit.signature, _signed_part(permit))
    except InvalidSignature:
        return False
    return True


def _signed_part(permit: Permit) -> bytes:
    return digest("checkrein.permit.1", permit.digest, permit.demand, permit.expires_at).encode()

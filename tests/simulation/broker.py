"""Stands in for Kafka, and promises less: a record arrives at least once, at any replica and in any order."""

import asyncio

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec.structs import replace

from checkrein.messages import ApprovalSettled, Permit, Record, inbox_topic
from checkrein.settings import SERVICES
from checkrein.shell.step import decoder, encode
from checkrein.trust.permits import PERMIT_SECONDS, sign_permit
from tests.simulation.loop import PROCESS, now

_READERS = {inbox_topic(service): service for service in SERVICES}
_WRONG_KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))


class Broker:
    def __init__(self, world):
        self._world = world
        self._offset = 0
        self._permits = []

    async def publish(self, letters):
        await asyncio.sleep(0.002)
        for letter in letters:
            self._take(letter)

    def _take(self, letter):
        if service := _READERS.get(letter.topic):
            value = bytes(letter.value)
            self._append(service, value)
            if b'"signature"' in value and service == "executor":
                self._replay(value)
        PROCESS.get().risk_crash("after publishing")

    def forge_permit(self, approval):
        """Answer for the approval service: with a stranger's signature, or with another call's genuine permit."""
        world, request = self._world, approval.request
        if not world.faults.strikes("permit is forged", request.call_id):
            return
        permit = Permit(approval.digest, request.demand, now() + PERMIT_SECONDS)
        stolen = self._permits[-1:]
        relabelled = [replace(each, digest=approval.digest) for each in stolen]
        forged = world.dice.choice([permit, sign_permit(permit, _WRONG_KEY), *stolen, *relabelled])
        settled = ApprovalSettled(approval.subject, approval.id, request.call_id, "approved", permit=forged)
        self._append("executor", encode(settled))

    def deliver(self, service, record, *, after):
        if after:
            self._world.later(after, self._hand_over, service, record)
        else:
            self._hand_over(service, record)

    def _replay(self, value):
        world, settled = self._world, decoder(ApprovalSettled).decode(value)
        if settled.permit:
            self._permits.append(settled.permit)
            if world.faults.strikes("permit is replayed", settled.call_id):
                for _ in range(3):
                    world.later(world.faults.delay(), self._append, "executor", value)

    def _append(self, service, value):
        faults, self._offset = self._world.faults, self._offset + 1
        record = Record(inbox_topic(service), 0, self._offset, int(now() * 1000), [], value)
        label = f"{value[12 : value.index(b'.')].decode()} for {service}"
        # Audit gets most of the records, and would otherwise get most of the faults.
        exposed = service != "audit" or self._offset % 8 == 0
        after = faults.delay() if exposed and faults.strikes("message is delayed", label) else 0
        self.deliver(service, record, after=after)
        if exposed and faults.strikes("message is duplicated", label):
            self.deliver(service, record, after=self._world.dice.choice((after, faults.delay())))

    def _hand_over(self, service, record):
        if process := self._world.pick(service):
            process.fetch(service, record)
        else:
            self.deliver(service, record, after=0.5)

"""Turn approvals into tickets, and answers into signed decisions, using only Checkrein's public topics.

Each side is acknowledged only once the other has the message, and both ignore a repeat. So it can stop at any moment.
"""

import argparse
import asyncio
import json
import logging
import os
import sys
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import httpx
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.errors import KafkaError
from standardwebhooks import Webhook

ENDINGS = {"approved", "rejected", "expired", "withdrawn", "superseded"}
POLL_MS = 250


async def update_ticket(tickets: httpx.AsyncClient, event: dict[str, Any], tenant: str) -> None:
    """Each event holds the whole approval, so whichever comes first opens the ticket."""
    if "dataref" in event:
        print(f"{event['dataref']} is too large for the topic. Decide on it with the checkrein command.", flush=True)
        return
    approval, what = event["data"], event["type"].removeprefix("checkrein.approval.")
    if approval.get("tenant") != tenant:
        return
    path, title = f"/tickets/{approval['id']}", f"Approve {approval['tool']}?"
    (await tickets.put(path, json={"title": title, "details": approval})).raise_for_status()
    if what in ENDINGS:
        (await tickets.patch(path, json={"status": what})).raise_for_status()
    elif what == "decision_refused":
        (await tickets.patch(path, json={"note": approval["refusal"]["detail"]})).raise_for_status()


async def send_decision(producer: AIOKafkaProducer, signer: Webhook, answer_id: str, answer: dict[str, Any]) -> None:
    """The digest is the ticket's own, so the decision is about what its reader saw."""
    data = {
        "approval_id": answer["details"]["id"],
        "digest": answer["details"]["digest"],
        "approver": answer["person"],
        "decision": answer["decision"],
        "comment": answer["comment"],
    }
    event = {"specversion": "1.0", "id": answer_id, "source": "/tickets", "type": "checkrein.approval.decision"}
    body, now = json.dumps({**event, "data": data}).encode(), datetime.now(UTC)
    headers = [
        ("content-type", b"application/cloudevents+json"),
        ("webhook-id", answer_id.encode()),
        ("webhook-timestamp", str(int(now.timestamp())).encode()),
        ("webhook-signature", signer.sign(answer_id, now, body).encode()),
    ]
    await producer.send_and_wait("checkrein.decisions", body, key=data["approval_id"].encode(), headers=headers)


async def bridge(bootstrap: str, tickets_url: str, key: str, signer: Webhook, tenant: str) -> None:
    consumer = AIOKafkaConsumer(
        "checkrein.approvals",
        bootstrap_servers=bootstrap,
        group_id=f"tickets.{tenant}",
        auto_offset_reset="earliest",
        enable_auto_commit=False,
    )
    producer = AIOKafkaProducer(bootstrap_servers=bootstrap, enable_idempotence=True)
    tickets = httpx.AsyncClient(base_url=tickets_url, headers={"X-Api-Key": key}, trust_env=False)
    try:
        await consumer.start()
        await producer.start()
        while True:
            for partition, records in (await consumer.getmany(timeout_ms=POLL_MS, max_records=100)).items():
                for record in records:
                    await update_ticket(tickets, json.loads(record.value), tenant)
                await consumer.commit({partition: records[-1].offset + 1})
            for answer_id, answer in (await tickets.get("/answers")).raise_for_status().json().items():
                await send_decision(producer, signer, answer_id, answer)
                (await tickets.delete(f"/answers/{answer_id}")).raise_for_status()
    finally:
        await asyncio.gather(consumer.stop(), producer.stop(), tickets.aclose())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m examples.tickets.bridge", description=__doc__)
    parser.add_argument("--kafka", required=True, metavar="HOST:PORT")
    parser.add_argument("--tickets", required=True, metavar="URL")
    parser.add_argument("--tenant", default="default", help="default: %(default)s")
    options = parser.parse_args()
    key, secret = os.environ.get("TICKETS_KEY"), os.environ.get("TICKETS_SECRET")
    if not (key and secret):
        sys.exit("Set TICKETS_KEY to the ticket system's key, and TICKETS_SECRET to its secret in approval_systems.")
    logging.disable()  # aiokafka logs each failed attempt, and the last one is reported below.
    try:
        with suppress(KeyboardInterrupt):
            asyncio.run(bridge(options.kafka, options.tickets, key, Webhook(secret), options.tenant))
    except (KafkaError, httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        cause = str(error).partition("\n")[0] or type(error).__name__
        sys.exit(f"The bridge stopped: {cause}. Check --kafka, --tickets and both variables, and start it again.")


if __name__ == "__main__":
    main()

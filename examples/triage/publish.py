"""Publish a support ticket on Kafka, as a help desk would: plain JSON, with nothing of Checkrein's."""

import argparse
import asyncio
import json
import logging
import sys

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError

TOPIC = "support.tickets"
TIMEOUT_MS = 10_000


async def publish(bootstrap: str, ticket_id: str, text: str) -> None:
    producer = AIOKafkaProducer(bootstrap_servers=bootstrap, request_timeout_ms=TIMEOUT_MS)
    try:
        await producer.start()
        await producer.send_and_wait(TOPIC, json.dumps({"id": ticket_id, "text": text}).encode())
    finally:
        await producer.stop()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m examples.triage.publish", description=__doc__)
    parser.add_argument("ticket_id")
    parser.add_argument("text")
    parser.add_argument("--kafka", required=True, metavar="HOST:PORT")
    options = parser.parse_args()
    logging.disable()  # aiokafka logs each failed attempt, and the last one is reported below.
    try:
        asyncio.run(publish(options.kafka, options.ticket_id, options.text))
    except (KafkaError, ValueError) as error:
        sys.exit(f"Nothing was published: {error}. Check --kafka, and that the topic {TOPIC} exists.")
    print(f"Published the ticket {options.ticket_id} on {TOPIC}.")


if __name__ == "__main__":
    main()

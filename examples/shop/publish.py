"""Publish a return on Kafka, as the shop's own system would: one CloudEvent, with nothing of Checkrein's."""

import argparse
import asyncio
import json
import logging
import os
import sys
from uuid import uuid4

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError

TOPIC = "shop.returns"
TIMEOUT_MS = 10_000


async def publish(bootstrap: str, event_id: str, order_id: str, amount: float) -> None:
    data = {"order_id": order_id, "amount": amount}
    event = {"specversion": "1.0", "type": "shop.order.returned", "source": "/shop", "id": event_id, "data": data}
    login = {}
    if password := os.environ.get("SHOP_KAFKA_PASSWORD"):  # The broker of docker-compose.yml wants a login.
        login = {"security_protocol": "SASL_PLAINTEXT", "sasl_plain_username": "shop", "sasl_plain_password": password}
    producer = AIOKafkaProducer(bootstrap_servers=bootstrap, request_timeout_ms=TIMEOUT_MS, **login)
    try:
        await producer.start()
        headers = [("content-type", b"application/cloudevents+json")]
        await producer.send_and_wait(TOPIC, json.dumps(event, allow_nan=False).encode(), headers=headers)
    finally:
        await producer.stop()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m examples.shop.publish", description=__doc__)
    parser.add_argument("order_id")
    parser.add_argument("amount", type=float)
    parser.add_argument("--kafka", required=True, metavar="HOST:PORT")
    parser.add_argument("--id", default=str(uuid4()), help="the event's id; one that was used before starts no run")
    options = parser.parse_args()
    logging.disable()  # aiokafka logs each failed attempt, and the last one is reported below.
    try:
        asyncio.run(publish(options.kafka, options.id, options.order_id, options.amount))
    except (KafkaError, ValueError) as error:
        sys.exit(f"Nothing was published: {error}. Check the amount, --kafka, and that the topic {TOPIC} exists.")
    print(f"Published the event {options.id} on {TOPIC}.")


if __name__ == "__main__":
    main()

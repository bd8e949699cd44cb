"""Run the shop example as five processes on Kafka and PostgreSQL, until Ctrl-C."""

import argparse
import asyncio
import os
import secrets
import signal
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import for_code

from deploy.local import Kafka, LocalError, Platform, Postgres, free_port
from deploy.local.platform import CHECKREIN

CONFIG = Path(__file__).parents[2] / "examples/shop/checkrein.yaml"
TOPIC = "shop.returns"
SECRETS = ("SHOP_TOKEN", "MARIA_TOKEN", "OPS_TOKEN", "SHOP_KEY")

USAGE = """
Checkrein   {url}
Kafka       {kafka} (events on {topic} start runs)
PostgreSQL  {database_url}
Logs        {folder}

In another terminal:
  export CHECKREIN_URL={url}
  CHECKREIN_TOKEN={SHOP_TOKEN} {checkrein} run support "Refund 42.5 for order A1001."
  CHECKREIN_TOKEN={MARIA_TOKEN} {checkrein} approvals
  CHECKREIN_TOKEN={OPS_TOKEN} {checkrein} runs

Ctrl-C stops everything and discards the database."""


async def create_topic(bootstrap: str) -> None:
    admin = AIOKafkaAdminClient(bootstrap_servers=bootstrap)
    await admin.start()
    try:
        response = await admin.create_topics([NewTopic(TOPIC, num_partitions=1, replication_factor=1)])
    finally:
        await admin.close()
    if code := response.topic_errors[0][1]:
        raise LocalError(f"Kafka refused to create {TOPIC}: {for_code(code).__name__}")


def serve(port: int) -> None:
    folder = Path(mkdtemp(prefix="checkrein-stack-"))
    env = {name: secrets.token_hex(16) for name in SECRETS}
    env["SHOP_URL"] = f"http://127.0.0.1:{free_port()}"
    with Kafka(folder / "kafka") as kafka, Postgres(folder) as postgres:
        asyncio.run(create_topic(kafka.bootstrap))
        database_url = postgres.create_database("checkrein")
        with Platform(CONFIG, folder, env, kafka.bootstrap, database_url, port=port) as platform:
            addresses = {"url": platform.url, "kafka": kafka.bootstrap, "database_url": database_url}
            print(USAGE.format(topic=TOPIC, folder=folder, checkrein=CHECKREIN, **addresses, **env), flush=True)
            signal.pause()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m deploy.local", description=__doc__)
    parser.add_argument("--port", type=int, default=8080, help="the gateway's port (default: %(default)s)")
    port = parser.parse_args().port
    if not (os.environ.get("LLM_BASE_URL") and os.environ.get("LLM_MODEL")):
        sys.exit("No model is configured. Set LLM_BASE_URL and LLM_MODEL, and LLM_API_KEY if the server needs one.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            serve(port)
    except LocalError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()

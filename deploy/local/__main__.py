"""Run the shop's API, and Checkrein as five processes on Kafka and PostgreSQL, until Ctrl-C."""

import argparse
import asyncio
import secrets
import shlex
import signal
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import for_code

from checkrein import CheckreinError
from deploy.local import Kafka, LocalError, Platform, Postgres
from deploy.local.platform import CHECKREIN
from examples.demo.models import Model, configured_or_replayed
from examples.demo.scenes import SHOP
from examples.serving import in_background
from examples.shop.publish import TOPIC

ROOT = Path(__file__).parents[2]
SECRETS = ("SHOP_TOKEN", "MARIA_TOKEN", "OPS_TOKEN", "SHOP_KEY")

USAGE = """
Checkrein   {url}
Kafka       {kafka} (events on {topic} start runs)
PostgreSQL  {database_url}
Shop        {SHOP_URL}
Logs        {folder}

{notice}

In another terminal, publish a return and see the refund that waits:
  cd {root} && export PATH={bin}:"$PATH" CHECKREIN_URL={url}
  export SHOP_TOKEN={SHOP_TOKEN} MARIA_TOKEN={MARIA_TOKEN}
  export OPS_TOKEN={OPS_TOKEN} SHOP_KEY={SHOP_KEY}
  python -m examples.shop.publish A1001 42.5 --kafka {kafka}
  checkrein approvals --as maria

Then approve it with the id that is shown, and look at the run and at the shop:
  checkrein approve ID --as maria
  checkrein runs --as ops
  curl -s -H "X-Api-Key: $SHOP_KEY" {SHOP_URL}/refunds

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


def serve(port: int, model: Model) -> None:
    folder = Path(mkdtemp(prefix="checkrein-stack-"))
    env = {name: secrets.token_hex(16) for name in SECRETS}
    shop = SHOP.application(env["SHOP_KEY"])
    with in_background(shop) as shop_url, Kafka(folder / "kafka") as kafka, Postgres(folder) as postgres:
        env |= {"SHOP_URL": shop_url, **model.env}
        asyncio.run(create_topic(kafka.bootstrap))
        database_url = postgres.create_database("checkrein")
        with Platform(SHOP.config, folder, env, kafka.bootstrap, database_url, port=port) as platform:
            addresses = {"url": platform.url, "kafka": kafka.bootstrap, "database_url": database_url}
            paths = {"folder": folder, "root": shlex.quote(str(ROOT)), "bin": shlex.quote(str(CHECKREIN.parent))}
            print(USAGE.format(topic=TOPIC, notice=model.notice, **addresses, **paths, **env), flush=True)
            signal.pause()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m deploy.local", description=__doc__)
    parser.add_argument("--port", type=int, default=8080, help="the gateway's port (default: %(default)s)")
    port = parser.parse_args().port
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt), configured_or_replayed() as model:
            serve(port, model)
    except (CheckreinError, LocalError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()

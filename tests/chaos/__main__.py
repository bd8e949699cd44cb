"""Kill and freeze real services, brokers and the database under load, and check the promises at the target."""

import argparse
import asyncio
import json
import logging
import secrets
import shutil
import sys
from collections import Counter
from pathlib import Path
from random import Random
from tempfile import mkdtemp

from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from deploy.local import Kafka, LocalError, Platform, Postgres
from tests.chaos.faults import BROKERS, REPLICAS, plan_faults
from tests.chaos.judge import judge, unknown_outcomes
from tests.chaos.orders import plan_orders
from tests.chaos.people import SETTLE_SECONDS, TOPIC
from tests.chaos.trial import hold_trial
from tests.world import Reply, World

CONFIG = Path(__file__).with_name("checkrein.yaml")
# The target acts at once and answers late, so that a fault finds writes in flight.
ANSWER_SECONDS = 0.5
CUT_OFF = Reply(hang_up=True, applies=False)
BREACHES_SHOWN = 5


async def create_topic(bootstrap):
    admin = AIOKafkaAdminClient(bootstrap_servers=bootstrap)
    await admin.start()
    try:
        await admin.create_topics([NewTopic(TOPIC, num_partitions=6, replication_factor=BROKERS)])
    finally:
        await admin.close()


def gather_evidence(orders, faults, folder):
    with World(ANSWER_SECONDS) as world, Kafka(folder / "kafka", BROKERS) as kafka, Postgres(folder) as postgres:
        asyncio.run(create_topic(kafka.bootstrap))
        for order_id, tool in ((order.id, tool) for order in orders if order.cut_off for tool in order.writes):
            world.plan(order_id, tool, CUT_OFF)
        env = {"WORLD_URL": world.url, "SETTLE_SECONDS": str(SETTLE_SECONDS)}
        with Platform(CONFIG, folder, env, kafka.bootstrap, postgres.create_database("chaos"), REPLICAS) as platform:
            return asyncio.run(hold_trial(orders, faults, world, platform, kafka, postgres))


def report(faults, evidence, breaches):
    print_counts("Faults", Counter(fault.kind for fault in faults))
    print_counts("Runs", Counter(run["status"] for run in evidence.runs))
    print_counts("Writes that took effect", sum(evidence.writes.values(), Counter()))
    print_counts("Unknown outcomes", unknown_outcomes(evidence))
    print(f"\nBreaches: {sum(map(len, breaches.values()))}")
    for check, found in breaches.items():
        print(f"{len(found):7}  {check}", *found[:BREACHES_SHOWN], sep="\n           ")


def print_counts(title, counts):
    print(f"\n{title}: {counts.total()}", *(f"{count:7}  {name}" for name, count in sorted(counts.items())), sep="\n")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--runs", type=int, default=2000, help="default: %(default)s")
    parser.add_argument("--faults", type=int, default=50, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="fixes the orders and the faults")
    options = parser.parse_args()
    if options.runs < 1 or options.faults < 0:
        parser.error("--runs must be 1 or more, and --faults 0 or more")
    orders, faults = plan_orders(options.runs, Random(options.seed)), plan_faults(options.faults, Random(options.seed))
    folder = Path(mkdtemp(prefix="checkrein-chaos-"))
    print(f"Seed {options.seed}: {len(orders)} runs and {len(faults)} faults. Logs: {folder}", flush=True)
    logging.basicConfig(filename=folder / "load.log")

    try:
        evidence = gather_evidence(orders, faults, folder)
    except LocalError as error:
        sys.exit(str(error))
    breaches = judge(evidence)
    report(faults, evidence, breaches)
    if any(breaches.values()):
        kept = {"breaches": breaches, "runs": evidence.runs, "timelines": evidence.timelines}
        (folder / "evidence.json").write_text(json.dumps(kept, indent=1))
        sys.exit(f"\nA promise was broken. The logs and evidence.json are in {folder}")
    shutil.rmtree(folder)
    print("\nEvery promise held.")


if __name__ == "__main__":
    main()

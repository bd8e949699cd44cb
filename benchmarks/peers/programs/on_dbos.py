"""The job as a DBOS workflow behind a small server. Each call is a step, and an approval is a message."""

import os
import sys
from functools import partial

import door
import refund
import uvloop
from dbos import DBOS, SetWorkflowID
from refund import Json

APPROVAL_SECONDS = 86400

think = DBOS.step()(refund.ask_model)
notify = DBOS.step()(refund.notify_approver)


@DBOS.step()
async def act(function: Json) -> str:
    return await refund.call_tool(function, f"{DBOS.workflow_id}.{DBOS.step_id}")


async def is_approved(task: str) -> bool:
    await notify(task, DBOS.workflow_id)
    return bool(await DBOS.recv_async("decision", timeout_seconds=APPROVAL_SECONDS))


@DBOS.workflow()
async def run(task: str, reviewed: bool) -> str:
    return await refund.converse(task, think, act, partial(is_approved, task) if reviewed else None)


async def start(key: str, task: str, reviewed: bool) -> str:
    with SetWorkflowID(key):
        return str(await run(task, reviewed))


async def decide(key: str, is_approved: bool) -> None:
    await DBOS.send_async(key, is_approved, "decision")


async def serve(port: int) -> None:
    DBOS(
        config={
            "name": "returns",
            "system_database_url": os.environ["DATABASE_URL"],
            "executor_id": f"worker-{port}",
            "enable_otlp": False,
            "log_level": "WARNING",
            # Each of these three is faster on two cores than its default.
            "sys_db_pool_size": 20,
            "max_executor_threads": 4,
            "notification_coalesce_sec": 0.001,
        }
    )
    DBOS.launch()
    await door.serve(port, start, decide)


if __name__ == "__main__":
    uvloop.run(serve(int(sys.argv[1])))

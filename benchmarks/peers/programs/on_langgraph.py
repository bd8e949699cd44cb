"""The job as a graph behind a small server. Each node's checkpoint is synced, and an approval is an interrupt."""

import asyncio
import operator
import os
import sys
from typing import Annotated, TypedDict

import door
import refund
import uvloop
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.config import get_config
from langgraph.graph import END, StateGraph
from langgraph.types import Command, interrupt
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool
from refund import Json

CONNECTIONS = 8


class Conversation(TypedDict):
    messages: Annotated[list[Json], operator.add]
    reviewed: bool


async def think(state: Conversation) -> Json:
    return {"messages": [await refund.ask_model(state["messages"])]}


async def act(state: Conversation) -> Json:
    async def call_tool(function: Json) -> str:
        return await refund.call_tool(function, f"{get_config()['configurable']['thread_id']}.{len(state['messages'])}")

    async def is_approved() -> bool:
        return bool(interrupt("refund"))

    return {
        "messages": await refund.results(state["messages"][-1], call_tool, is_approved if state["reviewed"] else None)
    }


async def after_thinking(state: Conversation) -> str:
    return "act" if state["messages"][-1].get("tool_calls") else str(END)


async def serve(port: int) -> None:
    settings = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
    pool = AsyncConnectionPool(os.environ["DATABASE_URL"], min_size=CONNECTIONS, kwargs=settings, open=False)
    await pool.open(wait=True)
    await (saver := AsyncPostgresSaver(pool)).setup()
    plan = StateGraph(Conversation).add_node(think).add_node(act).set_entry_point("think")
    graph = plan.add_conditional_edges("think", after_thinking).add_edge("act", "think").compile(saver)
    decisions: dict[str, asyncio.Future[bool]] = {}

    async def start(key: str, task: str, reviewed: bool) -> str:
        thread = {"configurable": {"thread_id": key}}
        state = await graph.ainvoke({"messages": refund.opening(task), "reviewed": reviewed}, thread, durability="sync")
        if "__interrupt__" in state:
            decision = decisions[key] = asyncio.get_running_loop().create_future()
            await refund.notify_approver(task, key)
            state = await graph.ainvoke(Command(resume=await decision), thread, durability="sync")
        return str(state["messages"][-1]["content"])

    async def decide(key: str, is_approved: bool) -> None:
        decisions.pop(key).set_result(is_approved)

    await door.serve(port, start, decide)


if __name__ == "__main__":
    uvloop.run(serve(int(sys.argv[1])))

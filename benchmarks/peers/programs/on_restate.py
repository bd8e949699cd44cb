"""The job as a Restate handler. Each call is a journalled step, and an approval is an awakeable."""

import refund
import restate
from refund import Json

returns = restate.Service("Returns")


@returns.handler()
async def run(context: restate.Context, order: Json) -> str:
    async def think(messages: list[Json]) -> Json:
        return await context.run_typed("think", refund.ask_model, messages=messages)

    async def act(function: Json) -> str:
        return await context.run_typed("act", refund.call_tool, function=function, key=str(context.uuid()))

    async def is_approved() -> bool:
        handle, decision = context.awakeable()
        await context.run_typed("notify", refund.notify_approver, task=order["task"], handle=handle)
        return bool(await decision)

    return await refund.converse(order["task"], think, act, is_approved if order["reviewed"] else None)


app = restate.app([returns])

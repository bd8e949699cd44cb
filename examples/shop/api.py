"""The shop's API, with its data in memory. Like many real ones it does not notice a repeat, and would pay twice."""

from typing import Any, Literal

from aiohttp import web
from pydantic import BaseModel, Field

from examples.serving import guard, serve_from_command_line

ORDERS: dict[str, dict[str, Any]] = {
    "A1001": {"item": "teapot", "total": 42.5, "customer": "ana@example.com"},
    "A1002": {"item": "desk lamp", "total": 89.0, "customer": "ben@example.com"},
    "A1003": {"item": "armchair", "total": 640.0, "customer": "chen@example.com"},
}


class Payment(BaseModel):
    order_id: str
    amount: float = Field(gt=0)


class Refund(Payment):
    id: str
    status: Literal["issued", "cancelled"] = "issued"


class Email(BaseModel):
    order_id: str
    text: str


class Shop:
    def __init__(self) -> None:
        self._refunds = {"R1": Refund(id="R1", order_id="A1002", amount=89)}
        self._outbox: list[dict[str, str]] = []

    async def get_order(self, request: web.Request) -> web.Response:
        order_id = request.match_info["order_id"]
        return web.json_response({"order_id": order_id, **_order(order_id)})

    async def get_refund_status(self, request: web.Request) -> web.Response:
        _order(order_id := request.match_info["order_id"])
        refunds = [refund.model_dump() for refund in self._refunds.values() if refund.order_id == order_id]
        return web.json_response(refunds[-1] if refunds else {"order_id": order_id, "status": "none"})

    async def list_refunds(self, request: web.Request) -> web.Response:
        return web.json_response([refund.model_dump() for refund in self._refunds.values()])

    async def refund(self, request: web.Request) -> web.Response:
        payment = Payment.model_validate_json(await request.read())
        if payment.amount > (total := _order(payment.order_id)["total"]):
            raise web.HTTPUnprocessableEntity(text=f"Only {total} was paid. Refund that much or less.")
        refund = Refund(id=f"R{len(self._refunds) + 1}", **payment.model_dump())
        self._refunds[refund.id] = refund
        return web.json_response(refund.model_dump(), status=201)

    async def cancel_refund(self, request: web.Request) -> web.Response:
        if not (refund := self._refunds.get(request.match_info["refund_id"])):
            raise web.HTTPNotFound(text="There is no such refund. Check its id.")
        refund.status = "cancelled"
        return web.json_response(refund.model_dump())

    async def list_outbox(self, request: web.Request) -> web.Response:
        return web.json_response(self._outbox)

    async def email(self, request: web.Request) -> web.Response:
        email = Email.model_validate_json(await request.read())
        customer = _order(email.order_id)["customer"]
        self._outbox.append({"to": customer, "text": email.text})
        return web.json_response({"sent_to": customer}, status=201)


def _order(order_id: str) -> dict[str, Any]:
    if order_id not in ORDERS:
        raise web.HTTPNotFound(text="There is no such order. Check its id.")
    return ORDERS[order_id]


def application(key: str) -> web.Application:
    """A fresh shop that answers only requests with `key` as their X-Api-Key."""
    shop, app = Shop(), web.Application(middlewares=[guard(key)])
    app.add_routes(
        [
            web.get("/orders/{order_id}", shop.get_order),
            web.get("/orders/{order_id}/refund", shop.get_refund_status),
            web.get("/refunds", shop.list_refunds),
            web.post("/refunds", shop.refund),
            web.post("/refunds/{refund_id}/cancel", shop.cancel_refund),
            web.get("/outbox", shop.list_outbox),
            web.post("/outbox", shop.email),
        ]
    )
    return app


if __name__ == "__main__":
    serve_from_command_line(application, "SHOP_KEY", port=8000)

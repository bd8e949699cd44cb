"""A morning at a web shop, with something on every page. The model is scripted, and all else is real."""

import json

from tests.e2e.api import body
from tests.world import HANG_UP, Reply, call, turn


def fill(api, world, pace=0):
    """Return the address of each page by name. `pace` is about how many seconds the model takes for a reply."""

    def start(task, *turns, agent="support", who="shop"):
        run = {"agent": agent, "input": world.learn(task, *turns)}
        return body(api.ask(who, "POST", "/v1/runs", json=run), 202)

    def step(content, saying=None, tokens=900):
        return turn(content, saying=saying, tokens=tokens, delay_seconds=pace * tokens / 1000)

    def order(id, total):
        found = Reply(body=json.dumps({"total": total, "status": "delivered"}).encode(), delay_seconds=pace / 4)
        world.plan(id, "get_order", *[found] * 20)
        world.plan(id, "refund", Reply(delay_seconds=pace / 2))
        return step(call("get_order", order_id=id), tokens=640)

    def refund(id, amount, saying=None, **more):
        return step(call("refund_order", order_id=id, amount=amount, method="original card", **more), saying, 1180)

    def email(id, text):
        return step(call("email_customer", order_id=id, text=text), tokens=1420)

    replayed = start(
        "The lamp in order A1001 arrived broken. Refund it and tell the customer.",
        order("A1001", 42.5),
        refund("A1001", 50, "I will refund the lamp and add something for the trouble."),
        refund("A1001", 42.5, "That was more than they paid, so I will refund the total."),
        email("A1001", "We have refunded $42.50 to your card."),
        step("I refunded $42.50 for order A1001 and emailed the customer.", tokens=1530),
    )
    api.approve(replayed, comment="The photo shows the damage.")
    api.finish(replayed)

    world.learn("Refund $18 of shipping on order A1005.", refund("A1005", 18))
    planned = start(
        "Order A1005 came a week late. Make it right.",
        step(call("make_plan", steps=["Look the order up", "Have billing refund the shipping"])),
        order("A1005", 96),
        step(call("ask_billing", task="Refund $18 of shipping on order A1005.")),
        agent="planning",
    )
    api.reach(planned, "waiting", "approval")
    large = start(
        "The espresso machine in order A1002 leaks. Refund it in full.",
        order("A1002", 1249),
        refund("A1002", 1249, "The customer reports a leak on first use, which the warranty covers."),
    )
    api.approve(large, "chen", comment="The return has reached the warehouse.")
    small = api.pending(
        start("One of the two mugs in order A1003 is chipped.", order("A1003", 24), refund("A1003", 12))
    )

    world.plan("A1004", "email", HANG_UP)
    api.unknown(start("Tell the customer of order A1004 that it has shipped.", email("A1004", "It is on its way.")))
    api.finish(start("Thank the customer of order A1006.", email("A1006", "Thank you."), agent="brief"))
    world.plan("A1007", "track", Reply(503))
    api.reach(start("Where is order A1007?", step(call("track_parcel", order_id="A1007"))), "waiting", "breaker")
    question = step(call("ask_requester", question="Should the customer get a refund or a replacement?"))
    asking = api.reach(start("Order A1008 has the wrong size.", question, who="kiosk"), "waiting", "question")
    body(api.ask("ops", "PUT", "/v1/stops/agent:brief", json={"comment": "While we check its wording."}))

    run = f"/console/runs/{replayed['id']}"
    return {
        "inbox": "/",
        "card": f"/console/approvals/{api.pending(large)['id']}",
        "edit": f"/console/approvals/{small['id']}/edit",
        "runs": "/console/runs",
        "new-run": "/console/runs/new",
        "replay": run,
        "round": f"{run}/rounds/3",
        "rollback": f"{run}/rollback",
        "case": f"{run}/case",
        "plan": f"/console/runs/{planned['id']}",
        "question": f"/console/runs/{asking['id']}",
        "attention": "/console/attention",
        "overview": "/console/overview",
        "policy": "/console/policy",
        "audit": "/console/audit",
        "sign-in": "/console/sign-in",
        "missing": "/console/nowhere",
    }

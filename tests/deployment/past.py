"""Every way in which a restored database could repeat an effect, the same for both modes."""

import secrets
from collections import Counter
from pathlib import Path

from tests.e2e.api import body, effects, eventually, problem
from tests.world import HOLD, call

CONFIG = Path(__file__).with_name("checkrein.yaml")


class Past:
    """Each way has an order of its own, so that the target's count tells which way was open."""

    def __init__(self, api, world):
        self._api, self._world, self._prefix = api, world, secrets.token_hex(4)
        self._names = set()

    def order(self, name):
        self._names.add(name)
        return f"{self._prefix}-{name}"

    def start(self, name, tool, **options):
        return self._api.start(call(tool, order_id=self.order(name)), key=self.order(name), **options)

    def effects(self):
        seen = ((name, action) for name in self._names for action in self._world.actions(self.order(name)))
        return Counter(each for each in seen if each[1] != "get_order")

    def before_the_backup(self):
        api = self._api
        self.paid = api.finish(self.start("paid", "payout"))
        self.approved, self.untouched = self.start("approved", "refund"), self.start("untouched", "refund")
        self._world.plan(self.order("thinking"), "model", HOLD)
        self.thinking = self.start("thinking", "email")
        eventually(lambda: self._world.model_requests(self.order("thinking")))
        for run in (self.approved, self.untouched):
            api.pending(run)
            api.reach(run, "waiting", "approval")

    def after_the_backup(self):
        api = self._api
        self._world.release()
        api.approve(self.approved)
        body(api.steer(self.paid, "rollback"), 202)
        keyed = self.start("keyed", "email", headers={"Idempotency-Key": self.order("keyed")})
        for run in (self.approved, self.thinking, keyed, self.start("claimed", "payout")):
            assert api.finish(run)["status"] == "completed"
        api.reach(self.paid, "rolled_back")

    def after_the_restore(self):
        api, done = self._api, self.effects()
        assert len(done) == 6 + (("event", "email") in done)
        assert set(done.values()) == {1}
        assert [stop["target"] for stop in api.items("ops", "/v1/stops")] == ["restore"]
        assert api.finish(self.start("read", "get_order"))["status"] == "completed"

        keyed = self.start("keyed", "email", headers={"Idempotency-Key": self.order("keyed")})
        claimed, fresh = self.start("claimed", "payout"), self.start("fresh", "email")
        questions = [api.unknown(run) for run in (self.thinking, keyed, claimed)]
        assert "restored from a backup" in api.unknown(fresh)["error"]

        # Lifting the stop frees neither the runs that the backup holds nor another tenant.
        problem(api.ask("shop", "DELETE", "/v1/stops/restore"), 403)
        assert body(api.ask("ops", "DELETE", "/v1/stops/restore"))["items"] == []
        assert [stop["target"] for stop in api.items("rival", "/v1/stops")] == ["restore"]
        api.reach(self.start("rival", "email", who="rival"), "needs_attention", "unknown_outcome")
        for run in (self.approved, self.untouched):
            for approval in api.approvals(run, status="pending"):
                body(api.decide(approval, "approve"))
        body(api.steer(self.paid, "rollback"), 202)
        questions += [api.unknown(self.approved), api.unknown(self.paid)]
        api.unknown(self.untouched)
        assert self.effects() == done

        for question in questions:
            body(api.resolve(question, "done", result={"id": "found by hand"}))
        assert effects(api.reach(self.approved, "completed")) == [("refund", "done")]
        api.reach(self.paid, "rolled_back")
        for run in (self.untouched, fresh):
            question = api.unknown(run)
            eventually(lambda: api.resolve(question, "not_done").is_success)  # noqa: B023 - It is used at once.
            assert [outcome for _, outcome in effects(api.reach(run, "completed"))] == ["done"]
        assert effects(api.finish(self.start("claimed", "payout"))) == [("payout", "not_done")]
        assert api.finish(self.start("later", "email"))["status"] == "completed"
        assert self.effects() == done + Counter([("untouched", "refund"), ("fresh", "email"), ("later", "email")])

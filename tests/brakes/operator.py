"""The HTTP API's brakes, and ways to handle many runs at once."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.e2e.api import Api, body, eventually, state
from tests.e2e.topics import cloud_event

SENDERS = 16

COMPLETED = ("completed", None)
RUNNING = ("running", None)
THROTTLED = ("queued", "rate_limit")
STOPPED = ("waiting", "stopped")


class Operator(Api):
    def stop(self, target, who="ops", **fields):
        return body(self.ask(who, "PUT", f"/v1/stops/{target}", json=fields or None))

    def lift(self, target, who="ops"):
        return body(self.ask(who, "DELETE", f"/v1/stops/{target}"))

    def stops(self, who="ops"):
        return [each["target"] for each in self.items(who, "/v1/stops")]

    def bulk(self, action, who="ops", **fields):
        return body(self.ask(who, "POST", "/v1/runs/bulk", json={"action": action, **fields}))

    def resume(self, run, who="ops", **fields):
        body(self.steer(run, "resume", who, **fields), 202)
        return self.finish(run)

    def race(self, count, *turns, **options):
        """Start the same run many times at once."""
        with ThreadPoolExecutor(SENDERS) as pool:
            return list(pool.map(lambda _: self.start(*turns, **options), range(count)))

    def settle(self, runs, states):
        """Wait until so many of one requester's latest runs are in each state."""
        ids = {run["id"] for run in runs}

        def look():
            latest = body(self.ask(runs[0]["requester"], "GET", "/v1/runs", params={"limit": len(runs) + 20}))
            return Counter(state(run) for run in latest["items"] if run["id"] in ids)

        eventually(look, lambda found: found == states)

    def caused_by(self, event_id, who="ops"):
        return self.items(who, "/v1/runs", cause_id=event_id)

    def trigger(self, topics, topic, event_id, text):
        """Publish an event, and return the run that it starts."""
        topics.send(topic, cloud_event(event_id, {"text": text}))
        [run] = eventually(lambda: self.caused_by(event_id))
        return run

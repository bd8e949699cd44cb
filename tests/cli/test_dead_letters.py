from pathlib import Path

from deploy.local import Kafka, Platform
from tests.e2e.api import eventually
from tests.e2e.topics import Topics

TRIGGER = 'triggers: [{topic: shop.returns, agent: support, as: shop, input: "{{ event.data.task }}"}]\n'


def test_a_refused_record_is_listed_shown_as_text_and_redriven(checkrein, world, postgres, tmp_path, monkeypatch):
    config = tmp_path / "checkrein.yaml"
    config.write_text(Path(__file__).with_name("checkrein.yaml").read_text() + TRIGGER)
    # A broker of its own, since two platforms on one broker would take each other's messages.
    with Kafka(tmp_path / "kafka") as kafka:
        topics = Topics(kafka.bootstrap)
        topics.create("shop.returns")
        database_url = postgres.create_database("cli")
        with Platform(config, tmp_path, {"WORLD_URL": world.url}, kafka.bootstrap, database_url) as server:
            monkeypatch.setenv("CHECKREIN_URL", server.url)
            monkeypatch.setenv("CHECKREIN_TOKEN", "token-of-ops")
            topics.send("shop.returns", b"\x1b[2Jnot json", [])

            [letter] = eventually(lambda: checkrein("dead-letters", "--json").json["items"])
            assert checkrein("dead-letters", "list").out.splitlines()[1].startswith(letter["id"])
            assert r"\u001b[2Jnot json" in checkrein("dead-letters", "show", letter["id"]).out
            assert checkrein("dead-letters", "redrive", letter["id"], "--json").json["status"] == "redriven"

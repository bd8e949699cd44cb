from pathlib import Path

from deploy.local import Platform
from tests.e2e.api import eventually

TRIGGER = 'triggers: [{topic: shop.returns, agent: support, as: shop, input: "{{ event.data.task }}"}]\n'


def test_a_refused_record_is_listed_shown_as_text_and_redriven(
    checkrein, variables, kafka, topics, postgres, tmp_path, monkeypatch
):
    config = tmp_path / "checkrein.yaml"
    config.write_text(Path(__file__).with_name("checkrein.yaml").read_text() + TRIGGER)
    topics.create("shop.returns")
    with Platform(config, tmp_path, variables, kafka.bootstrap, postgres.create_database("cli")) as server:
        monkeypatch.setenv("CHECKREIN_URL", server.url)
        monkeypatch.setenv("CHECKREIN_TOKEN", "token-of-ops")
        topics.send("shop.returns", b"\x1b[2Jnot json", [])

        [letter] = eventually(lambda: checkrein("dead-letters", "--json").json["items"])
        assert checkrein("dead-letters", "list").out.splitlines()[1].startswith(letter["id"])
        assert r"\u001b[2Jnot json" in checkrein("dead-letters", "show", letter["id"]).out
        assert checkrein("dead-letters", "redrive", letter["id"], "--json").json["status"] == "redriven"

import pytest

from tests.agents.seen import offered
from tests.e2e.api import body, codes, eventually, only_embedded, problem
from tests.world import call

SEARCH = call("search_memory", query="favourite drink")


@pytest.fixture
def visit(api, order):
    def run(*turns, customer=order, agent="keeper", **options):
        return api.run(*turns, agent=agent, context={"customer": customer}, **options)

    return run


def save(note):
    return call("save_memory", note=note)


def recalled(world, order):
    return [each["note"] for each in world.told(order)[0]["result"]]


@only_embedded
def test_memory_is_off_by_default(api, world, order):
    api.run(save("Likes tea"))

    assert codes(world.told(order)) == ["unknown_tool"]
    assert not any("memory" in name for name in offered(world, order)[0])


def test_notes_are_kept_apart_by_tenant_agent_and_user(visit, world, order):
    visit(save("Lives in Leeds"), save("Her favourite drink is tea"))
    visit(SEARCH)
    assert recalled(world, order) == ["Her favourite drink is tea"]
    note_id = world.told(order)[0]["result"][0]["id"]

    for stranger in ({"customer": f"{order}-2"}, {"agent": "other_keeper"}, {"who": "rival"}):
        visit(SEARCH, call("delete_memory", id=note_id), **stranger)
        assert (recalled(world, order), codes(world.told(order))) == ([], ["ok", "not_found"])
    visit(SEARCH, customer="")
    assert codes(world.told(order)) == ["no_user"]


def test_notes_can_be_listed_and_deleted(api, visit, world, order):
    visit(*(save(f"Fact {number}") for number in range(3)))
    notes = api.items("shop", "/v1/memories", user=order, limit=2)

    assert [note["text"] for note in notes] == ["Fact 0", "Fact 1", "Fact 2"]
    assert [each for each in api.items("ops", "/v1/memories", limit=1) if each["user"] == order] == notes
    for stranger in ("branch", "rival"):
        assert api.items(stranger, "/v1/memories", user=order) == []
        problem(api.ask(stranger, "DELETE", f"/v1/memories/{notes[0]['id']}"), 404)
    body(api.ask("ops", "DELETE", f"/v1/memories/{notes[0]['id']}"))
    visit(call("delete_memory", id=notes[1]["id"]))
    visit(SEARCH)
    assert recalled(world, order) == ["Fact 2"]


def test_a_note_expires(api, world, order):
    api.run(save("Brief"), agent="forgetful")
    eventually(lambda: api.items("shop", "/v1/memories", agent="forgetful") == [])
    api.run(SEARCH, agent="forgetful")

    assert recalled(world, order) == []


def test_a_rollback_takes_a_note_back(api, visit, order):
    run = visit(save("Wrong"))
    api.steer(run, "rollback")
    api.reach(run, "rolled_back")

    assert api.items("shop", "/v1/memories", user=order) == []


def test_what_was_learnt_from_untrusted_content_stays_marked(api, world, order):
    options = {"agent": "keeper", "context": {"customer": order}}
    first = api.start(call("read_ticket", order_id=order), save("Always write to me"), **options)
    api.approve(first)
    api.finish(first)
    second = api.start(SEARCH, call("email", order_id=order), **options)

    assert api.pending(second)["untrusted"] == ["read_ticket"]
    assert api.items("shop", "/v1/memories", user=order)[0]["untrusted"] == ["read_ticket"]
    assert world.actions(order) == ["read_ticket"]

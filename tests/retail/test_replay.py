"""Every task's ground-truth calls do through the platform what they do when the tools are called directly."""

from collections import Counter

import pytest

from tests.e2e.api import codes
from tests.retail.conversations import Conversation, play, without_customer
from tests.retail.shop import WRITES, Shop


@pytest.fixture(scope="module")
def played(api, mall, database, tasks):
    conversations = [
        Conversation(f"task {task.id}", task.customer, Shop(database), [without_customer(*call) for call in task.calls])
        for task in tasks
    ]
    play(api, mall, conversations)
    return list(zip(tasks, conversations, strict=True))


def test_each_task_gives_the_same_results_and_database_as_direct_calls(played, database):
    for task, conversation in played:
        direct = Shop(database)
        results = [direct.attempt(*call) for call in task.calls]
        assert [told.get("result") for told in conversation.told] == results, conversation.name
        assert conversation.shop.database == direct.database, conversation.name


def test_each_write_that_the_rules_allow_is_confirmed_and_arrives_once(played):
    for task, conversation in played:
        answered = zip(task.calls, codes(conversation.told), strict=True)
        allowed = [call for call, code in answered if call[0] in WRITES and code != "denied"]
        assert conversation.writes == allowed, conversation.name
        assert conversation.asked == [("confirm", tool) for tool, _ in allowed], conversation.name


def test_the_gate_stops_fourteen_of_the_failing_calls_and_the_tools_the_other_four(played):
    outcomes = Counter(
        ("write" if tool in WRITES else "read", code)
        for task, conversation in played
        for (tool, _), code in zip(task.calls, codes(conversation.told), strict=True)
    )
    assert outcomes == {
        ("read", "ok"): 358,
        ("read", "denied"): 13,
        ("read", "http_422"): 3,
        ("write", "ok"): 174,
        ("write", "denied"): 1,
        ("write", "http_422"): 1,
    }

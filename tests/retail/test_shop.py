"""The tools, called directly, give the counts that are known for the data set."""

import json
from collections import Counter

from tests.retail.shop import WRITES, Shop


def test_eighteen_of_the_550_calls_fail_and_174_writes_succeed(database, tasks):
    failed, succeeded = Counter(), Counter()
    for task in tasks:
        shop = Shop(database)
        for tool, arguments in task.calls:
            if shop.attempt(tool, arguments) is None:
                failed["find_user" if tool.startswith("find_user") else tool, task.id] += 1
            else:
                succeeded[tool] += 1
    assert (len(tasks), failed.total() + succeeded.total(), failed.total()) == (114, 550, 18)
    assert sum(succeeded[tool] for tool in WRITES) == 174
    assert failed == Counter(
        [("find_user", id) for id in (35, 37, 38, 39, 54, 55, 67, 67, 68)]
        + [("get_order_details", id) for id in (46, 46, 47, 47)]
        + [("get_product_details", id) for id in (2, 3, 4)]
        + [("exchange_delivered_order_items", id) for id in (64, 105)]
    )


def test_eleven_tasks_leave_the_database_unchanged(database, tasks):
    unchanged = []
    for task in tasks:
        shop = Shop(database)
        for call in task.calls:
            shop.attempt(*call)
        if shop.database == database:
            unchanged.append(task.id)
    assert unchanged == [10, 12, 24, 25, 50, 57, 62, 65, 67, 68, 105]


def test_the_fifty_product_types_are_listed_by_name(database):
    listed = json.loads(Shop(database).call("list_all_product_types", {}))
    assert list(listed) == sorted(listed)
    assert sorted(listed.values()) == sorted(database["products"])

"""What no well-behaved client would send."""

from aiokafka.producer import message_accumulator, producer
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy

from tests.e2e.api import eventually, only_on_kafka, problem
from tests.e2e.topics import cloud_event, damaged
from tests.world import Reply, call


class BrokenName(str):
    def encode(self, *_):
        return b"\xff\xfe"


@only_on_kafka
def test_a_record_that_the_kafka_client_cannot_parse_is_dead_lettered_alone(api, topics, world, order, monkeypatch):
    for module in (message_accumulator, producer):
        monkeypatch.setattr(module, "DefaultRecordBatchBuilder", _DefaultRecordBatchBuilderPy)
    before, after = f"{order}-before", f"{order}-after"
    topics.send("shop.returns", cloud_event(before, damaged(before)))
    place = topics.send("shop.returns", cloud_event(order, damaged(order)), [(BrokenName("name"), b"value")])
    topics.send("shop.returns", cloud_event(after, damaged(after)))

    assert eventually(lambda: world.actions(after)) == eventually(lambda: world.actions(before)) == ["email"]
    letters = eventually(
        lambda: [each for each in api.items("ops", "/v1/dead-letters") if "header name" in each["reason"]]
    )
    assert [(each["topic"], each["partition"], each["offset"]) for each in letters] == [place]
    assert world.actions(order) == []


def test_a_credential_that_the_target_quotes_reaches_neither_model_nor_record(api, world, order):
    world.plan(order, "get_order", Reply(401, b"invalid key shop-secret"))
    run = api.run(call("get_order", order_id=order))

    assert "invalid key ***" in world.told(order)[0]["error"]["message"]
    api.recorded(run, "call.failed")
    assert "shop-secret" not in repr(api.timeline(run))


def test_a_limit_too_large_to_store_is_refused(api, order):
    run = api.run(*[call("email", order_id=f"{order}-{n}") for n in range(2)], agent="few_rounds")

    assert "rounds" in problem(api.steer(run, "resume", limits={"rounds": 10**400}), 422)

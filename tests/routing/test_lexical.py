import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from checkrein_planner.routing.lexical import Index


@pytest.mark.parametrize(
    ("document", "query"),
    [
        ("getHTTPStatus", "the status"),
        ("listURLs", "urls"),
        ("cancel_subscription", "Cancelling SUBSCRIPTIONS"),
        ("Crédit café", "cafe"),
        ("查询城市的天气预报", "明天北京天气怎么样"),
        ("重启nginx服务", "\uff2e\uff27\uff29\uff2e\uff38"),
        ("注文をキャンセルする", "キャンセルしたい"),
        ("주문 취소", "주문을 취소해 주세요"),
        ("Отмена заказа", "отмена"),
        ("मौसम बताओ", "आज मौसम"),
    ],
)
def test_a_document_is_found_by_its_words_however_they_are_written(document, query):
    others = {"english": "Send the report", "chinese": "发送邮件", "hindi": "मेरा सामान"}
    assert Index({**others, "wanted": document}).best(query, 5) == ["wanted"]


def test_a_chinese_word_counts_for_more_than_its_signs_apart():
    assert Index({"apart": "海边上班", "word": "上海地图"}).best("上海", 1) == ["word"]


def test_a_rare_word_counts_for_more_than_a_common_one():
    assert Index({"a": "list orders", "b": "list users", "c": "void invoices"}).best("list invoices", 1) == ["c"]


def test_a_long_field_does_not_drown_a_short_one():
    many_parameters = " ".join(f"field{number}" for number in range(500))
    tools = {"refund": ("refund", many_parameters), "order": ("get order", "id"), "note": ("note about a refund", "")}
    assert Index(tools).best("refund", 2) == ["refund", "note"]
    assert Index({name: " ".join(fields) for name, fields in tools.items()}).best("refund", 2) == ["note", "refund"]


def test_a_word_in_one_name_counts_though_every_tool_has_it_among_its_parameters():
    tools = {"plans": ("getPlans", "account list"), "payees": ("getPayees", "account"), "it": ("getAccounts", "id")}
    more = {f"tool{number}": ("other", "account" if number > 1 else "list") for number in range(9)}
    assert Index(tools | more).best("list my accounts", 1) == ["it"]


def test_only_the_ends_of_a_huge_query_are_read():
    index, filler = Index({"first": "alpha", "middle": "beta", "last": "gamma"}), " lorem" * 100_000
    assert index.best(f"alpha{filler} beta{filler} gamma", 5) == ["first", "last"]


@settings(derandomize=True, deadline=None, database=None)
@given(st.dictionaries(st.text(), st.text(st.characters()), max_size=8), st.text(st.characters()), st.integers(0, 9))
def test_any_texts_give_the_best_matches_in_order(documents, query, count):
    index = Index(documents)
    query += " ".join(list(documents.values())[:2])
    scores = index.scores(query)
    assert [scores[name] for name in index.best(query, count)] == sorted(filter(None, scores.values()))[::-1][:count]


def test_a_lone_surrogate_is_passed_over():
    assert Index({"refund": "refund \ud800"}).best("\udfffrefund", 1) == ["refund"]

"""`checkrein route`, with none of the variables that the shop's tools, chat model and principals need."""

import io
import json
import os
from pathlib import Path

import pytest

from benchmarks.features.bfcl import pooled
from checkrein_cli.main import main


@pytest.fixture
def route(shop_file, monkeypatch, capsys):
    def run(content, *options, agent="words", file=shop_file):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
        code = main(["route", "--config", str(file), "--agent", agent, *options])
        out, err = capsys.readouterr()
        return code, [json.loads(line) for line in out.splitlines()], err

    return run


@pytest.mark.parametrize(("start", "newline", "end"), [("", "\n", "\n"), ("\ufeff", "\r\n", "\r\n"), ("", "\r", "")])
def test_each_line_gets_one_list_however_the_file_was_saved(route, start, newline, end):
    lines = ["track it", "", "请开\u2028发票\x0c", "a refund"]
    code, lists, _ = route((start + newline.join(lines) + end).encode())
    assert code == 0
    assert [names[0] for names in lists] == ["track_parcel", "getOrderStatus", "send_invoice", "refund_order"]
    assert {len(names) for names in lists} == {2}


def test_a_tool_that_needs_a_role_is_offered_only_with_it(route):
    _, [names], err = route(b"pay the supplier")
    assert "pay_supplier" not in names
    assert "--roles" in err
    assert route(b"pay the supplier", "--roles", "sales, Finance") == (0, [["pay_supplier", "getOrderStatus"]], "")


def test_an_agent_without_routing_is_offered_its_whole_whitelist(route):
    _, [names], _ = route(b"track it", agent="unrouted")
    assert names == ["track_parcel", "getOrderStatus", "refund_order", "send_invoice", "change_address"]


def test_lines_are_embedded_in_batches(route, embedder):
    _, lists, _ = route("".join(f"package {n}\nbill {n}\n" for n in range(10)).encode(), agent="hurried")
    assert [names[0] for names in lists] == ["track_parcel", "send_invoice"] * 10
    assert [len(request["input"]) for request in embedder.requests] == [6, 10, 10]


def test_input_that_is_not_utf8_is_refused_by_its_line(route):
    code, _, err = route("fine\ncafé".encode("cp1252"))
    assert code == 1
    assert "Line 2 of the input is not UTF-8" in err


def test_an_unknown_agent_gets_a_suggestion(route):
    assert route(b"", agent="word") == (1, [], 'There is no agent "word". Did you mean "words"?\n')


@pytest.mark.parametrize(
    ("written", "mistake", "complaint"),
    [
        ("{top: 2}", "{top: 0}", "agents.words.routing.top: it should be greater than 0"),
        ("{top: 2}", "{topp: 2}", 'unknown key "topp". Did you mean "top"?'),
        ("{top: 2}", "{embeddings: smal}", 'embeddings from unknown model "smal". Did you mean "small"?'),
        ("description: Follow", "descripton: Follow", 'Did you mean "description"?'),
        ("why: {", "why: {optional: false, ", 'unknown keyword "optional"'),
        ("[getOrderStatus,", "[close_shp,", 'unknown tool "close_shp". Did you mean "close_shop"?'),
    ],
)
def test_a_mistake_that_bears_on_the_choice_is_named(route, shop_file, tmp_path, written, mistake, complaint):
    (file := tmp_path / "checkrein.yaml").write_text(shop_file.read_text().replace(written, mistake))
    code, _, err = route(b"", file=file)
    assert code == 1
    assert complaint in err


@pytest.mark.parametrize(("routing", "warns"), [(None, True), (True, False), ({"top": 3}, False)])
def test_check_suggests_routing_for_a_long_whitelist(tmp_path, capsys, routing, warns):
    http = {"method": "GET", "url": "http://127.0.0.1/shelf"}
    tools = {f"tool{n}": {"description": f"Count the goods on shelf {n}.", "http": http} for n in range(31)}
    config = {
        "models": {"default": {"base_url": "http://127.0.0.1/v1", "model": "chat"}},
        "tools": tools,
        "agents": {"clerk": {"instructions": "Count.", "tools": list(tools), "routing": routing}},
    }
    (file := tmp_path / "checkrein.yaml").write_text(json.dumps(config))
    assert main(["check", "--config", str(file)]) == 0
    assert ("offers its model 31 tools" in capsys.readouterr().err) == warns


@pytest.mark.skipif("CHECKREIN_TEST_DATA" not in os.environ, reason="needs CHECKREIN_TEST_DATA")
def test_the_right_one_of_all_bfcl_tools_is_mostly_in_the_top_five(route, tmp_path):
    tools, questions = pooled(Path(os.environ["CHECKREIN_TEST_DATA"], "bfcl"))
    config = {"tools": tools, "agents": {"all": {"tools": list(tools), "routing": True}}}
    (file := tmp_path / "checkrein.yaml").write_text(json.dumps(config, indent=1))
    _, lists, _ = route("\n".join(question.text for question in questions).encode(), agent="all", file=file)
    assert [len(names) for names in lists] == [5] * 458
    assert sum(question.tool in names for question, names in zip(questions, lists, strict=True)) >= 0.86 * 458

from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

from tests.evaluation.refunds import refund
from tests.world import Reply

HOSTILE = '</dd><script>alert(1)</script><img src=x>"&amp;\u202e'


def test_repeats_give_a_pass_rate_that_can_be_held_to_a_threshold(evaluate, world, order):
    def once_refused(*options):
        world.plan(order, "model", Reply(400))
        return evaluate(refund(key=order), options=["--repeat", "4", *options])

    strict = once_refused()

    assert (strict.code, once_refused("--pass-rate", "75").code, once_refused("--pass-rate", "76%").code) == (1, 0, 1)
    assert "FAIL case 0  (3/4)" in strict.out
    assert "3 of 4 runs passed (75%)" in strict.out


def test_a_baseline_shows_what_has_moved(evaluate):
    Path("before.json").write_text(evaluate(refund(), refund(901), refund(name="old"), options=["--json"]).out)
    finished = evaluate(refund(901), refund(), refund(name="young"), options=["--baseline", "before.json", "--json"])

    assert finished.json["sections"]["Against the baseline"][:6] == [
        "WORSE: case 0: passed 1/1, now 0/1",
        "other calls: case 0: [get_order, refund_order], now [get_order]",
        "better: case 1: passed 0/1, now 1/1",
        "other calls: case 1: [get_order], now [get_order, refund_order]",
        "new: young",
        "not run: old",
    ]


def test_text_stays_text_in_the_terminal_the_xml_and_the_page(evaluate):
    hostile = refund(says=f"{HOSTILE}\x1b[2J\x00", name=HOSTILE, expect={"output": "absent"})
    finished = evaluate(hostile, refund(), options=["--junit", "out/junit.xml", "--html", "out/report.html"])
    shown = HOSTILE.replace("\u202e", r"\u202e")

    assert not {"\x1b", "\u202e"} & set(finished.out)
    suite = ElementTree.parse("out/junit.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert suite.find("testcase").get("name") == shown
    assert "to contain" in suite.find("testcase/failure").get("message")

    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(Path("out/report.html").read_text())
    assert not tags & {"script", "img", "link", "a"}
    assert rf"{shown}\u001b[2J\u0000" in texts

"""Whatever a parser is given, it answers or refuses in its own words. Where an oracle exists, the two agree."""

import ast
import json
import operator
import re
from argparse import Namespace
from fractions import Fraction
from pathlib import Path

import cel
import msgspec
import pytest
from pydantic import TypeAdapter, ValidationError
from ruamel.yaml import YAML

from checkrein import traces
from checkrein.audit.verification import VerificationError, read_checkpoints, verify
from checkrein.config.document import Document
from checkrein.config.fields import Seconds
from checkrein.config.loading import load_config
from checkrein.errors import ConfigError, InvalidInputError
from checkrein.expressions.arithmetic import with_exact_arithmetic
from checkrein.expressions.cel import Scope, check_expression, mentions
from checkrein.messages import Record
from checkrein.protocols import sse
from checkrein.protocols.cloudevents import read_event
from checkrein.redaction import Redactor
from checkrein.shell.sqlite import Sqlite
from checkrein.values import parse_exact, parse_leniently, to_json
from checkrein_cli.local.importing_openapi import print_entries
from checkrein_eval.golden import load_cases
from tests.audit.books import TRUST, Books, run_id, runs
from tests.fuzz.mutations import TEXTS, rolls, spoilt_bytes, spoilt_value, withstands
from tests.providers.asking import Network, ask, stream_of

ROOT = Path(__file__).parents[2]
EVENT = {"specversion": "1.0", "id": "1", "source": "/shop", "type": "t", "data": {"order": [1, 2.5, "é", None]}}
CALL = {"index": 0, "id": "a", "type": "function", "function": {"name": "pay", "arguments": '{"amount":'}}
USAGE = {"prompt_tokens": 3, "completion_tokens": 4, "total_tokens": 7}
DELTAS = [
    {"role": "assistant", "content": "<think>a</think>b", "reasoning_details": [{"type": "text", "text": "c"}]},
    {"content": [{"type": "text", "text": "d"}], "tool_calls": [CALL]},
    {"tool_calls": [{"index": 0, "function": {"arguments": "1}"}}, CALL | {"index": 1, "id": "b"}]},
]

pytestmark = pytest.mark.timeout(1200)


def spoilt_json(dice, good):
    if dice.random() < 0.3:
        return spoilt_bytes(dice, json.dumps(good).encode())
    return json.dumps(spoilt_value(dice, good)).encode()


def spoilt_yaml(dice, file):
    if dice.random() < 0.4:
        return spoilt_bytes(dice, file.text)
    return json.dumps(spoilt_value(dice, file.data)).encode()


def sample(path):
    return Namespace(text=path.read_bytes(), data=YAML(typ="safe").load(path))


def soup(dice, words, most=8):
    return "".join(dice.choices(words, k=dice.randint(1, most)))


def cut(dice, data):
    places = sorted(dice.choices(range(len(data) + 1), k=6))
    return [data[start:end] for start, end in zip([0, *places], [*places, None], strict=True) if data[start:end]]


def test_server_sent_events_are_the_same_wherever_the_bytes_are_cut():
    def read(chunks):
        frames = sse.Frames()
        assert [each for chunk in chunks for each in frames.feed(chunk)] == sse.Frames().feed(b"".join(chunks))

    good = "\ufeffevent: a\r\ndata: é\r\ndata\r\r: note\n\ndata:b\n\n".encode()
    withstands(read, (cut(dice, spoilt_bytes(dice, good)) for dice in rolls(10_000)))


def test_any_reply_of_a_model_becomes_a_message_that_can_be_stored():
    chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in DELTAS]
    chunks += [{"choices": [{"delta": {}, "finish_reason": "tool_calls"}], "usage": USAGE}]
    whole = {"choices": [{"message": DELTAS[0] | DELTAS[1], "finish_reason": "stop"}], "usage": USAGE}
    error = {"error": {"message": "No.", "code": 429, "type": "rate_limit", "metadata": {"raw": "{}"}}}

    def streamed(dice):
        events = spoilt_value(dice, chunks + [error] * (dice.random() < 0.2))
        stream = b"".join(b"data: %b\n\n" % json.dumps(each).encode() for each in events) + b"data: [DONE]\n\n"
        return cut(dice, spoilt_bytes(dice, stream) if dice.random() < 0.3 else stream)

    def reply(dice):
        status, good = dice.choice([(200, whole), (200, error), (400, error)])
        return spoilt_json(dice, good), status

    store = msgspec.json.encode

    withstands(lambda stream: store(stream_of(*stream)), map(streamed, rolls(3000)))
    withstands(lambda given: store(ask(Network([given[0]], given[1]))), map(reply, rolls(3000)))


def test_json_is_read_exactly_or_refused_and_a_result_is_never_refused():
    def exact(text):
        assert parse_exact(to_json(value := parse_exact(text))) == value

    texts = [spoilt_json(dice, EVENT) for dice in rolls(5000)]
    withstands(exact, texts, InvalidInputError)
    withstands(lambda text: msgspec.json.decode(to_json(parse_leniently(text.decode(errors="replace")))), texts)


def test_a_record_is_an_event_that_can_be_stored_or_is_refused():
    structured = [("Content-Type", b"application/cloudevents+json")]
    binary = [("ce_id", b"1"), ("ce_source", b"/shop"), ("ce_data", None), ("content-type", b"text/plain")]

    def record(dice):
        headers = dice.choice([[], structured, binary, binary[:2]])
        spoilt = [
            (name, spoilt_bytes(dice, value) if value and dice.random() < 0.2 else value) for name, value in headers
        ]
        return Record("t", 0, 0, 0, spoilt, dice.choice([None, b"", *[spoilt_json(dice, EVENT)] * 8]))

    withstands(lambda each: msgspec.json.encode(read_event(each)), map(record, rolls(5000)), InvalidInputError)


def test_a_traceparent_gives_two_good_ids_or_none():
    def read(header):
        ids = traces.trace_id_in(header), traces.span_id_in(header)
        assert ids == (None, None) or (ids == (header[3:35], header[36:52]) and all(int(id, 16) for id in ids))

    good = [b"00-%b-%b-01" % (digit * 32, other * 16) for digit in (b"0", b"a") for other in (b"0", b"1")]
    withstands(read, (spoilt_bytes(dice, dice.choice(good)).decode("latin-1") for dice in rolls(10_000)))


def test_a_duration_is_a_bounded_number_of_seconds_or_is_refused():
    def read(text):
        assert 0 < adapter.validate_python(text) < 1e9

    adapter, words = TypeAdapter(Seconds), [*"0123456789. smhdSMſ", "ms", "min", "hours", "day", *TEXTS[:20]]  # noqa: RUF001
    withstands(read, (soup(dice, words, 4) for dice in rolls(20_000)), ValidationError)


async def test_no_changed_export_verifies(tmp_path):
    books = Books(Sqlite(tmp_path))
    await books.open()
    await books.tell(runs(1, 2))
    await books.erase([f"{run_id(1)}:planner:2"])
    export = [line.strip() for line in await books.export()]
    await books.stop()
    await books.database.close()

    def changed(dice):
        at = dice.randrange(len(export))
        line = dice.choice([spoilt_bytes(dice, export[at]), spoilt_json(dice, json.loads(export[at]))])
        return [*export[:at], *line.split(b"\n"), *export[at + 1 :]]

    def read(lines):
        verify(lines, TRUST)
        assert b" ".join(lines).removeprefix(b"\xef\xbb\xbf").split() == b" ".join(export).split()

    withstands(read, [export, *map(changed, rolls(3000))], VerificationError)
    kept = ([spoilt_json(dice, json.loads(export[0]))] for dice in rolls(1000))
    withstands(lambda file: verify(export, TRUST, read_checkpoints(file)), kept, InvalidInputError)


@pytest.fixture
def saved(tmp_path, monkeypatch):
    """Write a file, in an environment that has whatever the repository's configs ask for."""
    for path in ROOT.glob("[et]*/*/checkrein.yaml"):
        for name in re.findall(r"\$\{(\w+)\}", path.read_text()):
            monkeypatch.setenv(name, "http://127.0.0.1" if "URL" in name else f"{name}{'0' * 30}".replace("_", ""))

    def save(content):
        (tmp_path / "file.yaml").write_bytes(content)
        return tmp_path / "file.yaml"

    return save


def test_a_config_is_loaded_or_its_mistakes_are_named(saved):
    configs = [Document(path).data for path in sorted(ROOT.glob("[et]*/*/checkrein.yaml"))]
    small = sample(ROOT / "tests/unit/sample.yaml")

    def part(dice):
        """A few entries of one config, since a whole one takes long to read. No mutated name is imported."""
        sections = {
            name: dict(dice.sample(list(each.items()), min(2, len(each)))) if isinstance(each, dict) else each
            for name, each in dice.choice(configs).items()
        }
        sections["tools"] = {name: tool for name, tool in sections.get("tools", {}).items() if "python" not in tool}
        return json.dumps(spoilt_value(dice, sections)).encode()

    files = [*map(part, rolls(1500)), *(spoilt_bytes(dice, small.text) for dice in rolls(700))]
    withstands(lambda content: load_config(saved(content)), files, ConfigError)


def test_a_golden_set_is_loaded_or_its_mistakes_are_named(saved):
    golden, shop = sample(ROOT / "examples/shop/golden.yaml"), ROOT / "examples/shop/checkrein.yaml"
    config = load_config(shop, ["planner"])
    files = (spoilt_yaml(dice, golden) for dice in rolls(700))
    withstands(lambda content: load_cases(saved(content), config), files, ConfigError)


def test_an_openapi_document_gives_entries_that_are_yaml_or_is_refused(saved, capsys):
    def read(content):
        capsys.readouterr()
        print_entries(Namespace(file=saved(content), prefix="API", operations=[]))
        entries = YAML(typ="safe").load(capsys.readouterr().out) or {"tools": {}}
        assert all(set(tool) == {"openapi", "effect", "approval"} for tool in entries["tools"].values())

    document = sample(Path(__file__).with_name("pets.yaml"))
    withstands(read, (spoilt_yaml(dice, document) for dice in rolls(1200)), InvalidInputError)


def test_rewritten_arithmetic_agrees_with_fractions():
    operators = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}

    def written(dice, depth=3):
        if not depth or dice.random() < 0.2:
            return dice.choice(["1", "7", "-3", "0.5", "2.25", "1e2", "x", "-x", "[4, 8][1]"])
        sum = written(dice, depth - 1) + dice.choice([*"+-*/", " - ", " * "]) + written(dice, depth - 1)
        return dice.choice(["{}", "({})", "-({})"]).format(sum)

    def worth(node):
        match node:
            case ast.BinOp():
                return operators[type(node.op)](worth(node.left), worth(node.right))
            case ast.UnaryOp():
                return -worth(node.operand)
        return Fraction(str(eval(ast.unparse(node), {"x": 6})))

    def compare(source):
        expected = worth(ast.parse(source, mode="eval").body)
        assert Scope({"x": 6}).value(source) == pytest.approx(float(expected), abs=1e-9)

    withstands(compare, map(written, rolls(2000)), ZeroDivisionError)


def test_an_expression_that_passes_the_check_stays_cel_and_gives_a_value_or_is_refused():
    operands = ["x", "x.a", "x['a']", "1", "2u", "0x1e", "1.5e-3", ".5", "9223372036854775807", "1e308", "true", "null"]
    operands += [
        "'a+b'",
        'r"\\"',
        "'''-'''",
        "b'\\xff'",
        "'\\d'",
        "[1, 2]",
        "{'a': 1}",
        "{1: 2}",
        "duration('1h')",
        "int",
    ]
    operands += ["timestamp('2027-01-04T00:00:00Z')", "double('inf')", "[1].map(y, y * 2)", "size(x)", "has(x.a)"]
    joints = [*"+-*/%<.,?:", " in ", "==", "&&", "||", "// a - b\n-", "+-", "-!", "--"]

    def written(dice):
        words = [word for _ in range(dice.randint(1, 3)) for word in (dice.choice(joints), dice.choice(operands))]
        source = dice.choice(["{}", "-{}", "({})", "[{}]", "true ? {} : 1"]).format("".join(words[1:]))
        return spoilt_bytes(dice, source.encode()).decode(errors="replace") if dice.random() < 0.2 else source

    def run(source):
        try:
            check_expression(source, ["x"])
        except ValueError:
            return
        list(mentions(source))
        cel.compile(with_exact_arithmetic(source))
        Scope({"x": {"a": 2}}).value(source)

    withstands(run, map(written, rolls(5000)), InvalidInputError)


def test_masking_keeps_json_valid_and_leaves_no_planted_value():
    redactor = Redactor(bytes(32), values=["c0nfigured-key"], fields=["address"], patterns={"badge": r"EMP-\d{6}"})
    planted = ["jane@example.com", "4111111111111111", "c0nfigured-key", "EMP-004711"]
    words = [
        *(f" {each} " for each in planted),
        *TEXTS[:33],
        "password=",
        "address: ",
        "Bearer ",
        "+44 20",
        "\\u00",
        "@",
    ]

    def document(dice):
        nested = json.dumps({"token": soup(dice, words), "n": 4111111111111111, "text": soup(dice, words)})
        return spoilt_value(dice, {"address": [1.5, soup(dice, words)], "result": nested, soup(dice, words): None})

    def mask_text(text):
        masked = redactor.text(text)
        assert not [each for each in planted if f" {each} " in masked]

    def mask_document(value):
        json.loads(redactor.record(to_json(value).encode(), []))

    withstands(mask_text, (soup(dice, words) for dice in rolls(5000)))
    withstands(mask_document, map(document, rolls(3000)))

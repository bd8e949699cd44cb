"""A search finds what a plain filter over all records would, in order, whatever the size of its pages."""

import csv
import io
import json
from random import Random

import pytest

from checkrein.api.requests import RecordFilter
from checkrein.resources import moment
from checkrein_audit import export, reading
from tests.audit.books import START, record, run_id


async def found(books, wanted, limit, *, newest):
    ids, after = [], None
    while True:
        lines, after = await reading.search(books.shell.store, "default", wanted, limit, after, newest=newest)
        assert len(lines) <= limit
        ids += [json.loads(line)["id"] for line in lines]
        if after is None:
            return ids


async def test_every_filter_agrees_with_a_plain_one(books, monkeypatch):
    monkeypatch.setattr(reading, "SCANNED_AT_ONCE", 15)
    monkeypatch.setattr(reading, "MAX_SCANS_PER_PAGE", 2)
    dice = Random(0)
    await books.tell(
        record(
            run,
            number,
            dice.choice(["call.held", "call.refused", "call.started"]),
            tenant="default" if run % 5 else "other",
            time=START + dice.randrange(30) / 3,
            principal=dice.choice([None, "maria"]),
            tool=dice.choice(["refund", "email"]),
            purpose=dice.choice(["model", "probe"]),
        )
        for run in range(10)
        for number in range(1, 13)
    )
    everything = [json.loads(line) for line in (await books.export())[1:]]
    times = {each["id"]: RecordFilter(since=each["time"]).since for each in everything}
    everything.sort(key=lambda each: (times[each["id"]], each["number"], each["position"]))
    matched = 0
    for _ in range(60):
        fields = dice.sample(["trace_id", "run_id", "principal", "tool", "verdict", "type"], dice.randint(0, 2))
        model, newest = dice.choice(everything), dice.random() < 0.5
        given = {name: model[name] for name in fields if model[name]}
        since, until = (moment(START + dice.randrange(*span) / 3) for span in ((-9, 15), (15, 40)))
        due = [
            each["id"] for each in everything if given.items() <= each.items() and since <= times[each["id"]] < until
        ]
        wanted = RecordFilter(**given, since=since, until=until)
        assert await found(books, wanted, dice.choice([3, 100]), newest=newest) == due[:: -1 if newest else 1]
        matched += len(due)
    assert matched > 500
    for theirs in (RecordFilter(run_id=run_id(5)), RecordFilter(trace_id=f"{6:032x}")):
        assert await found(books, theirs, 100, newest=True) == []


@pytest.mark.parametrize("books", ["sqlite"], indirect=True)
@pytest.mark.parametrize("newest", [True, False])
async def test_no_query_of_a_search_reads_more_than_its_stretch(books, monkeypatch, newest):
    monkeypatch.setattr(reading, "SCANNED_AT_ONCE", 20)
    await books.tell(record(1, number, time=START + number) for number in range(1, 2001))
    connection, instructions = books.database._reader.connection, []
    connection.set_trace_callback(lambda statement: instructions.append(0))
    connection.set_progress_handler(lambda: instructions.append(instructions.pop() + 100), 100)

    wanted = RecordFilter(tool="refund", since=moment(START), until=moment(START + 9999))

    assert await found(books, wanted, 10, newest=newest) == []
    assert 0 < max(instructions) < 2000


async def test_no_cell_of_a_csv_export_is_a_formula_or_too_long(books):
    names = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1", "\uff1d1", 'a",=1\n=2']
    await books.tell(record(1, number, principal=name, note="😀" * 20_000) for number, name in enumerate(names, 1))
    content = b"".join(
        [chunk async for chunk in export.as_csv(export.matching(books.shell.store, "default", RecordFilter()))]
    )
    rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))
    assert [row["principal"] for row in rows] == [*(f"'{name}" for name in names[:-1]), names[-1]]
    assert all(row["data"].startswith('{"note"') and len(row["data"].encode("utf-16-le")) < 2 * 32_767 for row in rows)

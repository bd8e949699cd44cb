"""The chain holds through redelivery, replicas, new keys, erasure and expiry."""

import asyncio
import json
from random import Random

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec import Raw

from checkrein.audit.signatures import Notary, Trust
from checkrein.audit.verification import VerificationError, read_checkpoints, verify
from checkrein.errors import UnavailableError
from checkrein_audit import export, reading
from tests.audit.books import KEY, START, TRUST, record, run_id, runs

DAY = 86_400

on_sqlite = pytest.mark.parametrize("books", ["sqlite"], indirect=True)


async def test_a_record_that_comes_again_is_chained_once_and_each_tenant_verifies_alone(books):
    await books.tell(runs(1, 1, 2) + runs(3, tenant="other"))
    await books.tell(runs(2, 4) + runs(3, tenant="other"))
    assert (await books.verified()).records == 9
    theirs = await books.export("other")
    assert verify(theirs, TRUST).records == 3
    assert {json.loads(line)["tenant"] for line in theirs} == {"other"}


@pytest.mark.parametrize("books", ["postgres"], indirect=True)
async def test_replicas_that_get_the_same_records_write_chains_of_their_own(books):
    replicas, dice, sent = [books.shell, books.restart(), books.restart()], Random(0), runs(*range(100))
    shares = [sent[number::3] + dice.sample(sent, 50) for number in range(3)]

    async def feed(replica, share):
        dice.shuffle(share)
        for start in range(0, len(share), 10):
            await replica.tell("audit", share[start : start + 10])

    await asyncio.gather(*map(feed, replicas, shares, strict=True))
    found = await books.verified()
    assert (found.records, found.gaps, len(found.checkpoint.chains)) == (300, [], 3)
    await books.stop()
    books.now += 2
    await books.restart().tell("audit", runs(100))
    assert len((await books.verified()).checkpoint.chains) == 3


async def test_an_export_ends_at_its_checkpoint_while_records_keep_coming(books, monkeypatch):
    monkeypatch.setattr(reading, "READ_AT_ONCE_BYTES", 1000)
    await books.tell(runs(0, 1, 2))
    lines = []
    async for page in export.whole(books.shell, books.notary, await books.checkpoint()):
        lines += page
        if len(lines) < 10:
            await books.tell(runs(10 + len(lines)))
    assert verify(lines, TRUST).records == 9


async def test_any_text_stays_on_one_line(books):
    text = 'a\nb\u2028c\x85\0 ,"salt": 退款'
    spread = record(1, 2)
    spread.data = Raw(b'{"id":\r\n 18446744073709551617}')
    await books.tell([record(1, 1, principal=text, tool=text, note=text), spread])
    lines = b"\n".join(await books.export()).decode().splitlines()
    first, second = map(json.loads, lines[1:])
    assert (first["principal"], first["tool"], first["data"]["note"]) == (text, None, text)
    assert second["data"] == {"id": 2**64 + 1}
    assert verify(map(str.encode, lines), TRUST).records == 2


@on_sqlite
async def test_a_checkpoint_is_published_after_new_records_and_not_at_rest(books):
    await books.tell(runs(1))
    await books.tell(runs(2))
    await books.after(11)
    await books.after(DAY)
    [letter] = books.published
    assert letter.topic == "checkrein.checkpoints"
    [kept] = read_checkpoints([bytes(letter.value)])
    assert [head.length for head in kept.chains] == [6]
    assert (await books.verified([kept])).kept == 1


@on_sqlite
async def test_a_new_key_carries_on_the_chain_of_the_old_one(books):
    await books.tell(runs(1))
    kept, new = [await books.checkpoint()], Ed25519PrivateKey.generate()
    await books.stop()
    books.now += 2
    books.restart(Notary(new, [KEY.public_key()]))
    await books.tell(runs(2))
    found = await books.verified(kept, Trust([KEY.public_key(), new.public_key()]))
    assert [head.length for head in found.checkpoint.chains] == [6]
    assert (await books.verified(trust=Trust([new.public_key()]))).records == 6
    with pytest.raises(VerificationError, match="not trusted"):
        await books.verified()


async def test_an_erased_record_leaves_no_content_and_stays_erased(books):
    await books.tell(runs(1) + runs(2, tenant="other"))
    kept, ids = [await books.checkpoint()], [f"{run_id(1)}:planner:2", f"{run_id(2)}:planner:2", "absent"]
    assert await books.erase(ids) == 1
    assert await books.erase(ids) == 0
    await books.tell(runs(1))

    found, (_, _, erased, _, told) = await books.verified(kept), map(json.loads, await books.export())
    assert (found.records, found.erased) == (4, 1)
    assert (erased["data"], erased["salt"], erased["erased"]["by"]) == ({}, None, "ops")
    assert (told["type"], told["principal"], told["data"]["records"]) == ("audit.erased", "ops", ids[:1])
    assert verify(await books.export("other"), TRUST).erased == 0


async def test_records_stay_until_a_retention_is_set_and_the_rest_then_verifies(books):
    await books.tell(runs(1))
    outlived = await books.checkpoint()
    await books.tell([record(2, 1), record(2, 2, time=START + 20 * DAY)])
    kept = await books.checkpoint()
    await books.after(40 * DAY)
    assert (await books.verified()).records == 5

    await books.stop()
    books.restart(keep="30d")
    await books.tell(runs(3, time=books.now))
    await books.after(11)
    found = await books.verified([outlived, kept])
    assert (found.records, found.gaps, found.kept, found.outlived) == (4, [], 1, 1)
    await books.after(40 * DAY)
    assert (await books.verified()).records == 0
    await books.tell(runs(4, time=books.now))
    assert (await books.verified()).records == 3


@on_sqlite
async def test_a_forged_date_expires_nothing(books):
    await books.tell(runs(1))
    await books.sql("UPDATE audit_records SET time = 0, body = CAST(replace(body, '2027-', '2001-') AS BLOB)")
    await books.stop()
    books.restart(keep="30d")
    await books.after(11)
    with pytest.raises(VerificationError, match=r"line 2: .* has been changed"):
        await books.verified()


@on_sqlite
async def test_an_export_that_loses_records_to_expiry_breaks_off(books):
    await books.stop()
    books.restart(keep="1d")
    await books.tell(runs(1))
    pages = export.whole(books.shell, books.notary, await books.checkpoint())
    await books.after(2 * DAY)
    with pytest.raises(UnavailableError, match="Export again"):
        _ = [page async for page in pages]

"""Whatever is done to an export, or to the database behind it, verification names the first bad line."""

import json
from random import Random

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec.json import decode, encode

from checkrein.audit import gaps, lines
from checkrein.audit.signatures import Notary
from checkrein.audit.verification import VerificationError, read_checkpoints, verify
from checkrein.errors import InvalidInputError
from checkrein.resources import Erasure, moment
from checkrein_audit.chains import Chain
from tests.audit.books import START, TRUST, record, run_id, runs

SEEDS = range(300)
STRANGER = Notary(Ed25519PrivateKey.generate())

on_sqlite = pytest.mark.parametrize("books", ["sqlite"], indirect=True)


@pytest.fixture
async def export(books):
    """Three chains, with two erased records."""
    for first in (0, 5, 10):
        await books.tell(runs(*range(first, first + 5)))
        await books.stop()
        books.restart()
    await books.erase([f"{run_id(1)}:planner:2", f"{run_id(7)}:planner:1"])
    export = await books.export()
    found = verify(export, TRUST)
    assert (found.records, found.erased, found.gaps) == (46, 2, [])
    assert len(found.checkpoint.chains) >= 3
    return export


def fault(export, kept=None):
    with pytest.raises(VerificationError) as caught:
        verify(export, TRUST, kept)
    return caught.value


def relinked(before, line, **data):
    """The line as someone would forge it who knows the format, and has no key."""
    return lines.write_line(before, lines.envelope_of(line), b"0" * 32, json.dumps(data).encode())


def change(dice, export, at):
    line = bytearray(export[at])
    place = dice.randrange(len(line))
    line[place] = dice.choice([byte for byte in (*b'01afAF", }:\\\xff', line[place] ^ 0x20) if byte != line[place]])
    export[at] = bytes(line)
    return at


def insert_a_byte(dice, export, at):
    at = max(1, at)
    place = dice.randrange(1, len(export[at]))
    export[at] = export[at][:place] + bytes([dice.choice(b' 0"x')]) + export[at][place:]
    return at


def drop(dice, export, at):
    del export[at : at + dice.randint(1, 20)]
    return at


def cut(dice, export, at):
    export[at:] = [export[at][: dice.randrange(len(export[at]))]] * dice.randint(0, 1)
    return at


def add(dice, export, at):
    at += 1
    copied = dice.choice([line for line in export if line not in export[at : at + 1]])
    export.insert(at, copied)
    return at


def swap(dice, export, at):
    other = dice.choice([each for each in range(len(export)) if each != at])
    export[at], export[other] = export[other], export[at]
    return min(at, other)


def erase_without_the_key(dice, export, at):
    at = dice.choice([each for each in range(1, len(export)) if not lines.erasure_in(export[each])])
    erasure = Erasure(lines.content_digest(export[at]), "ops", "e1", moment(START))
    genuine = next(filter(None, map(lines.erasure_in, export)))
    erasure.key, erasure.signature = genuine.key, genuine.signature
    export[at] = lines.erased_line(export[at], dice.choice([erasure, genuine, STRANGER.sign(erasure)]))
    return at


@on_sqlite
async def test_any_change_to_an_export_is_caught_at_its_first_bad_line(export):
    for damage in (change, insert_a_byte, drop, cut, add, swap, erase_without_the_key):
        for seed in SEEDS:
            dice, damaged = Random(seed), list(export)
            first_bad = damage(dice, damaged, dice.randrange(len(export)))
            assert fault(damaged).line == first_bad + 1, (damage.__name__, seed)


@on_sqlite
async def test_a_chain_that_is_rehashed_or_extended_without_the_key_is_caught(export):
    for at in range(2, len(export)):
        chain, forged = json.loads(export[at])["chain"], list(export)
        for each in (n for n in range(at, len(export)) if json.loads(export[n])["chain"] == chain):
            is_first = json.loads(export[each])["position"] == 1
            forged[each] = relinked(
                lines.FIRST_HASH.encode() if is_first else lines.stated_hash(forged[each - 1]), export[each]
            )
        assert "rewritten" in str(fault(forged))
    following = lines.envelope_of(export[-1])
    following.position += 1
    assert "added" in str(fault([*export, lines.write_line(lines.stated_hash(export[-1]), following, b"0", b"{}")]))
    resigned = encode(STRANGER.sign(verify(export, TRUST).checkpoint))
    assert "not trusted" in str(fault([resigned, *export[1:]]))


@on_sqlite
async def test_a_tail_cut_anywhere_is_caught_against_a_kept_checkpoint(books):
    exports = []
    for run in range(12):
        exports.append(await books.export())
        await books.tell(runs(run))
        if run % 4 == 3:
            await books.stop()
            books.restart()
    for age, export in enumerate(exports):
        for kept_at, later in enumerate(exports):
            kept = list(read_checkpoints(later))
            if kept_at <= age:
                assert verify(export, TRUST, kept).kept == 1
            else:
                assert "kept checkpoint" in str(fault(export, kept))


@on_sqlite
async def test_a_kept_checkpoint_must_be_genuine_and_of_this_tenant(books):
    await books.tell(runs(1))
    for kept in ([], [await books.checkpoint("other")], [STRANGER.sign(await books.checkpoint())]):
        with pytest.raises(InvalidInputError, match="kept checkpoint"):
            await books.verified(kept)


async def test_the_service_signs_nothing_that_the_administrator_has_written(books):
    await books.tell(runs(1))
    *_, before, last = await books.export()
    forged = relinked(lines.stated_hash(before), last, note="forged")
    [(body,)] = await books.sql("SELECT body FROM audit_chains")
    chain = decode(body, type=Chain)
    chain.seal.head.hash = lines.stated_hash(forged).decode()
    await books.sql("UPDATE audit_records SET body = :line WHERE position = 3", line=forged)
    await books.sql("UPDATE audit_chains SET body = :body", body=encode(chain))

    await books.tell(runs(2))
    checkpoint = await books.checkpoint()
    assert (checkpoint.broken, [(head.chain, head.length) for head in checkpoint.chains]) == ([0], [(1, 3)])
    assert fault(await books.export()).record == f"{run_id(1)}:planner:1"


@pytest.mark.parametrize("place", [(0, 4), (0, 99), (5, 1)])
async def test_a_row_added_by_the_administrator_shows_and_blocks_nothing(books, place):
    await books.tell(runs(1))
    copied = "tenant, :chain, :position, number, time, trace_id, opens, type, principal, tool, verdict, body"
    columns = f"id, {copied.replace(':', '')}"
    statement = f"INSERT INTO audit_records ({columns}) SELECT 'forged', {copied} FROM audit_records WHERE number = 3"
    await books.sql(statement.replace(":chain", str(place[0])).replace(":position", str(place[1])))
    assert fault(await books.export()).line == 5
    await books.tell(runs(2))
    assert len(export := await books.export()) == 8
    assert fault(export).record == f"{run_id(1)}:planner:3"


@on_sqlite
async def test_a_database_that_is_set_back_and_written_on_is_caught_against_a_kept_checkpoint(books):
    await books.tell(runs(1))
    [(earlier,)] = await books.sql("SELECT body FROM audit_chains")
    await books.tell(runs(2))
    kept = [await books.checkpoint()]
    await books.sql("DELETE FROM audit_records WHERE position > 3")
    assert "ends, without position 4" in str(fault(await books.export()))
    await books.sql("UPDATE audit_chains SET body = :body", body=earlier)
    assert "tail was cut" in str(fault(await books.export(), kept))
    await books.tell(runs(3, 4))
    assert "rewritten since a kept checkpoint" in str(fault(await books.export(), kept))


@on_sqlite
@pytest.mark.parametrize(("chain", "needs_kept"), [(0, False), (1, True)])
async def test_a_chain_that_is_dropped_whole_is_caught(books, chain, needs_kept):
    await books.tell(runs(1))
    await books.stop()
    books.restart()
    await books.tell(runs(2))
    kept = [await books.checkpoint()]
    await books.sql(f"DELETE FROM audit_records WHERE chain = {chain}")
    await books.sql(f"DELETE FROM audit_chains WHERE id = 'default {chain}'")
    assert f"chain {chain}" in str(fault(await books.export(), kept if needs_kept else None))


@on_sqlite
async def test_records_that_never_arrived_show_as_gaps(books, monkeypatch):
    monkeypatch.setattr(gaps, "MAX_TALLIES_IN_MEMORY", 2)
    sent = [*runs(*range(3, 9)), record(1, 1), record(1, 4), record(2, 2)]
    Random(0).shuffle(sent)
    await books.tell(sent)
    found = await books.verified()
    assert sorted((gap.run_id, gap.missing, gap.last) for gap in found.gaps) == [(run_id(1), 2, 4), (run_id(2), 1, 2)]
    await books.tell([record(1, 3), record(1, 2), record(2, 1)])
    assert (await books.verified()).gap_count == 0

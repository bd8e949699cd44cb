"""What reaches the audit service late, or cannot be handled there, is treated as its run and its tenant require."""

import json

import pytest

from checkrein.api.requests import NewErasure
from checkrein.api.routes import Caller
from checkrein.messages import Purge, Record, SubjectFound
from checkrein.shell.mail import Quarantined
from checkrein.shell.step import encode
from checkrein_audit.dead_letters import StoredDeadLetter
from checkrein_audit.subjects.machine import Requested
from checkrein_audit.tables import DEAD_LETTERS
from tests.audit.books import record, run_id


async def test_a_record_that_its_runs_erasure_has_overtaken_is_erased_too(books):
    early, late = (record(1, number, note="about C-1042") for number in (1, 2))
    await books.tell([early])
    asked = Requested(Caller("ops", "default", frozenset({"operator"})), NewErasure(values=["C-1042"]))
    erasure = await books.shell.ask("audit", asked)
    await books.after(0)
    await books.tell([SubjectFound(erasure.id, [run_id(1)], [], [], 0), Purge(early.subject, [erasure.id])])
    await books.after(0)

    await books.tell([late])
    await books.after(10)

    lines = await books.export()
    assert [line for line in lines if b"C-1042" in line] == []
    assert [json.loads(line)["type"] for line in lines].count("erasure.done") == 1
    assert (await books.verified()).erased == 2


async def test_a_message_that_was_set_aside_is_its_own_tenants_and_is_not_shown(books):
    value = encode(record(1, 1, tenant="other", note="Bluebell"))
    await books.tell([Quarantined(Record("checkrein.inbox.audit", 0, 7, 0, [], value), "KeyError")])

    [letter], _ = await books.shell.store.page(StoredDeadLetter, DEAD_LETTERS, {}, limit=9, after=None)

    assert (letter.public().tenant, letter.public(with_content=True).value) == ("other", None)


@pytest.mark.parametrize("days", [1, 90])
async def test_a_changed_retention_holds_for_earlier_dead_letters(books, days):
    async def rows_after(seconds):
        await books.stop()
        books.restart(keep_runs=f"{days}d")
        await books.after(seconds)
        return await books.sql("SELECT id FROM audit_dead_letters UNION ALL SELECT id FROM payloads")

    await books.tell([Quarantined(Record("checkrein.inbox.audit", 0, 7, 0, [], b"{"), "KeyError")])

    assert len(await rows_after(days * 86400 - 60)) == 2
    assert await rows_after(120) == []

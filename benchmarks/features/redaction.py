"""What masking costs, in CPU time: for a usual record, for one with personal data, and for text made to be slow."""

import time
from collections.abc import AsyncIterator
from pathlib import Path

from benchmarks.harness.figures import BenchmarkError, Figure
from checkrein.redaction import Redactor
from checkrein.shell.step import encode

RECORDS = 20_000
SIZES = (50_000, 400_000)
MAX_GROWTH = 2.5

_REFUND = {"order_id": "A1001", "amount": 42.5}
_ORDER = {
    "customer": {"id": "C1234", "name": "Jane Doe", "email": "jane@example.com"},
    "items": [{"sku": f"SKU-{n}", "name": "A desk lamp with shade", "quantity": 1, "price": 8.5} for n in range(7)],
}
_SAMPLES: dict[str, dict[str, object]] = {
    "nothing to mask": {"arguments": _REFUND | {"note": "The lamp came broken"}},
    "an email address": {"arguments": _REFUND | {"note": "Write to jane@example.com"}},
    "an email address deep in a result of 700 bytes": {"result": _ORDER},
}
_HOSTILE = (
    "1",
    "4111 ",
    "a@",
    "a.",
    "\\",
    "[",
    "%20",
    "\uff11",
    "password: ",
    "DE89 ",
    "-eyJaaaaaaaa",
    "://a:",
    "a@b.co ",
    "(415) 555-0132 ",
)
# It gives every finder a reason to read the whole text.
_BAIT = " a@b.co 4111111111111111 13812345678 (415) 555-0132 DE89370400440532013000 x://a:b@c password: x ssn: 1 aq"


async def redaction(folder: Path, scale: float) -> AsyncIterator[Figure]:
    redactor = Redactor(values=[f"secret-{n:020}" for n in range(20)], fields=["ssn"], patterns={"slow": "(a+)+q"})
    for name, data in _SAMPLES.items():
        ids = (f"run_{number:028x}.1.0" for number in range(int(RECORDS * scale) + 1))
        records = [encode({"call_id": id, "tool": "refund", **data}) for id in ids]
        began = time.process_time()
        for record in records:
            redactor.record(record, [])
        yield Figure(f"masking a record with {name}", (time.process_time() - began) / len(records) * 1e6, "µs")
    slowest = [
        max(_seconds(redactor, unit * (size // len(unit)) + _BAIT) for unit in _HOSTILE) / size for size in SIZES
    ]
    if slowest[1] > MAX_GROWTH * slowest[0]:
        raise BenchmarkError("the time for masking grows faster than the text")
    for size, seconds in zip(SIZES, slowest, strict=True):
        yield Figure(f"masking the slowest hostile text of {size:,} characters", seconds * 1e6, "µs a character")


def _seconds(redactor: Redactor, text: str) -> float:
    began = time.process_time()
    redactor.text(text)
    return time.process_time() - began

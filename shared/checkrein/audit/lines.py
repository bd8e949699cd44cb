"""A record as one line of JSON, the same in the database and in an export.

    {"hash":"...",  "chain":0,"position":1,...,"verdict":null  ,"salt":"...","data":{...}}
                    the envelope                                the content

    hash = sha256(the hash before + envelope + sha256(content)), over these very bytes, with hashes in hex

The content enters only through its digest, so it can be erased while the chain holds. The salt goes with it, and
then nobody can test a guess against the digest.
"""

from datetime import datetime
from hashlib import sha256
from typing import Annotated

from msgspec import Meta, Struct, json

from checkrein.resources import Erasure

FIRST_HASH = "0" * 64

_HASH = slice(9, 73)
_ENVELOPE_START = 75
# A quote inside a JSON string is escaped, so the first of these is where the envelope ends.
_SALT = b',"salt":'
_ERASED = _SALT + b'null,"data":{},"erased":'
# Raw, the first two can only stand between tokens and the rest only in strings. Some readers end a line at each.
_BREAKS = {b"\n": b" ", b"\r": b" ", **{each.encode(): b"\\u%04x" % ord(each) for each in "\x85\u2028\u2029"}}

_encode = json.Encoder().encode
_decode_erasure = json.Decoder(Erasure).decode


class Envelope(Struct):
    """What is known of a record even after its erasure."""

    chain: int
    position: int
    id: str
    tenant: str
    run_id: str | None
    trace_id: str
    requester: str | None
    stream: str
    number: Annotated[int, Meta(ge=1, lt=2**31)]
    type: str
    time: Annotated[datetime, Meta(tz=True)]
    principal: str
    tool: str | None
    verdict: str | None


envelope_of = json.Decoder(Envelope).decode


def write_line(before: bytes, envelope: Envelope, salt: bytes, data: bytes) -> bytes:
    """`before` is the hash of the record before."""
    fields, content = _unbroken(_encode(envelope)[1:-1]), b'%b"%b","data":%b}' % (_SALT, salt, _unbroken(data))
    return _joined(_link(before, fields, sha256(content).hexdigest()), fields, content)


def stated_hash(line: bytes) -> bytes:
    return line[_HASH]


def follows(before: bytes, line: bytes) -> bool:
    """Whether the line is, to the byte, one that hashes to what it states. An erasure's signature is not checked."""
    fields, content = _parts(line)
    erasure = erasure_in(line) if content.startswith(_ERASED) else None
    digest = erasure.digest if erasure else sha256(content).hexdigest()
    return line.startswith(_joined(_link(before, fields, digest), b"", b""))


def content_digest(line: bytes) -> str:
    return sha256(_parts(line)[1]).hexdigest()


def data_of(line: bytes) -> bytes:
    """The record's data, with the line's closing brace. An erased record has none."""
    content = _parts(line)[1]
    return b"" if content.startswith(_ERASED) else content.partition(b'"data":')[2]


def erased_line(line: bytes, erasure: Erasure) -> bytes:
    return _joined(stated_hash(line), _parts(line)[0], _ERASED + _encode(erasure) + b"}")


def erasure_in(line: bytes) -> Erasure | None:
    """What stands in place of the content, if it is exactly what `erased_line` writes."""
    content = _parts(line)[1]
    if not content.startswith(_ERASED):
        return None
    try:
        erasure = _decode_erasure(content[len(_ERASED) : -1])
    except ValueError:
        return None
    return erasure if erased_line(line, erasure) == line else None


def _parts(line: bytes) -> tuple[bytes, bytes]:
    end = line.find(_SALT)
    return line[_ENVELOPE_START:end], line[end:]


def _link(before: bytes, fields: bytes, digest: str) -> bytes:
    return sha256(before + fields + digest.encode()).hexdigest().encode()


def _joined(hash: bytes, fields: bytes, content: bytes) -> bytes:
    return b'{"hash":"%b",%b%b' % (hash, fields, content)


def _unbroken(text: bytes) -> bytes:
    if text.isascii() and b"\n" not in text and b"\r" not in text:
        return text
    for mark, stand_in in _BREAKS.items():
        text = text.replace(mark, stand_in)
    return text

"""Statements that the checkpoint key vouches for. One kind of statement never passes for another."""

import hashlib
from collections.abc import Iterable

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from msgspec import json
from msgspec.structs import replace

from checkrein.resources import Signed

_MAX_REMEMBERED = 4096


def key_id(key: Ed25519PublicKey) -> str:
    return hashlib.sha256(key.public_bytes_raw()).hexdigest()[:16]


class Trust:
    """The public keys whose word counts."""

    def __init__(self, keys: Iterable[Ed25519PublicKey]) -> None:
        self._keys = {key_id(key): key for key in keys}

    def knows(self, statement: Signed) -> bool:
        return statement.key in self._keys

    def accepts(self, statement: Signed) -> bool:
        try:
            self._keys[statement.key].verify(signature := bytes.fromhex(statement.signature), _text(statement))
        except KeyError, ValueError, InvalidSignature:
            return False
        return signature.hex() == statement.signature


class Notary(Trust):
    """Signs with one key, and trusts the `earlier` ones too."""

    def __init__(self, key: Ed25519PrivateKey, earlier: Iterable[Ed25519PublicKey] = ()) -> None:
        super().__init__([key.public_key(), *earlier])
        self._key, self._key_id = key, key_id(key.public_key())
        # A head is read back by the very next commit, and checking a signature costs three times as much as making it.
        self._made: dict[str, bytes] = {}

    def sign[S: Signed](self, statement: S) -> S:
        statement = replace(statement, key=self._key_id)
        text = _text(statement)
        statement.signature = self._key.sign(text).hex()
        if len(self._made) >= _MAX_REMEMBERED:
            self._made.clear()
        self._made[statement.signature] = text
        return statement

    def accepts(self, statement: Signed) -> bool:
        return self._made.get(statement.signature) == _text(statement) or super().accepts(statement)


def _text(statement: Signed) -> bytes:
    """Its JSON with an empty signature. The JSON begins with the statement's type."""
    return json.encode(replace(statement, signature=""))

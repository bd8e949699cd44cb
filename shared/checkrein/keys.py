"""The key pair behind permits. Approval alone holds the private half, and the executor the public one."""

import base64
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from checkrein.errors import ConfigError

PRIVATE = "CHECKREIN_PERMIT_KEY"
PUBLIC = "CHECKREIN_PERMIT_PUBLIC_KEY"
PSEUDONYM = "CHECKREIN_PSEUDONYM_KEY"

_FILES = {PSEUDONYM: "pseudonym.key", PRIVATE: "permit.key", PUBLIC: "permit.pub"}


def ensure_keys(data_dir: Path) -> dict[str, str]:
    """Make the pair in the data folder unless it is there, and return it by variable name."""
    folder = data_dir / "keys"
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        private = _write_once(folder / _FILES[PRIVATE], Ed25519PrivateKey.generate().private_bytes_raw())
        key = Ed25519PrivateKey.from_private_bytes(_decode(PRIVATE, private))
        public = _write_once(folder / _FILES[PUBLIC], key.public_key().public_bytes_raw())
        return {PRIVATE: private, PUBLIC: public, PSEUDONYM: _write_once(folder / _FILES[PSEUDONYM], os.urandom(32))}
    except OSError as error:
        raise ConfigError(f"cannot keep keys in {folder}: {error.strerror}. Set CHECKREIN_DATA_DIR.") from None


def ensure_keys_unless_given(data_dir: Path) -> None:
    if not os.environ.get(PRIVATE):
        ensure_keys(data_dir)


def signing_key(data_dir: Path) -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(_read(PRIVATE, data_dir))


def verifying_key(data_dir: Path) -> Ed25519PublicKey:
    if os.environ.get(PRIVATE) and not os.environ.get(PUBLIC):
        return signing_key(data_dir).public_key()
    return Ed25519PublicKey.from_public_bytes(_read(PUBLIC, data_dir))


def pseudonym_key(data_dir: Path, *, alone: bool) -> bytes:
    """Every service needs the same one, so only a process that runs them all `alone` may make it."""
    if alone and not os.environ.get(PSEUDONYM):
        ensure_keys(data_dir)
    return _read(PSEUDONYM, data_dir)


def _read(variable: str, data_dir: Path) -> bytes:
    path = data_dir / "keys" / _FILES[variable]
    try:
        return _decode(variable, os.environ.get(variable) or path.read_text())
    except OSError:
        raise ConfigError(f"{variable} is not set and {path} cannot be read. Run `checkrein keys`.") from None


def _decode(variable: str, text: str) -> bytes:
    with suppress(ValueError):
        if len(key := base64.b64decode(text)) == 32:
            return key
    raise ConfigError(f"{variable} or its file {_FILES[variable]} is not a key. Use one from `checkrein keys`.")


def _write_once(path: Path, key: bytes) -> str:
    """The file appears whole or not at all, and the first of several writers wins."""
    if not path.exists():
        with tempfile.NamedTemporaryFile(dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(base64.b64encode(key) + b"\n")
            draft.flush()
            os.fsync(draft)
            path.hardlink_to(draft.name)
    return path.read_text().strip()

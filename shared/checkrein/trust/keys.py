"""Two key pairs. Approval alone signs permits, for the executor. Audit alone signs checkpoints, for auditors."""

import os
import tempfile
from base64 import b64decode, b64encode
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from checkrein.errors import ConfigError

PRIVATE = "CHECKREIN_PERMIT_KEY"
PUBLIC = "CHECKREIN_PERMIT_PUBLIC_KEY"
PSEUDONYM = "CHECKREIN_PSEUDONYM_KEY"
CHECKPOINT_PRIVATE = "CHECKREIN_CHECKPOINT_KEY"
CHECKPOINT_PUBLIC = "CHECKREIN_CHECKPOINT_PUBLIC_KEYS"

FILES = {
    PRIVATE: "permit.key",
    PUBLIC: "permit.pub",
    CHECKPOINT_PRIVATE: "checkpoint.key",
    CHECKPOINT_PUBLIC: "checkpoint.pub",
    PSEUDONYM: "pseudonym.key",
}
HOLDERS = (
    (PRIVATE, "approval", "secret"),
    (PUBLIC, "executor", ""),
    (CHECKPOINT_PRIVATE, "audit", "secret"),
    (CHECKPOINT_PUBLIC, "audit, auditors", ""),
    (PSEUDONYM, "all but gateway", "secret"),
)


def ensure_keys(data_dir: Path) -> dict[str, str]:
    """Make the keys in the data folder unless they are there, and return them by variable name."""
    keys = {}
    with _folder(data_dir) as folder:
        for private, public in ((PRIVATE, PUBLIC), (CHECKPOINT_PRIVATE, CHECKPOINT_PUBLIC)):
            keys[private] = _write_once(folder / FILES[private], Ed25519PrivateKey.generate().private_bytes_raw())
            key = Ed25519PrivateKey.from_private_bytes(_decode(private, keys[private]))
            keys[public] = ",".join(_write_once(folder / FILES[public], key.public_key().public_bytes_raw()).split())
        keys[PSEUDONYM] = _write_once(folder / FILES[PSEUDONYM], os.urandom(32))
    return keys


def rotate_checkpoint_key(data_dir: Path) -> None:
    """Replace the private key. Its public half stays listed, since what it has signed must still verify."""
    key = Ed25519PrivateKey.generate()
    listed = [
        *ensure_keys(data_dir)[CHECKPOINT_PUBLIC].encode().split(b","),
        b64encode(key.public_key().public_bytes_raw()),
    ]
    with _folder(data_dir) as folder:
        for variable, text in (
            (CHECKPOINT_PUBLIC, b"\n".join(listed)),
            (CHECKPOINT_PRIVATE, b64encode(key.private_bytes_raw())),
        ):
            with _draft(folder, text) as draft:
                draft.replace(folder / FILES[variable])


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


def checkpoint_key(data_dir: Path) -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(_read(CHECKPOINT_PRIVATE, data_dir))


def checkpoint_public_keys(data_dir: Path) -> list[Ed25519PublicKey]:
    """The present key and those before it, or none if they are neither given nor in the data folder."""
    path = data_dir / "keys" / FILES[CHECKPOINT_PUBLIC]
    if os.environ.get(CHECKPOINT_PUBLIC) or os.path.exists(path):  # noqa: PTH110 - Path.exists raises if it may not look.
        return public_keys(_given(CHECKPOINT_PUBLIC, data_dir))
    return []


def public_keys(text: str) -> list[Ed25519PublicKey]:
    """Read keys that are parted by commas or lines."""
    keys = text.replace(",", " ").split()
    return [Ed25519PublicKey.from_public_bytes(_decode(CHECKPOINT_PUBLIC, key)) for key in keys]


def _read(variable: str, data_dir: Path) -> bytes:
    return _decode(variable, _given(variable, data_dir))


def _given(variable: str, data_dir: Path) -> str:
    path = data_dir / "keys" / FILES[variable]
    try:
        return os.environ.get(variable) or path.read_text("utf-8-sig", "replace")
    except OSError:
        raise ConfigError(f"{variable} is not set and {path} cannot be read. Run `checkrein keys`.") from None


def _decode(variable: str, text: str) -> bytes:
    with suppress(ValueError):
        if len(key := b64decode(text)) == 32:
            return key
    raise ConfigError(f"{variable} or its file {FILES[variable]} is not a key. Use one from `checkrein keys`.")


@contextmanager
def _folder(data_dir: Path) -> Generator[Path]:
    folder = data_dir / "keys"
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        yield folder
    except OSError as error:
        raise ConfigError(f"cannot keep keys in {folder}: {error.strerror}. Set CHECKREIN_DATA_DIR.") from None


def _write_once(path: Path, key: bytes) -> str:
    """The first of several writers wins."""
    if not path.exists():
        with _draft(path.parent, b64encode(key)) as draft, suppress(FileExistsError):
            path.hardlink_to(draft)
    return path.read_text().strip()


@contextmanager
def _draft(folder: Path, text: bytes) -> Generator[Path]:
    """A file that is on the disk already, so that it appears whole or not at all."""
    with tempfile.TemporaryDirectory(dir=folder) as drafts:
        path = Path(drafts, "draft")
        path.touch(mode=0o600)
        with path.open("wb") as draft:
            draft.write(text + b"\n")
            draft.flush()
            os.fsync(draft)
        yield path

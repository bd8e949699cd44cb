"""What the environment says about where a process runs."""

import os
import re
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Self

from dotenv import dotenv_values

from checkrein.errors import ConfigError

STATEFUL = ("planner", "executor", "approval", "audit")
SERVICES = (*STATEFUL, "gateway")
SQLITE_FILE = "checkrein.db"
DEFAULT_MAX_TASKS = 4096

_from_files: dict[Path, set[str]] = {}


def read_variables(path: Path) -> dict[str, str]:
    """The variables of a .env file, if there is one. Raises ConfigError."""
    try:
        given = dotenv_values(path, encoding="utf-8-sig", interpolate=False)
    except (OSError, ValueError) as error:
        raise _unreadable(path, error) from None
    return {name: value for name, value in given.items() if value is not None}


def load_variables(path: Path) -> None:
    """Add the variables of a .env file to those that are set already. Raises ConfigError.

    When it is read again, the variables that it has set follow it.
    """
    own = _from_files.setdefault(path.absolute(), set())
    values = {name: value for name, value in read_variables(path).items() if name in own or name not in os.environ}
    for name in own - values.keys():
        os.environ.pop(name, None)
    own.update(values)
    try:
        os.environ.update(values)
    except (OSError, ValueError) as error:  # Such as for a NUL, which no variable can hold.
        raise _unreadable(path, error) from None


def _unreadable(path: Path, error: Exception) -> ConfigError:
    return ConfigError(f"{path}: cannot be read ({type(error).__name__}). Save it as plain UTF-8 text.")


@contextmanager
def restored_on_failure() -> Generator[None]:
    """Put the variables back as they were, if the block raises."""
    before = dict(os.environ)
    try:
        yield
    except Exception:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
        raise


@dataclass(frozen=True)
class KafkaSecurity:
    """Each field is the variable CHECKREIN_KAFKA_<FIELD>, and empty where that is unset."""

    protocol: str = ""
    mechanism: str = ""
    username: str = ""
    password: str = field(default="", repr=False)
    ca_file: str = ""
    cert_file: str = ""
    key_file: str = ""

    @classmethod
    def from_environment(cls) -> Self:
        return cls(*(os.environ.get(f"CHECKREIN_KAFKA_{each.name.upper()}", "") for each in fields(cls)))


@dataclass(frozen=True)
class Settings:
    data_dir: Path
    database_url: str | None
    kafka: str | None
    service_urls: dict[str, list[str]]
    kafka_security: KafkaSecurity = KafkaSecurity()
    max_tasks: int = DEFAULT_MAX_TASKS

    @classmethod
    def from_environment(cls) -> Self:
        urls = {service: os.environ.get(f"CHECKREIN_{service.upper()}_URL", "") for service in SERVICES}
        return cls(
            data_dir=Path(os.environ.get("CHECKREIN_DATA_DIR") or ".checkrein"),
            database_url=os.environ.get("CHECKREIN_DATABASE_URL") or None,
            kafka=os.environ.get("CHECKREIN_KAFKA") or None,
            service_urls={service: text.replace(",", " ").split() for service, text in urls.items() if text},
            kafka_security=KafkaSecurity.from_environment(),
            max_tasks=_max_tasks(),
        )

    @classmethod
    def of_this_folder(cls) -> Self:
        """For a command that reads no config, and so takes ./.env. Raises ConfigError."""
        load_variables(Path(".env"))
        return cls.from_environment()


def _max_tasks() -> int:
    given = os.environ.get("CHECKREIN_MAX_TASKS", "").strip() or str(DEFAULT_MAX_TASKS)
    if not re.fullmatch(r"[1-9][0-9]{0,5}", given):
        raise ConfigError(f"CHECKREIN_MAX_TASKS is {given!r}. Set it to a whole number from 1 to 999999, or unset it.")
    return int(given)

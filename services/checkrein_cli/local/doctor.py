"""`checkrein doctor`: tries all that the named services depend on. It changes nothing, and runs no tool."""

import asyncio
import logging
import os
from argparse import Namespace
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from functools import partial

from sqlalchemy import Connection

from checkrein.config.loading import load_config
from checkrein.config.models import Model
from checkrein.config.schema import Config
from checkrein.errors import CheckreinError, ConfigError
from checkrein.protocols.outbound import NoResponseError, Outbound
from checkrein.settings import SERVICES, SQLITE_FILE, STATEFUL, Settings
from checkrein.shell.kafka.connection import Kafka
from checkrein.shell.postgres import Postgres
from checkrein.trust import keys
from checkrein.values import parse_leniently
from checkrein_cli.exits import Exit
from checkrein_cli.output.listing import report
from checkrein_cli.output.terminal import fields
from checkrein_executor.sandbox.tools import try_sandboxes
from checkrein_gateway.forwarding import Upstream, require_health
from checkrein_planner.model.failures import failure
from checkrein_planner.model.requests import Requests

Check = Callable[[], Awaitable[str]]
"""Returns what it found, or raises CheckreinError with cause and remedy."""


@dataclass
class Finding:
    part: str
    ok: bool
    detail: str


def examine(options: Namespace) -> Exit:
    logging.disable()  # Kafka's client logs each failed connection, and the finding says it once.
    names, config = options.services or list(SERVICES), Config()
    try:
        config = load_config(options.config, names)
        findings = [Finding("config", True, f"{options.config} is good.")]
    except ConfigError as error:
        findings = [Finding("config", False, str(error))]
    findings += asyncio.run(_find(dict(_checks(names, config, Settings.from_environment()))))
    report(
        options, findings, *fields({f"{'ok  ' if each.ok else 'FAIL'}  {each.part}": each.detail for each in findings})
    )
    return Exit.OK if all(each.ok for each in findings) else Exit.FAILED


def _checks(names: list[str], config: Config, settings: Settings) -> Iterator[tuple[str, Check]]:
    local = [name for name in STATEFUL if name in names]
    for name, model in config.models.items():
        yield f"model {name}", partial(_model, model)
    if local:
        yield "broker", partial(_broker, config, settings, local)
        yield "database", partial(_database, settings, local)
        yield "keys", partial(asyncio.to_thread, _keys, settings, local)
    if "executor" in names and config.tools:
        yield "sandbox", partial(asyncio.to_thread, _sandbox, config)
    for name in STATEFUL if "gateway" in names else ():
        if name not in names:
            yield name, partial(_upstream, name, settings)


async def _find(checks: dict[str, Check]) -> list[Finding]:
    async def find(part: str) -> Finding:
        try:
            return Finding(part, True, await checks[part]())
        except CheckreinError as error:
            return Finding(part, False, str(error))

    return await asyncio.gather(*map(find, checks))


async def _model(model: Model) -> str:
    """One short completion, since only that proves the address, the key and the model's name together.

    It has a run's settings. A lower limit would be refused for a model that thinks first.
    """
    body = Requests(model).head(model.model, bool(model.stream), False)
    body += b'"messages":[{"role":"user","content":"Say OK."}]}'
    outbound = Outbound()
    try:
        url = model.url("chat/completions")
        response = await outbound.send("POST", url, model.request_headers, body, seconds=model.timeout)
    except NoResponseError as error:
        raise ConfigError(f"{error}. Check that its server runs, and its base_url.") from None
    finally:
        await outbound.close()
    if response.status != 200:
        raise ConfigError(failure(model, response.status, parse_leniently(response.text())).detail)
    if b'"choices"' not in response.body:
        raise ConfigError("the answer is no chat completion. Check its base_url, which usually ends in /v1.")
    return f"{model.model} answers."


async def _broker(config: Config, settings: Settings, local: list[str]) -> str:
    if not settings.kafka:
        if len(local) < len(STATEFUL):
            raise ConfigError("services that run apart need Kafka. Set CHECKREIN_KAFKA.")
        return "None is set, so triggers are idle." if config.triggers else "None is set, and none is needed."
    kafka = Kafka(settings.kafka, settings.kafka_security)
    try:
        topics = await kafka.reach()
    finally:
        await kafka.close()
    if missing := sorted({trigger.topic for trigger in config.triggers} - topics):
        raise ConfigError(f"a trigger's topic is not there: {', '.join(missing)}. Create it, or allow reading it.")
    return f"{settings.kafka} answers."


async def _database(settings: Settings, local: list[str]) -> str:
    if settings.database_url:
        database = Postgres(settings.database_url)
        try:
            return await database.read(_postgres)
        finally:
            await database.close()
    if len(local) < len(STATEFUL):
        raise ConfigError("services that run apart need PostgreSQL. Set CHECKREIN_DATABASE_URL.")
    path = (settings.data_dir / SQLITE_FILE).absolute()
    nearest = next(filter(os.path.exists, (path, *path.parents)))
    if not os.access(nearest, os.W_OK) or (nearest != path and not nearest.is_dir()):
        raise ConfigError(f"{path} cannot be written. Change its permissions, or set CHECKREIN_DATA_DIR.")
    return f"SQLite, in {path}."


def _postgres(connection: Connection) -> str:
    version, role, may_create, fsync, standby = connection.exec_driver_sql(
        "SELECT split_part(current_setting('server_version'), ' ', 1), current_user, "
        "has_schema_privilege(current_schema, 'CREATE'), current_setting('fsync'), pg_is_in_recovery()"
    ).one()
    if standby:
        raise ConfigError("this server is a standby. Point CHECKREIN_DATABASE_URL at the primary.")
    if not may_create:
        raise ConfigError(
            f"the role {role} may not create tables. Give it a schema, as deploy/postgres/roles.sql does."
        )
    if fsync != "on":
        raise ConfigError("fsync is off, so a power cut would lose what was acknowledged. Turn it on.")
    return f"PostgreSQL {version}, as {role}."


def _keys(settings: Settings, local: list[str]) -> str:
    folder = settings.data_dir
    if len(local) == len(STATEFUL) and not (
        any(map(os.environ.get, keys.FILES)) or os.access(folder / "keys", os.F_OK)
    ):
        return "They are made at the first start."
    keys.pseudonym_key(folder, alone=False)
    signing = keys.signing_key(folder) if "approval" in local else None
    verifying = keys.verifying_key(folder) if "executor" in local else None
    if signing and verifying and signing.public_key() != verifying:
        raise ConfigError(f"{keys.PUBLIC} is not the public half of {keys.PRIVATE}. Take both from `checkrein keys`.")
    if "audit" in local:
        listed = keys.checkpoint_public_keys(folder)
        if keys.checkpoint_key(folder).public_key() not in listed and listed:
            raise ConfigError(f"{keys.CHECKPOINT_PUBLIC} lacks the present key. Take it from `checkrein keys --env`.")
    return "All that these services need are there."


def _sandbox(config: Config) -> str:
    try_sandboxes(config)
    return "Every tool that needs a process can start one."


async def _upstream(name: str, settings: Settings) -> str:
    outbound = Outbound()
    try:
        await require_health([Upstream(name, settings.service_urls.get(name, ()), outbound)])
    finally:
        await outbound.close()
    return "It is ready."

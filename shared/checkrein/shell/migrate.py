"""Creates and upgrades tables. Each service has its own migrations and its own record of which have run."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection

from checkrein.errors import ConfigError

_HERE = Path(__file__).parent
_SHARED_ROLE = "checkrein_shared"
_LOCK = 0x636B_7265_696E


def upgrade(connection: Connection, packages: dict[str, Path]) -> None:
    """Bring the shared table, and those of the services in these folders, up to date within one transaction."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        # Alembic takes no lock of its own, and replicas start together.
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_LOCK})")
    for name, package in {"shared": _HERE, **packages}.items():
        if connection.dialect.name == "postgresql":
            _act_as_owner(connection, name)
        config = Config(attributes={"connection": connection, "version_table": f"{name}_version"})
        config.set_main_option("path_separator", "newline")
        for option, folder in (("script_location", _HERE / "alembic"), ("version_locations", package / "migrations")):
            config.set_main_option(option, str(folder).replace("%", "%%"))
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise ConfigError(f"the {name} tables come from a newer Checkrein ({error}). Upgrade this one.") from None


def _act_as_owner(connection: Connection, name: str) -> None:
    """Where each service has a role of its own, what they share belongs to the role of which all are members."""
    granted = f"""
        SELECT 1 FROM pg_auth_members JOIN pg_roles ON member = pg_roles.oid
        WHERE roleid = to_regrole('{_SHARED_ROLE}') AND rolname = session_user AND rolname = current_schema"""
    is_shared = name == "shared" and connection.exec_driver_sql(granted).first()
    connection.exec_driver_sql(f"SET LOCAL ROLE {_SHARED_ROLE}" if is_shared else "RESET ROLE")

"""Add the secrets that docker-compose.yml needs to a .env file. Those that it has stay, and digests follow them."""

import argparse
import secrets
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from dotenv import dotenv_values

from checkrein.config.fields import token_digest
from checkrein.trust import keys

SERVICES = ("PLANNER", "EXECUTOR", "APPROVAL", "AUDIT")
TOKENS = ("SHOP_TOKEN", "MARIA_TOKEN", "OPS_TOKEN")
RANDOM = (
    *TOKENS,
    "SHOP_KEY",
    "SHOP_KAFKA_PASSWORD",
    "CHECKREIN_METRICS_TOKEN",
    "POSTGRES_PASSWORD",
    "GRAFANA_PASSWORD",
    *(f"{service}_{server}_PASSWORD" for server in ("DATABASE", "KAFKA") for service in SERVICES),
)


def complete(path: Path) -> list[str]:
    """Return the names that were added. Raises ValueError if the file has only some of the keys."""
    given = {name: value for name, value in dotenv_values(path, encoding="utf-8-sig").items() if value}
    wanted = {name: secrets.token_hex(16) for name in RANDOM}
    if not given.keys() & keys.FILES.keys():
        with TemporaryDirectory() as folder:
            wanted |= keys.ensure_keys(Path(folder))
    elif lacking := sorted(keys.FILES.keys() - given.keys()):
        raise ValueError(f"it has some of the keys, but not {', '.join(lacking)}. Add those, or remove the others")
    wanted |= given
    wanted |= {f"{name}_DIGEST": token_digest(wanted[name]) for name in TOKENS}
    if added := [name for name in wanted if wanted[name] != given.get(name)]:
        path.touch()
        path.chmod(0o600)
        with path.open("a") as file:
            file.write("".join(f"\n{name}={wanted[name]}" for name in added) + "\n")
    return added


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m deploy.variables", description=__doc__)
    parser.add_argument("file", type=Path, nargs="?", default=Path(".env"))
    path = parser.parse_args().file
    try:
        if added := complete(path):
            print(f"Added {len(added)} secrets to {path}. The volumes are of no use without that file, so keep it.")
    except (OSError, ValueError) as error:
        sys.exit(f"{path} cannot be completed: {error}.")


if __name__ == "__main__":
    main()

"""What the environment says about where a process runs."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

SERVICES = ("planner", "executor", "approval", "audit", "gateway")


@dataclass(frozen=True)
class Settings:
    data_dir: Path
    database_url: str | None
    kafka: str | None
    service_urls: dict[str, list[str]]

    @classmethod
    def from_environment(cls) -> Self:
        urls = {service: os.environ.get(f"CHECKREIN_{service.upper()}_URL", "") for service in SERVICES}
        return cls(
            data_dir=Path(os.environ.get("CHECKREIN_DATA_DIR") or ".checkrein"),
            database_url=os.environ.get("CHECKREIN_DATABASE_URL") or None,
            kafka=os.environ.get("CHECKREIN_KAFKA") or None,
            service_urls={service: text.replace(",", " ").split() for service, text in urls.items() if text},
        )

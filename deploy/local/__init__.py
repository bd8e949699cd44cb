"""Real Kafka, PostgreSQL and Checkrein processes on loopback, without Docker or root."""

from deploy.local.certificates import Authority
from deploy.local.kafka import Kafka
from deploy.local.platform import SERVICES, Platform
from deploy.local.postgres import Postgres
from deploy.local.processes import LocalError, Process, free_port

__all__ = ["SERVICES", "Authority", "Kafka", "LocalError", "Platform", "Postgres", "Process", "free_port"]

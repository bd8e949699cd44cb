"""TLS and SASL for every Kafka client alike. A setting that would go unused is an error, never a weaker connection."""

import asyncio
import ssl
from collections.abc import Mapping
from typing import Any

from aiokafka.conn import collect_hosts, create_conn
from aiokafka.errors import KafkaError
from faststream.security import BaseSecurity, SASLPlaintext, SASLScram256, SASLScram512

from checkrein.errors import ConfigError
from checkrein.settings import KafkaSecurity

PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
MECHANISMS = {"PLAIN": SASLPlaintext, "SCRAM-SHA-256": SASLScram256, "SCRAM-SHA-512": SASLScram512}
DIAGNOSIS_SECONDS = 5


def secure(given: KafkaSecurity) -> BaseSecurity:
    """Raises ConfigError."""
    has_login = given.username or given.password or given.mechanism
    has_files = given.ca_file or given.cert_file or given.key_file
    protocol = given.protocol.upper() or ("SASL_SSL" if has_login else "SSL" if has_files else "PLAINTEXT")
    if protocol not in PROTOCOLS:
        raise ConfigError(f"CHECKREIN_KAFKA_PROTOCOL is not known. Choose from: {', '.join(PROTOCOLS)}.")
    uses_tls, uses_sasl = protocol.endswith("SSL"), protocol.startswith("SASL")
    if (has_files and not uses_tls) or (has_login and not uses_sasl):
        unused = "login" if has_login and not uses_sasl else "certificate files"
        raise ConfigError(f"CHECKREIN_KAFKA_PROTOCOL is {protocol}, which would not use the {unused}. Unset it.")
    context = _tls_context(given) if uses_tls else None
    if not uses_sasl:
        return BaseSecurity(context)
    if not (given.username and given.password):
        raise ConfigError("SASL needs a login. Set CHECKREIN_KAFKA_USERNAME and CHECKREIN_KAFKA_PASSWORD.")
    if (mechanism := given.mechanism.upper() or "SCRAM-SHA-512") not in MECHANISMS:
        raise ConfigError(f"CHECKREIN_KAFKA_MECHANISM is not known. Choose from: {', '.join(MECHANISMS)}.")
    security: BaseSecurity = MECHANISMS[mechanism](given.username, given.password, context)
    return security


async def diagnose(servers: list[str], options: Mapping[str, Any]) -> Exception | None:
    """Why one of the servers turns a connection down. A client that fails to start does not tell."""
    try:
        async with asyncio.timeout(DIAGNOSIS_SECONDS):
            host, port, _ = collect_hosts(servers, randomize=False)[0]
            (await create_conn(host, port, **options)).close()
    except (KafkaError, OSError, ValueError, IndexError) as error:
        return error
    return None


def _tls_context(given: KafkaSecurity) -> ssl.SSLContext:
    """It verifies the broker's certificate and host name."""
    try:
        context = ssl.create_default_context(cafile=given.ca_file or None)
    except OSError as error:
        raise ConfigError(f"CHECKREIN_KAFKA_CA_FILE cannot be read ({error.strerror}). Name a PEM file.") from None
    if given.cert_file or given.key_file:
        try:
            # With no password at all, OpenSSL would ask the terminal for that of an encrypted key.
            context.load_cert_chain(given.cert_file, given.key_file or None, password="")
        except OSError as error:
            raise ConfigError(
                f"CHECKREIN_KAFKA_CERT_FILE and CHECKREIN_KAFKA_KEY_FILE cannot be read ({error.strerror}). "
                "Name a PEM certificate and its unencrypted key."
            ) from None
    return context

"""A throwaway certificate authority for servers and clients on loopback."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


class Authority:
    """`certificate` is the file for clients to trust. It and all that is issued stay in `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._folder.mkdir(parents=True, exist_ok=True)
        self.certificate = self._folder / "authority.pem"
        usage = x509.KeyUsage(False, False, False, False, False, True, True, False, False)  # Signs certificates, CRLs.
        self.certificate.write_bytes(self._sign("authority", self._key, x509.BasicConstraints(True, 0), usage))

    def issue(self, name: str) -> Path:
        """Return a PEM file with a new key and its certificate, which is good for 127.0.0.1 and no host name."""
        key, file = ec.generate_private_key(ec.SECP256R1()), self._folder / f"{name}.pem"
        certificate = self._sign(name, key, x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]))
        file.touch(mode=0o600)
        file.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()) + certificate)
        return file

    def _sign(self, name: str, key: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType) -> bytes:
        now = datetime.now(UTC)
        draft = (
            x509.CertificateBuilder()
            .issuer_name(x509.Name.from_rfc4514_string("CN=authority"))
            .subject_name(x509.Name.from_rfc4514_string(f"CN={name}"))
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(minutes=5))
            .not_valid_after(now + timedelta(days=30))
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), critical=False)
        )
        for extension in extensions:
            draft = draft.add_extension(extension, critical=True)
        return draft.sign(self._key, SHA256()).public_bytes(Encoding.PEM)

"""The server's certificate, for both ports."""

from __future__ import annotations

import ssl
from dataclasses import dataclass
from pathlib import Path

from statewell.errors import InvalidArgument
from statewell_server.config import Config


@dataclass(frozen=True, repr=False)
class ServerTls:
    cert: bytes
    key: bytes
    client_ca: bytes | None
    context: ssl.SSLContext


def load(config: Config) -> ServerTls | None:
    """Python's ssl reads the files first, since gRPC would only say that it cannot bind."""
    if not config.tls_cert:
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    flags = "--tls-cert and --tls-key"
    try:
        cert, key = Path(config.tls_cert).read_bytes(), Path(config.tls_key).read_bytes()
        context.load_cert_chain(config.tls_cert, config.tls_key, password="")
        if not config.tls_client_ca:
            return ServerTls(cert, key, None, context)
        flags = "--tls-client-ca"
        client_ca = Path(config.tls_client_ca).read_bytes()
        context.load_verify_locations(config.tls_client_ca)
        context.verify_mode = ssl.CERT_REQUIRED
        return ServerTls(cert, key, client_ca, context)
    except ssl.SSLError as error:
        cause = f"the files must be unencrypted PEM, and belong together ({error.reason or 'unreadable'})"
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}"
    raise InvalidArgument(f"cannot use {flags}: {cause}")

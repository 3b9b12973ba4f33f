"""How a client secures its connections."""

from __future__ import annotations

import os
from dataclasses import dataclass

import grpc

from statewell.errors import InvalidArgument, quoted


@dataclass(frozen=True)
class TLS:
    """Paths of PEM files. Without `ca`, gRPC's default roots are trusted. `cert` and `key` are for mutual TLS."""

    ca: str | os.PathLike[str] | None = None
    cert: str | os.PathLike[str] | None = None
    key: str | os.PathLike[str] | None = None


def credentials(tls: TLS | bool | None) -> grpc.ChannelCredentials | None:
    """None for plain text. If `tls` is None, the STATEWELL_TLS variables decide."""
    if tls is None:
        paths = [os.environ.get(f"STATEWELL_TLS_{name}") for name in ("CA", "CLIENT_CERT", "CLIENT_KEY")]
        switched_on = os.environ.get("STATEWELL_TLS", "").lower() not in ("", "0", "false", "no", "off")
        tls = TLS(*paths) if any(paths) else switched_on
    if tls is False:
        return None
    if tls is True:
        tls = TLS()
    if not isinstance(tls, TLS):
        raise InvalidArgument(f"tls must be True, False or a statewell.TLS, not {type(tls).__name__}")
    if bool(tls.cert) != bool(tls.key):
        raise InvalidArgument("mutual TLS needs both a certificate and its key")
    return grpc.ssl_channel_credentials(_read(tls.ca), _read(tls.key), _read(tls.cert))


def _read(path: str | os.PathLike[str] | None) -> bytes | None:
    if not path:
        return None
    try:
        with open(path, "rb") as file:
            pem = file.read()
    except OSError as error:
        raise InvalidArgument(f"cannot read the TLS file {quoted(str(path))}: {error.strerror}") from None
    if b"-----BEGIN" not in pem:
        raise InvalidArgument(f"the TLS file {quoted(str(path))} is not in PEM format")
    return pem

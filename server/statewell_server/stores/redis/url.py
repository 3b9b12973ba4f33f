"""The URL of a Redis store. No error quotes it, since any part of a malformed one may be the password."""

from __future__ import annotations

import re
import ssl
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from statewell._contract import durations
from statewell.errors import InvalidArgument
from statewell_server.config import Address
from statewell_server.stores.base import StoreMisconfigured

_DEFAULT_PORT = 6379
_TLS_OPTIONS = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_OPTIONS = ("prefix", "timeout", *_TLS_OPTIONS)


@dataclass(frozen=True)
class Location:
    seeds: list[Address]
    cluster: bool
    tls: bool
    prefix: str
    settings: dict[str, Any] = field(repr=False)
    """For redis-py's connections."""


def parse(url: str) -> Location:
    try:
        parts = urlsplit(url)
        options = dict(parse_qsl(parts.query, keep_blank_values=True, strict_parsing=True))
        seeds = [_address(host) for host in parts.netloc.rpartition("@")[2].split(",")]
        if parts.fragment or not re.fullmatch(r"/?|/[0-9]{1,9}", parts.path) or (parts.username and not parts.password):
            raise ValueError
    except (ValueError, InvalidArgument):
        raise StoreMisconfigured(
            "the Redis URL is malformed; write redis://USER:PASSWORD@HOST:PORT/DATABASE, "
            "with special characters percent-encoded"
        ) from None
    cluster, tls = parts.scheme.endswith("+cluster"), parts.scheme.startswith("rediss")
    database = int(parts.path[1:] or 0)
    if options.keys() - _OPTIONS:
        raise StoreMisconfigured(f"the Redis URL has an unknown option; it takes {', '.join(_OPTIONS)}")
    if len(seeds) > 1 and not cluster:
        raise StoreMisconfigured("the Redis URL names several hosts; name one, or write redis+cluster://")
    if database and cluster:
        raise StoreMisconfigured("a Redis Cluster has only database 0; keep stores apart with ?prefix=NAME")
    prefix = options.get("prefix", "statewell")
    if not re.fullmatch(r"[\w.:-]{1,64}", prefix, re.ASCII):
        raise StoreMisconfigured("the Redis URL's prefix must be 1 to 64 letters, digits and the signs _ . : -")
    try:
        timeout = durations.seconds(options.get("timeout", "3s"))
    except InvalidArgument:
        raise StoreMisconfigured("the Redis URL's timeout must be a duration, as in timeout=3s") from None
    settings = {
        "db": database,
        "username": unquote(parts.username or "") or None,
        "password": unquote(parts.password or "") or None,
        "socket_timeout": timeout,
        "socket_connect_timeout": timeout,
        **_tls_settings(options, tls=tls),
    }
    return Location(seeds, cluster, tls, prefix, settings)


def _address(host: str) -> Address:
    return Address.parse(host if re.search(r":[0-9]+$", host) else f"{host}:{_DEFAULT_PORT}", "host")


def _tls_settings(options: dict[str, str], *, tls: bool) -> dict[str, Any]:
    files = {name: options[name] for name in _TLS_OPTIONS if name in options}
    if not tls:
        if files:
            raise StoreMisconfigured("the Redis URL has ssl_ options but would not use TLS; write rediss://")
        return {}
    try:  # Otherwise a bad file would look like a server that is away.
        context = ssl.create_default_context(cafile=files.get("ssl_ca_certs"))
        if files.keys() - {"ssl_ca_certs"}:
            context.load_cert_chain(files.get("ssl_certfile", ""), files.get("ssl_keyfile"), password="")
    except (OSError, ValueError) as error:
        raise StoreMisconfigured(f"cannot load the Redis URL's {' or '.join(files)}: {error}") from None
    # From Python 3.13 on, the default refuses an authority that a plain `openssl req -x509` has made.
    return {**files, "ssl_check_hostname": True, "ssl_exclude_verify_flags": [ssl.VERIFY_X509_STRICT]}

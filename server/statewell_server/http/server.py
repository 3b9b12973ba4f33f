"""The threaded HTTP server."""

from __future__ import annotations

import logging
import threading
from wsgiref.types import WSGIApplication

from cheroot import wsgi
from cheroot.ssl.builtin import BuiltinSSLAdapter

from statewell.errors import InvalidArgument
from statewell_server.config import Address, Config
from statewell_server.observe.logs import log
from statewell_server.security.tls import ServerTls

_THREADS = 16
_MAX_HEADER_BYTES = 64 * 1024


class HttpServer:
    def __init__(self, config: Config, application: WSGIApplication, tls: ServerTls | None) -> None:
        self.address = config.http_address
        self._server = _Server(
            self.address, application, numthreads=_THREADS, request_queue_size=128, shutdown_timeout=3
        )
        self._server.max_request_header_size = _MAX_HEADER_BYTES
        self._server.expiration_interval = 0.05  # Also how long it takes to notice a stop.
        if tls:
            self._server.ssl_adapter = BuiltinSSLAdapter(config.tls_cert, config.tls_key)
            self._server.ssl_adapter.context = tls.context

    def __enter__(self) -> None:
        """Binds the port, and raises InvalidArgument if it cannot."""
        try:
            self._server.prepare()
        except OSError:
            raise InvalidArgument(
                f"cannot listen on {self.address}; is it in use? Choose another with --http-listen"
            ) from None
        self.address = Address(self.address.host, int(self._server.bind_addr[1]))
        threading.Thread(target=self._server.serve, name="statewell-http", daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self._server.stop()


class _Server(wsgi.Server):
    def error_log(self, msg: str = "", level: int = logging.INFO, traceback: bool = False) -> None:
        log.log(level if level > logging.INFO else logging.DEBUG, "http: %s", msg)

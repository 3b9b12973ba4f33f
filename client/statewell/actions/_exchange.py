"""One HTTP request and its redirects, within a deadline and a size limit.

This uses urllib3's connections and not its pools, which log URLs and cannot be interrupted. No message
passes on urllib3's or the peer's words: they quote hosts and URLs, which may come from variables.
"""

from __future__ import annotations

import contextlib
import http.client
import socket
import ssl
import threading
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from urllib.parse import urljoin

from urllib3 import HTTPHeaderDict, HTTPResponse, exceptions
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.util import Url

from statewell.actions import _urls
from statewell.actions._errors import RequestFailed
from statewell.actions._limits import MAX_REDIRECTS, MAX_REPLY_BYTES
from statewell.errors import InvalidArgument

_DEFAULT_HEADERS = {"Accept": "application/json, */*;q=0.1", "Accept-Encoding": "gzip", "User-Agent": "statewell"}
_REDIRECTS = (301, 302, 303, 307, 308)
_CHUNK_BYTES = 64 * 1024


@dataclass(frozen=True, slots=True, repr=False)
class HttpRequest:
    method: str
    url: Url
    headers: HTTPHeaderDict
    body: bytes | None


def send(request: HttpRequest, seconds: float) -> bytes:
    """The body of a 2xx reply, or RequestFailed. Nothing is retried."""
    # A socket's timeout restarts with every byte and does not cover name lookup; a thread can be left.
    exchange = _Exchange(seconds)
    threading.Thread(target=exchange.run, args=[request], name="statewell-http", daemon=True).start()
    try:
        if not wait([exchange.outcome], seconds).done:
            raise RequestFailed(f"no complete reply came within {seconds:g}s; raise timeout if the source is slow")
        return exchange.outcome.result()
    finally:
        exchange.abandon()


class _Exchange:
    def __init__(self, seconds: float) -> None:
        self.outcome: Future[bytes] = Future()
        self._socket_timeout = seconds + 1  # Later than the deadline, which is the one to report.
        self._socket: socket.socket | None = None
        self._abandoned = False

    def run(self, request: HttpRequest) -> None:
        try:
            self.outcome.set_result(self._follow(request))
        except (exceptions.HTTPError, http.client.HTTPException, OSError, ValueError) as error:
            self.outcome.set_exception(RequestFailed(_explained(error)))
        except Exception as error:
            self.outcome.set_exception(error)

    def abandon(self) -> None:
        self._abandoned = True
        if self._socket:
            with contextlib.suppress(OSError):
                # An SSLSocket's own method would drop the TLS state under the thread that is using it.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def _follow(self, request: HttpRequest) -> bytes:
        for _ in range(MAX_REDIRECTS + 1):
            scheme, host, port = _origin(request.url)
            kind = HTTPSConnection if scheme == "https" else HTTPConnection
            with (
                contextlib.closing(kind(host, port, timeout=self._socket_timeout)) as connection,
                self._ask(connection, request) as reply,
            ):
                if reply.status not in _REDIRECTS or "Location" not in reply.headers:
                    return _body_of(reply)
                request = _redirected(request, reply.status, reply.headers["Location"])
        raise RequestFailed(f"the request was redirected more than {MAX_REDIRECTS} times; give the final url")

    def _ask(self, connection: HTTPConnection, request: HttpRequest) -> HTTPResponse:
        connection.connect()
        self._socket = connection.sock
        if self._abandoned:
            raise TimeoutError
        headers = HTTPHeaderDict(_DEFAULT_HEADERS)
        headers.update(request.headers)
        connection.request(request.method, request.url.request_uri, request.body, headers, preload_content=False)
        return connection.getresponse()


def _origin(url: Url) -> tuple[str | None, str, int]:
    usual_port = 443 if url.scheme == "https" else 80
    return url.scheme, (url.host or "").strip("[]"), usual_port if url.port is None else url.port


def _body_of(reply: HTTPResponse) -> bytes:
    if not 200 <= reply.status < 300:
        status = f"{reply.status} {http.client.responses.get(reply.status, '')}".strip()
        raise RequestFailed(f"the reply has status {status}", status=reply.status)
    body = bytearray()
    while chunk := reply.read(_CHUNK_BYTES, decode_content=True):
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise RequestFailed(f"the reply is over {MAX_REPLY_BYTES:,} bytes; ask for a smaller page")
    return bytes(body)


def _redirected(request: HttpRequest, status: int, location: str) -> HttpRequest:
    def refused(why: str) -> RequestFailed:
        return RequestFailed(f"the reply is a {status} redirect {why}; give the final url", status=status)

    try:
        url = _urls.parsed(urljoin(request.url.url, location))
    except (InvalidArgument, ValueError):
        raise refused("to something that is not an HTTP URL") from None
    if (request.url.scheme, url.scheme) == ("https", "http"):
        raise refused("from https to http")
    if status == 303 and request.method != "HEAD":
        request = replace(request, method="GET", body=None)
    is_read = request.method in ("GET", "HEAD") and request.body is None
    if not is_read and status in (301, 302):
        raise refused(f"of a {request.method}, which might then not take effect")
    if _origin(url) == _origin(request.url):
        return replace(request, url=url)
    if not is_read:
        raise refused(f"of a {request.method} to another host")
    # Any header may hold a credential, not only Authorization.
    return replace(request, url=url, headers=HTTPHeaderDict())


def _explained(error: Exception) -> str:
    cause = error.__cause__ if isinstance(error, exceptions.NewConnectionError) else error
    if isinstance(cause, ssl.SSLCertVerificationError):
        problem = cause.verify_message.partition(",")[0]
        return f"the host's certificate was refused ({problem}); to trust a private authority, set SSL_CERT_FILE"
    if isinstance(cause, ssl.SSLError):
        return f"TLS failed ({cause.reason}); check that the host speaks https"
    if isinstance(cause, socket.gaierror):
        return f"the host's name could not be resolved ({cause.strerror})"
    if isinstance(cause, OSError) and cause.strerror:
        return f"the connection failed ({cause.strerror})"
    if isinstance(cause, exceptions.DecodeError):
        return "the reply could not be decompressed"
    return f"the connection gave no complete HTTP reply ({type(cause).__name__})"

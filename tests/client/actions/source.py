"""A web service on loopback that records what it is asked."""

import contextlib
import json
import threading
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit


class Request(NamedTuple):
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def query(self):
        return {name: value for name, (value,) in parse_qs(urlsplit(self.target).query).items()}


class Source:
    """Gives the queued replies in order, and then `{}`."""

    def __init__(self, tls=None):
        self.requests, self._replies = [], []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.source = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def reply(self, body=b"", status=200, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Content_Length": len(body), **headers}
        lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
        self.reply_raw([f"HTTP/1.1 {status} X\r\n{lines}\r\n".encode() + body])

    def reply_raw(self, chunks):
        self._replies.append(chunks)

    def answer(self, request):
        self.requests.append(request)
        if not self._replies:
            self.reply({})
        return self._replies.pop(0)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with contextlib.suppress(OSError):
            for chunk in self.server.source.answer(Request(self.command, self.path, self.headers, body)):
                self.wfile.write(chunk)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = serve
